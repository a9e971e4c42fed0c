// The least that a sampling profiler can do: count down in malloc, probe a table in free.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    INTERVAL = 512 << 10,
    TABLE_SIZE = 1 << 16
};

static void *resolve_then_malloc(size_t size);
static void *(*next_malloc)(size_t) = resolve_then_malloc;
static void (*next_free)(void *);
static __thread int64_t countdown __attribute__((tls_model("initial-exec")));
static volatile uint8_t table[TABLE_SIZE];

__attribute__((constructor)) static void resolve(void)
{
    next_malloc = dlsym(RTLD_NEXT, "malloc");
    next_free = dlsym(RTLD_NEXT, "free");
}

static void *resolve_then_malloc(size_t size)
{
    resolve();
    return next_malloc(size);
}

void *malloc(size_t size)
{
    if (__builtin_expect((countdown -= (int64_t)size) < 0, 0))
        countdown = INTERVAL;
    return next_malloc(size);
}

void free(void *ptr)
{
    if (__builtin_expect(table[(uintptr_t)ptr / 16 % TABLE_SIZE], 0))
        abort();
    next_free(ptr);
}
