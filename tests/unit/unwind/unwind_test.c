#include "support/unit.h"
#include "unwind/unwind.h"

enum {
    STACK = 0x7000
};

// A function is a block of 0x100 addresses, and its tag is its number.
static enum unwind_answer resolve(void *context, uint64_t address, bool is_return,
                                  struct unwind_site *site)
{
    (void)context;
    (void)is_return;
    const struct unwind_rule rules[] = {
        [1] = {UNWIND_FROM_SP, REGISTER_SP, {-2}, {16}},     // pushed rbx
        [2] = {UNWIND_FROM_REGISTER, REGISTER_BX, {0}, {8}}, // realigned through rbx
        [3] = unwind_guess,
        [4] = {.kind = UNWIND_ROOT},
        [5] = {UNWIND_FROM_SP, REGISTER_SP, {-2}, {8}},           // an epilogue that has popped rbx
        [6] = {UNWIND_FROM_SP, REGISTER_SP, {0, -2}, {16}},       // pushed rbp
        [7] = {UNWIND_FROM_REGISTER, REGISTER_BP, {0, -2}, {16}}, // has a frame pointer
    };
    uint64_t number = address >> 8;
    bool is_code = number >= 1 && number < COUNT_OF(rules);
    site->tag = is_code ? (uint32_t)number : 99;
    site->rule = is_code ? rules[number] : unwind_guess;
    return is_code ? UNWIND_IS_CODE : UNWIND_NOT_CODE;
}

// Returns the tags as digits, with a dot if the root was reached.
static const char *unwind(uint64_t ip, uint64_t bx, uint64_t bp, const uint64_t *words,
                          size_t count)
{
    struct unwind_path path = {0};
    static char text[16];
    struct unwind_cache cache = {.resolve = resolve};
    struct machine_registers registers = {
        {[REGISTER_IP] = ip, [REGISTER_SP] = STACK, [REGISTER_BX] = bx, [REGISTER_BP] = bp},
        REGISTERS_ALL};
    unwind_stack(
        &cache, &registers,
        &(struct machine_stack){.data = (const void *)words, .address = STACK, .size = count * 8},
        &path);
    unwind_cache_clear(&cache);
    memset(text, 0, sizeof text);
    for (size_t i = 0; i < path.frames.count; i++)
        text[i] = (char)('0' + path.frames.items[path.frames.count - 1 - i].tag);
    text[path.frames.count] = path.is_whole ? '.' : 0;
    VECTOR_FREE(&path.frames);
    return text;
}

static const uint64_t through_every_rule[] = {STACK + 32, 0x210, 0, 0, 0x310, 0, 0, 0x410};

UNIT_TEST(a_register_saved_by_an_inner_frame_is_found)
{
    assert_string_equal(unwind(0x110, 0xbad, STACK + 48, through_every_rule, 8), "1234.");
}

UNIT_TEST(a_copy_that_ends_early_is_not_whole)
{
    assert_string_equal(unwind(0x110, 0xbad, STACK + 48, through_every_rule, 7), "123");
}

UNIT_TEST(a_wild_frame_pointer_invents_no_frame)
{
    assert_string_equal(unwind(0x110, 0, STACK, through_every_rule, 8), "123");
    assert_string_equal(unwind(0x110, 0, UINT64_MAX - 7, through_every_rule, 8), "123");
    assert_string_equal(unwind(0x110, 0, 0, (const uint64_t[]){0, 0xdead00}, 2), "1");
}

UNIT_TEST(a_return_address_belongs_to_the_call_before_it)
{
    // 0x500 is the first byte past function 4, whose last instruction is the call.
    assert_string_equal(unwind(0x100, 0, 0, (const uint64_t[]){0, 0x500}, 2), "14.");
}

UNIT_TEST(an_epilogue_keeps_the_register_that_it_has_popped)
{
    assert_string_equal(unwind(0x510, STACK + 16, 0, (const uint64_t[]){0x210, 0, 0x410}, 3),
                        "524.");
}

static uint64_t random_word(uint64_t *random, size_t position, size_t count)
{
    uint64_t bits = random_next(random);
    if (position + 2 >= count)
        return 0x410;
    if (position % 2)
        return 0x110 + (const uint64_t[]){0, 0, 1, 2, 5, 5, 6, 6}[bits % 8] * 0x100;
    return STACK + 8 * (position + 2 + bits % 2 * 2);
}

UNIT_TEST(a_walk_that_reuses_the_last_one_equals_a_full_walk)
{
    enum {
        WORDS = 24
    };
    uint64_t words[WORDS], random = 5;
    for (size_t i = 0; i < WORDS; i++)
        words[i] = random_word(&random, i, WORDS);
    struct unwind_cache cache = {.resolve = resolve};
    struct unwind_path reused = {0};
    size_t frames_kept = 0;
    for (int round = 0; round < 200000; round++) {
        uint64_t bits = random_next(&random), sp = STACK + bits % 3 * 16;
        size_t changed = (bits >> 8) % WORDS;
        words[changed] = random_word(&random, changed, WORDS);
        struct machine_registers registers = {{[REGISTER_IP] = random_word(&random, 1, WORDS),
                                               [REGISTER_SP] = sp,
                                               [REGISTER_BX] = sp + 8,
                                               [REGISTER_BP] = sp + (bits >> 20) % 3 * 16},
                                              REGISTERS_ALL};
        struct machine_stack stack = {
            (const void *)words, STACK, sizeof words, (WORDS - 1 - changed) * 8, NULL, 0, 0};
        struct unwind_path fresh = {0};
        unwind_stack(&cache, &registers, &stack, &fresh);
        unwind_stack(&cache, &registers, &stack, &reused);
        assert_int_equal(reused.is_whole, fresh.is_whole);
        assert_int_equal(reused.frames.count, fresh.frames.count);
        for (size_t i = 0; i < fresh.frames.count; i++)
            assert_int_equal(reused.frames.items[i].tag, fresh.frames.items[i].tag);
        frames_kept += reused.kept;
        VECTOR_FREE(&fresh.frames);
    }
    assert_true(frames_kept > 20000);
    VECTOR_FREE(&reused.frames);
    unwind_cache_clear(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_that_reuses_the_last_one_equals_a_full_walk),
        cmocka_unit_test(a_register_saved_by_an_inner_frame_is_found),
        cmocka_unit_test(a_copy_that_ends_early_is_not_whole),
        cmocka_unit_test(a_wild_frame_pointer_invents_no_frame),
        cmocka_unit_test(a_return_address_belongs_to_the_call_before_it),
        cmocka_unit_test(an_epilogue_keeps_the_register_that_it_has_popped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
