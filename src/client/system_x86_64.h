// What the client needs from the processor and the kernel, without going through libc.
//
// A raw system call leaves errno alone, is no cancellation point, and cannot be intercepted by
// a sanitizer or another preloaded library. It returns -errno on failure.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "ring/records.h"

#define EXPORT __attribute__((visibility("default")))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    SYSTEM_PAGE_SIZE = 4096
};

static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
    system_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// Zeroed private pages if `fd` is -1, otherwise a shared view of it. Null on failure.
// With `at`, they replace what is there.
static inline void *system_map_at(void *at, size_t size, int fd)
{
    int flags =
        (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED) | (at ? MAP_FIXED : 0);
    long address = SYSTEM_CALL(SYS_mmap, at, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (address < 0)
        return NULL;
    SYSTEM_CALL(SYS_madvise, address, size, MADV_DONTDUMP);
    return (void *)address;
}

static inline void *system_map(size_t size, int fd)
{
    return system_map_at(NULL, size, fd);
}

// Pages that a forked child finds zeroed, however it was forked.
static inline void *system_map_unforked(size_t size)
{
    void *pages = system_map(size, -1);
    return pages && SYSTEM_CALL(SYS_madvise, pages, size, MADV_WIPEONFORK) == 0 ? pages : NULL;
}

static inline bool system_relocation_holds_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

static inline int64_t system_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(SYS_clock_gettime, clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline void system_sleep_us(long microseconds)
{
    struct timespec pause = {.tv_nsec = microseconds * 1000};
    // nanosleep would make the kernel forget how to resume a borrowed thread's own sleep.
    SYSTEM_CALL(SYS_ppoll, NULL, 0, &pause);
}

static inline void system_relax(void)
{
    __builtin_ia32_pause();
}

static inline uintptr_t system_interrupted_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

// The address of glibc's descriptor of this thread.
static inline uintptr_t system_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

// The registers describe the calling function's frame, and hold only until it returns.
static ALWAYS_INLINE void system_capture_registers(struct ring_saved_registers *registers)
{
    __asm__ volatile("lea 0(%%rip), %%rax\n"
                     "mov %%rax, 0(%1)\n"
                     "mov %%rsp, 8(%1)\n"
                     "mov %%rbp, 16(%1)\n"
                     "mov %%rbx, 24(%1)\n"
                     "mov %%r12, 32(%1)\n"
                     "mov %%r13, 40(%1)\n"
                     "mov %%r14, 48(%1)\n"
                     "mov %%r15, 56(%1)"
                     : "=m"(*registers)
                     : "D"(registers)
                     : "rax");
}
