// An allocator whose entry points call one another through the PLT.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-*)
void *__libc_memalign(size_t alignment, size_t size);

void *aligned_alloc(size_t alignment, size_t size)
{
    return __libc_memalign(alignment, size);
}

void *malloc(size_t size)
{
    return aligned_alloc(16, size);
}

void *calloc(size_t count, size_t size)
{
    void *block = __builtin_mul_overflow(count, size, &size) ? NULL : malloc(size);
    return block ? memset(block, 0, size) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (alignment % sizeof(void *))
        return EINVAL;
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-*)
