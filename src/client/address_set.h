// The addresses whose release the client must notice.
//
// A filter answers "no" or "perhaps" for the fast path, with no lock, and an exact table behind it
// settles the rest. Each bit of the filter says whether a counter is above zero; it is the bits
// that every free reads, so they are kept apart, where they take an eighth of the cache.
// It never gives a wrong "no": a counter that reaches its limit stays there.
// All but the first three functions need the channel locked.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Why an address is in the set. These are bits that no user-space address has.
#define ADDRESS_SAMPLED (UINT64_C(1) << 63)
#define ADDRESS_LINK_MAP (UINT64_C(1) << 62)

enum {
    ADDRESS_FILTER_BITS = 18
};
extern uint64_t address_filter[(1 << ADDRESS_FILTER_BITS) / 64]
    __attribute__((visibility("hidden")));

// Neighbouring blocks share a cache line of the filter; the high bits spread aligned ones.
static inline uintptr_t address_filter_index(uintptr_t address)
{
    return (address ^ address >> ADDRESS_FILTER_BITS) >> 4 & ((1 << ADDRESS_FILTER_BITS) - 1);
}

static inline bool address_set_may_hold(const void *block)
{
    uintptr_t index = address_filter_index((uintptr_t)block);
    return __atomic_load_n(&address_filter[index / 64], __ATOMIC_RELAXED) >> index % 64 & 1;
}

// Makes the filter say "perhaps" for this block from now on. For before anything is recorded.
void address_set_pin(const void *block);

void address_set_prefetch(uintptr_t address);
// For one reason at a time. False if there is no memory for it.
bool address_set_add(uintptr_t address, uint64_t reason);
// Removes an address, and returns the reasons for which it was there: 0 if it was not.
uint64_t address_set_take(uintptr_t address);
// Empties the set that a forked child inherited, even if a thread was changing it at the fork.
void address_set_clear(void);
