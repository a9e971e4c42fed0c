// The C allocator's entry points.
//
// An unsampled malloc is a compare, a subtraction and a jump; an unsampled free is one probe of
// the filter and a jump. Each is written once, for any `struct allocator`.
#include "client/hooks.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "client/address_set.h"
#include "client/allocator.h"
#include "client/bootstrap_heap.h"
#include "client/diversions.h"
#include "client/dynamic_symbols.h"
#include "client/heap_events.h"
#include "client/lookup.h"

// Evaluates `call`, which yields a block of `size` bytes or null, and counts it once.
#define COUNTED(size, alignment, call)                                                             \
    ({                                                                                             \
        void *block_;                                                                              \
        if (allocator_ensure()) {                                                                  \
            struct sample sample_;                                                                 \
            bool sampled_ = !sampler_passes(size) && sampler_judge(size, &sample_);                \
            uint64_t countdown_ = sampler_suspend();                                               \
            block_ = (call);                                                                       \
            sampler_resume(countdown_);                                                            \
            if (UNLIKELY(sampled_) && block_)                                                      \
                heap_events_allocated(block_, &sample_, 0);                                        \
        } else {                                                                                   \
            block_ = bootstrap_allocate(size, alignment);                                          \
        }                                                                                          \
        block_;                                                                                    \
    })

static NOINLINE void *malloc_slowly(size_t size, const struct allocator *next)
{
    if (UNLIKELY(!allocator_ensure()))
        return bootstrap_allocate(size, 0);
    struct sample sample;
    bool sampled = !sampler_passes(size) && sampler_judge(size, &sample);
    void *block = next->malloc(size);
    if (sampled && block)
        heap_events_allocated(block, &sample, 0);
    return block;
}

static ALWAYS_INLINE void *hook_malloc(const struct allocator *next, size_t size)
{
    if (LIKELY(sampler_passes(size)))
        return next->malloc(size);
    return malloc_slowly(size, next);
}

static NOINLINE void free_slowly(void *block, const struct allocator *next)
{
    if (bootstrap_owns(block))
        return;
    heap_events_freeing(block);
    next->free(block);
}

static ALWAYS_INLINE void hook_free(const struct allocator *next, void *block)
{
    if (UNLIKELY(address_set_may_hold(block)))
        free_slowly(block, next);
    else
        next->free(block);
}

