#include "profile/own_code.h"
#include "support/unit.h"

UNIT_TEST(library_frames_are_told_from_the_users)
{
    static const char *const library[] = {
        "std::vector<int>::push_back(int&&)",
        "alloc::raw_vec::RawVec<T,A>::grow_one",
        "xmalloc",
        "g_malloc0",
        "<alloc::alloc::Global as core::alloc::Allocator>::allocate",
        "_PyMem_RawRealloc",
        "<T as alloc::string::ToString>::to_string",
        "operator new[](unsigned long)"};
    static const char *const own[] = {"main",
                                      "test_that_calls_malloc",
                                      "<app::Tree as core::clone::Clone>::clone",
                                      "mystd::grow()",
                                      "<alloc::vec::Vec<T> as app::Fill>::fill",
                                      "malloc_many",
                                      "fill(std::vector<int>&)"};
    for (size_t i = 0; i < COUNT_OF(library); i++)
        assert_true(own_code_is_library(library[i], "", "/opt/app"));
    for (size_t i = 0; i < COUNT_OF(own); i++)
        assert_false(own_code_is_library(own[i], "library/main.c", "/opt/app"));
    assert_true(own_code_is_library("fopen", "", "/lib/x86_64-linux-gnu/libc.so.6"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(library_frames_are_told_from_the_users)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
