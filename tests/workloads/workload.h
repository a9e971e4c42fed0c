// What workloads share. Each allocates telltale sizes from functions named for the purpose.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A function that keeps its name, its frame and its own code.
#ifdef __clang__
#define SITE __attribute__((noinline, disable_tail_calls))
#else
#define SITE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            _Exit(99);                                                                             \
        }                                                                                          \
    } while (0)

// Stops the compiler from removing an allocation.
static inline void *keep(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

// Stops it from folding a constant.
static inline size_t opaque(size_t value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

#define MODE(name) (count > 1 && strcmp(arguments[1], name) == 0)
#define NUMBER(index) (count > (index) ? strtol(arguments[index], NULL, 10) : 0)

// Defines a site that allocates one block.
#define MALLOC_SITE(name)                                                                          \
    SITE static void *name(size_t size)                                                            \
    {                                                                                              \
        return keep(malloc(size));                                                                 \
    }
