// Functions that differ only in their template arguments, their parameters, or not in name at all.
#include <cstdint>

#include "workload.h"

#define INLINED inline __attribute__((always_inline))

template <typename T>
SITE void *alloc(size_t count)
{
    return keep(malloc(count * sizeof(T)));
}

template <typename T>
INLINED void *inlined(size_t count)
{
    return keep(malloc(count * sizeof(T)));
}

template <typename T>
INLINED void *nested(size_t count);

template <>
INLINED void *nested<int>(size_t count)
{
    return keep(malloc(count * sizeof(int)));
}

template <>
INLINED void *nested<uint64_t>(size_t count)
{
    keep(malloc(count * sizeof(uint64_t)));
    return keep(nested<int>(count));
}

SITE static void both_inlined()
{
    inlined<int>(1003);
    inlined<uint64_t>(1003);
    nested<uint64_t>(1005);
}

template <typename T>
SITE void *recurse(int depth)
{
    return keep(depth ? recurse<T>(depth - 1) : malloc(1007 * sizeof(T)));
}

// The compiler inlines it into itself.
static inline void *unrolled(size_t depth)
{
    return keep(depth ? unrolled(depth - 1) : malloc(5001));
}

SITE static void *overloaded(int size)
{
    return keep(malloc(size));
}

SITE static void *overloaded(double size)
{
    return keep(malloc(static_cast<size_t>(size)));
}

// Its constant argument and its unlikely branch are compiled apart.
__attribute__((noinline, cold)) static void rarely()
{
    keep(nullptr);
}

__attribute__((noinline)) static void cloned(size_t size, size_t is_rare, int unused)
{
    (void)unused;
    keep(malloc(size));
    if (is_rare) {
        rarely();
        keep(malloc(size + 1));
        rarely();
    }
}

// The same machine code, which a linker may fold.
SITE void *twin_a(size_t size)
{
    return keep(calloc(1, size));
}

SITE void *twin_b(size_t size)
{
    return keep(calloc(1, size));
}

int main()
{
    alloc<int>(1001);
    alloc<uint64_t>(1001);
    both_inlined();
    recurse<int>(5);
    unrolled(opaque(20));
    overloaded(6001);
    overloaded(6002.0);
    auto first = [] { return keep(malloc(7001)); };
    auto second = [] { return keep(malloc(7002)); };
    first();
    second();
    cloned(8001, opaque(1), 0);
    twin_a(9001);
    twin_b(9002);
}
