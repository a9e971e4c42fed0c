// The addresses whose release the client must notice.
//
// A filter of counters answers "no" or "perhaps" for the fast path, with no lock, and an exact
// table behind it settles the rest. The filter never gives a wrong "no": a counter that reaches
// its limit stays there. All but the first two functions need the channel locked.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Why an address is in the set. These are bits that no user-space address has.
#define ADDRESS_SAMPLED (UINT64_C(1) << 63)
#define ADDRESS_LINK_MAP (UINT64_C(1) << 62)

enum {
    ADDRESS_FILTER_BITS = 18
};
extern uint8_t address_filter[1 << ADDRESS_FILTER_BITS] __attribute__((visibility("hidden")));

// Neighbouring blocks share a cache line of the filter; the high bits spread aligned ones.
static inline uint8_t *address_counter(uintptr_t address)
{
    return &address_filter[(address ^ address >> ADDRESS_FILTER_BITS) >> 4 &
                           ((1 << ADDRESS_FILTER_BITS) - 1)];
}

static inline bool address_set_may_hold(const void *block)
{
    return __atomic_load_n(address_counter((uintptr_t)block), __ATOMIC_RELAXED) != 0;
}

// Makes the filter say "perhaps" for this block from now on.
static inline void address_set_pin(const void *block)
{
    __atomic_store_n(address_counter((uintptr_t)block), UINT8_MAX, __ATOMIC_RELAXED);
}

void address_set_prefetch(uintptr_t address);
// False if there is no memory for it.
bool address_set_add(uintptr_t address, uint64_t reason);
// Removes an address, and returns the reasons for which it was there: 0 if it was not.
uint64_t address_set_take(uintptr_t address);
// Empties the set that a forked child inherited, even if a thread was changing it at the fork.
void address_set_clear(void);
