// Prints the nanoseconds that a warm frame costs, on this program's own stack of 64 functions.
#include <stdio.h>
#include <ucontext.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/address_space.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the loader's name
extern void *__libc_stack_end;

__attribute__((noinline)) static int level_start(void)
{
    enum {
        ROUNDS = 1000000
    };
    ucontext_t context;
    getcontext(&context);
    const greg_t *saved = context.uc_mcontext.gregs;
    struct machine_registers registers = {.values = {[REGISTER_IP] = saved[REG_RIP],
                                                     [REGISTER_SP] = saved[REG_RSP],
                                                     [REGISTER_BP] = saved[REG_RBP]},
                                          .known = 1 << REGISTER_IP | 1 << REGISTER_SP |
                                                   1 << REGISTER_BP};
    uint64_t sp = registers.values[REGISTER_SP];
    struct machine_stack stack = {
        .data = (const void *)sp, .address = sp, .size = (uint64_t)__libc_stack_end - sp};

    static struct catalog catalog;
    static struct address_space space;
    static struct unwind_path path;
    address_space_start(&space, &catalog, getpid());
    address_space_read_proc(&space);
    unwind_stack(&space.cache, &registers, &stack, &path);
    if (!path.is_whole)
        return 1;
    int64_t start_ns = clock_now_ns();
    for (int i = 0; i < ROUNDS; i++) {
        path.is_whole = false; // so that every frame is walked
        unwind_stack(&space.cache, &registers, &stack, &path);
    }
    printf("%f\n", (double)(clock_now_ns() - start_ns) / ROUNDS / (double)path.frames.count);
    return 0;
}

#define LEVEL(name, inner)                                                                         \
    __attribute__((noinline)) static int level_##name(void)                                        \
    {                                                                                              \
        volatile int result[__COUNTER__ + 1];                                                      \
        return result[0] = level_##inner();                                                        \
    }
#define FOUR(name, inner)                                                                          \
    LEVEL(name##a, inner) LEVEL(name##b, name##a) LEVEL(name##c, name##b) LEVEL(name, name##c)
#define SIXTEEN(name, inner)                                                                       \
    FOUR(name##p, inner) FOUR(name##q, name##p) FOUR(name##r, name##q) FOUR(name, name##r)

SIXTEEN(w, start)
SIXTEEN(x, w)
SIXTEEN(y, x)
SIXTEEN(z, y)

int main(void)
{
    return level_z();
}