// An overflowing product becomes a size that every allocator refuses.
static inline size_t product(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

static ALWAYS_INLINE void *hook_calloc(const struct allocator *next, size_t count, size_t size)
{
    size_t total = product(count, size);
    return COUNTED(total, 0, next->calloc(count, size));
}

static NOINLINE void *realloc_slowly(void *old, size_t size, const struct allocator *next)
{
    if (!allocator_ensure() || bootstrap_owns(old)) {
        void *block = malloc_slowly(size, next);
        size_t old_size = bootstrap_owns(old) ? bootstrap_size_of(old) : 0;
        if (block && old_size)
            memcpy(block, old, old_size < size ? old_size : size);
        return block;
    }
    struct sample sample;
    bool sampled = !sampler_passes(size) && sampler_judge(size, &sample);
    uint64_t ticket = address_set_may_hold(old) ? heap_events_before_realloc(old) : 0;
    uint64_t countdown = sampler_suspend();
    void *block = next->realloc(old, size);
    sampler_resume(countdown);

    // Null for a size of zero is no failure: the block was freed.
    if (block && sampled)
        heap_events_allocated(block, &sample, ticket);
    else if (ticket)
        heap_events_after_realloc(ticket, !block && size ? old : NULL);
    return block;
}

static ALWAYS_INLINE void *hook_realloc(const struct allocator *next, void *old, size_t size)
{
    if (UNLIKELY(address_set_may_hold(old) || !sampler_passes(size)))
        return realloc_slowly(old, size, next);
    uint64_t countdown = sampler_suspend();
    void *block = next->realloc(old, size);
    sampler_resume(countdown);
    return block;
}

static int hook_posix_memalign(const struct allocator *next, void **result, size_t alignment,
                               size_t size)
{
    int code = -1;
    void *block = COUNTED(size, alignment,
                          (code = next->posix_memalign(result, alignment, size)) ? NULL : *result);
    if (code >= 0)
        return code;
    *result = block; // from the bootstrap heap
    return block ? 0 : ENOMEM;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
#define DEFINE_HOOKS(linkage, prefix, next, first)                                                 \
    linkage void *prefix##malloc(size_t size)                                                      \
    {                                                                                              \
        first;                                                                                     \
        return hook_malloc(&next, size);                                                           \
    }                                                                                              \
    linkage void prefix##free(void *block)                                                         \
    {                                                                                              \
        hook_free(&next, block);                                                                   \
    }                                                                                              \
    linkage void *prefix##calloc(size_t count, size_t size)                                        \
    {                                                                                              \
        first;                                                                                     \
        return hook_calloc(&next, count, size);                                                    \
    }                                                                                              \
    linkage void *prefix##realloc(void *old, size_t size)                                          \
    {                                                                                              \
        first;                                                                                     \
        return hook_realloc(&next, old, size);                                                     \
    }                                                                                              \
    linkage int prefix##posix_memalign(void **result, size_t alignment, size_t size)               \
    {                                                                                              \
        first;                                                                                     \
        return hook_posix_memalign(&next, result, alignment, size);                                \
    }                                                                                              \
    linkage void *prefix##aligned_alloc(size_t alignment, size_t size)                             \
    {                                                                                              \
        first;                                                                                     \
        return COUNTED(size, alignment, next.aligned_alloc(alignment, size));                      \
    }                                                                                              \
    linkage void *prefix##memalign(size_t alignment, size_t size)                                  \
    {                                                                                              \
        first;                                                                                     \
        return COUNTED(size, alignment, next.memalign(alignment, size));                           \
    }                                                                                              \
    linkage void *prefix##valloc(size_t size)                                                      \
    {                                                                                              \
        first;                                                                                     \
        return COUNTED(size, SYSTEM_PAGE_SIZE, next.valloc(size));                                 \
    }                                                                                              \
    linkage void *prefix##pvalloc(size_t size)                                                     \
    {                                                                                              \
        first;                                                                                     \
        return COUNTED(size, SYSTEM_PAGE_SIZE, next.pvalloc(size));                                \
    }

DEFINE_HOOKS(EXPORT, , next_allocator, (void)0)
DEFINE_HOOKS(static, deep_, libc_allocator, sampler_renew())
DEFINE_HOOKS(static, attached_, next_allocator, sampler_renew())

// glibc's calls realloc through its PLT, so forwarding to it would count the block twice.
EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
    size_t total = product(count, size);
    if (total == SIZE_MAX) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(old, total); // the program's own, if it has one
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)

EXPORT void free_sized(void *block, size_t size);
EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size)
{
    if (!next_allocator.free_sized || address_set_may_hold(block))
        free(block);
    else
        next_allocator.free_sized(block, size);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    if (!next_allocator.free_aligned_sized || address_set_may_hold(block))
        free(block);
    else
        next_allocator.free_aligned_sized(block, alignment, size);
}

static void attached_free_sized(void *block, size_t size)
{
    if (address_set_may_hold(block))
        heap_events_freeing(block);
    next_allocator.free_sized(block, size);
}

static void attached_free_aligned_sized(void *block, size_t alignment, size_t size)
{
    if (address_set_may_hold(block))
        heap_events_freeing(block);
    next_allocator.free_aligned_sized(block, alignment, size);
}

#define EACH_HOOK(X)                                                                               \
    X(malloc)                                                                                      \
    X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

bool hooks_redirect_libc(const struct link_map *libc)
{
#define REDIRECTION(name) {#name, deep_##name, NULL},
    static const struct redirection redirections[] = {EACH_HOOK(REDIRECTION)};
    return dynamic_symbols_redirect(libc, redirections, sizeof redirections / sizeof *redirections);
}

void hooks_divert(void)
{
#define DIVERT(name) diversions_add(#name, attached_##name);
    EACH_HOOK(DIVERT)
    if (next_allocator.free_sized)
        DIVERT(free_sized)
    if (next_allocator.free_aligned_sized)
        DIVERT(free_aligned_sized)
    const struct link_map *libc = lookup_first_definer("gnu_get_libc_version");
#define DIVERT_DEEP(name) diversions_add_in(libc, #name, deep_##name);
    EACH_HOOK(DIVERT_DEEP)
}
