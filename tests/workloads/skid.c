// Loops in which one instruction, on a marked line, takes nearly all the time.
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "workload.h"

enum {
    STRIDE = 2097169,
    PAGE = 4096
};
static const size_t gibibyte = (size_t)1 << 30;

static char *map(size_t size, int flags)
{
    char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

// A cycle through the memory whose every step misses the caches.
static void **make_cycle(void)
{
    enum {
        NODES = 1 << 20,
        SPACING = 64
    };
    void **nodes = (void **)map((size_t)NODES * SPACING * sizeof *nodes, MAP_POPULATE);
    for (size_t i = 0; i < NODES; i++)
        nodes[i * SPACING] = &nodes[(i * 1664525 + 1013904223) % NODES * SPACING];
    return nodes;
}

SITE static void stores(char *buffer, long count)
{
    for (long i = 0; i < count; i++) {
        buffer[(size_t)(STRIDE * i) % gibibyte] = 42; // stores: slow
    }
}

SITE static void *loads(void **node, long count)
{
    for (long i = 0; i < count; i++) {
        node = *node; // loads: slow
    }
    return node;
}

SITE static uint64_t divides(uint64_t divisor, long count)
{
    // Each remainder heads the next dividend, so nothing else waits in line with the divisions.
    uint64_t value = 1, remainder = 1;
    for (long i = 0; i < count; i++) {
        __asm__("div %2" : "+a"(value), "+d"(remainder) : "r"(divisor)); // divides: slow
    }
    return value;
}

// In the assembly below, the slow instruction's successor is always on another line.
SITE static void repeats(char *buffer, long count)
{
    for (long i = 0; i < count; i++) {
        char *to = buffer, *from = buffer + (32 << 20);
        size_t size = opaque(32 << 20);
        __asm__ volatile("nop");
        __asm__ volatile("rep movsb"
                         : "+D"(to), "+S"(from), "+c"(size)
                         :
                         : "memory"); // repeats: slow
    }
}

SITE static void faults(volatile char *fresh, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE) {
        __asm__ volatile("nop");
        fresh[at] = 1; // faults: slow
    }
}

// The load falls into the target of a branch that is never taken.
SITE static void *joins(void **node, long count)
{
    for (long i = 0; i < count; i++) {
        __asm__ volatile("cmp $-1, %0; je 1f" : : "r"(i) : "cc");
        __asm__ volatile("mov (%0), %0" : "+r"(node)); // joins: slow
        __asm__ volatile("1: nop");
    }
    return node;
}

static inline __attribute__((always_inline)) void **inlined_step(void **node)
{
    return *(void **volatile *)node; // ends_inlined: slow
}

SITE static void *ends_inlined(void **node, long count)
{
    for (long i = 0; i < count; i++) {
        node = inlined_step(node);
        __asm__ volatile("nop");
    }
    return node;
}

SITE static void **step(void **node)
{
    return *node; // returns: slow
}

SITE static void *returns(void **node, long count)
{
    for (long i = 0; i < count; i++)
        node = step(node);
    return node;
}

SITE static void innocent(void)
{
    __asm__ volatile("nop");
}

// The call waits for its target to come from memory, and the sample lands in the callee.
SITE static void calls(char *table, long count)
{
    enum {
        SLOTS = 1 << 18
    };
    for (size_t i = 0; i < SLOTS; i++)
        *(void (**)(void))(table + i * PAGE + i % 64 * 64) = innocent;
    for (long i = 0; i < count; i++) {
        size_t slot = (size_t)i * 40503 % SLOTS;
        void (**target)(void) = keep(table + slot * PAGE + slot % 64 * 64);
        __asm__ volatile("lfence");
        (*target)(); // calls: slow
    }
}

// The same for a jump through a table, which lands on a case that another falls into.
SITE static void jumps(char *table, long count)
{
    enum {
        SLOTS = 1 << 18
    };
    void *target;
    __asm__ volatile("lea 7f(%%rip), %0" : "=r"(target));
    for (size_t i = 0; i < SLOTS; i++)
        *(void **)(table + i * PAGE + i % 64 * 64) = target;
    for (long i = 0; i < count; i++) {
        size_t slot = (size_t)i * 40503 % SLOTS;
        void **entry = keep(table + slot * PAGE + slot % 64 * 64);
        __asm__ volatile("lfence");
        __asm__ volatile("mov (%1), %0; jmp *%0" : "=r"(target) : "r"(entry)); // jumps: slow
        __asm__ volatile("inc %0; 7: nop" : "+r"(target) : : "cc");
    }
}

SITE static void enters_kernel(char *buffer, long count)
{
    for (long i = 0; i < count; i++) {
        long number = SYS_getrandom;
        __asm__ volatile("syscall"
                         : "+a"(number)
                         : "D"(buffer), "S"(1L << 16), "d"(0L)
                         : "rcx", "r11", "memory"); // enters_kernel: slow
        __asm__ volatile("nop");
    }
}

static bool has_time_left(void)
{
    static clock_t end;
    const char *milliseconds = getenv("MILLISECONDS");
    CHECK(milliseconds);
    end = end ? end : clock() + CLOCKS_PER_SEC * strtol(milliseconds, NULL, 10) / 1000;
    return clock() < end;
}

int main(int count, char **arguments)
{
    enum {
        BATCH = 1 << 20
    };
    bool chases = MODE("loads") || MODE("joins") || MODE("ends_inlined") || MODE("returns");
    bool is_large = MODE("stores") || MODE("calls") || MODE("jumps");
    void **node = chases ? make_cycle() : NULL;
    char *buffer = map(gibibyte, is_large ? MAP_POPULATE : 0);
    memset(buffer, 1, 64 << 20);
    while (has_time_left()) {
        if (MODE("stores"))
            stores(buffer, 8L * BATCH);
        if (MODE("loads"))
            node = loads(node, BATCH);
        if (MODE("divides"))
            divides(opaque(3), BATCH);
        if (MODE("repeats"))
            repeats(buffer, 4);
        if (MODE("faults") && madvise(buffer, 64 << 20, MADV_DONTNEED) == 0)
            faults(buffer, 64 << 20);
        if (MODE("joins"))
            node = joins(node, BATCH);
        if (MODE("ends_inlined"))
            node = ends_inlined(node, BATCH);
        if (MODE("returns"))
            node = returns(node, BATCH);
        if (MODE("calls"))
            calls(buffer, 4L * BATCH);
        if (MODE("jumps"))
            jumps(buffer, 4L * BATCH);
        if (MODE("enters_kernel"))
            enters_kernel(buffer, 100);
    }
    return 0;
}
