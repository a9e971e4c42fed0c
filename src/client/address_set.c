#include "client/address_set.h"

#include "client/system_x86_64.h"

#define REASONS (ADDRESS_SAMPLED | ADDRESS_LINK_MAP)

// A small table is kept sparse: short runs are much faster, and cost it little.
enum {
    FIRST_CAPACITY = 512,
    SMALL_CAPACITY = 1 << 15
};

uint64_t address_filter[(1 << ADDRESS_FILTER_BITS) / 64];
static uint8_t counters[1 << ADDRESS_FILTER_BITS];

// The size lives with the slots, so that one store switches to a grown table.
struct table {
    size_t mask, count;
    uint64_t slots[]; // an address with its reasons, or 0
};

static struct table *table;

static size_t bytes_for(size_t capacity)
{
    return sizeof(struct table) + capacity * sizeof(uint64_t);
}

// Blocks within 256 bytes of each other share a cache line here too.
static size_t home(const struct table *in, uint64_t address)
{
    return (hash_fold(address >> 8, HASH_GOLDEN) + (address >> 5 & 7)) & in->mask;
}

static uint64_t *probe(struct table *in, uint64_t address)
{
    size_t index = home(in, address);
    while (in->slots[index] && (in->slots[index] & ~REASONS) != address)
        index = (index + 1) & in->mask;
    return &in->slots[index];
}

static void replace_table(struct table *replacement)
{
    struct table *old = table;
    __atomic_store_n(&table, replacement, __ATOMIC_RELEASE);
    if (old)
        SYSTEM_CALL(SYS_munmap, old, bytes_for(old->mask + 1));
}

static NOINLINE bool grow(void)
{
    size_t capacity = table ? (table->mask + 1) * 2 : FIRST_CAPACITY;
    struct table *grown = system_map(bytes_for(capacity), -1);
    if (!grown)
        return false;
    SYSTEM_CALL(SYS_madvise, grown, bytes_for(capacity), MADV_HUGEPAGE);
    grown->mask = capacity - 1;
    grown->count = table ? table->count : 0;
    for (size_t i = 0; table && i <= table->mask; i++)
        if (table->slots[i])
            *probe(grown, table->slots[i] & ~REASONS) = table->slots[i];
    replace_table(grown);
    return true;
}

static inline void set_counter(uintptr_t index, int count)
{
    if (counters[index] == UINT8_MAX)
        return;
    uint64_t *word = &address_filter[index / 64], bit = UINT64_C(1) << index % 64;
    __atomic_store_n(word, count ? *word | bit : *word & ~bit, __ATOMIC_RELAXED);
    counters[index] = (uint8_t)count;
}

static inline void count_in_filter(uintptr_t address, int change)
{
    uintptr_t index = address_filter_index(address);
    set_counter(index, counters[index] + change);
}

void address_set_pin(const void *block)
{
    set_counter(address_filter_index((uintptr_t)block), UINT8_MAX);
}

void address_set_prefetch(uintptr_t address)
{
    if (table)
        __builtin_prefetch(&table->slots[home(table, address)], 1);
    __builtin_prefetch(&counters[address_filter_index(address)], 1);
}

bool address_set_add(uintptr_t address, uint64_t reason)
{
    if (UNLIKELY(!table || table->count * (table->mask < SMALL_CAPACITY ? 8 : 2) > table->mask) &&
        !grow())
        return false;
    uint64_t *slot = probe(table, address);
    if (!*slot) {
        table->count++;
        count_in_filter(address, 1);
    }
    *slot |= address | reason;
    return true;
}

uint64_t address_set_take(uintptr_t address)
{
    if (!table)
        return 0;
    uint64_t *slots = table->slots;
    size_t mask = table->mask, hole = (size_t)(probe(table, address) - slots);
    uint64_t reasons = slots[hole] & REASONS;
    if (!reasons)
        return 0;
    for (size_t i = (hole + 1) & mask; slots[i]; i = (i + 1) & mask) {
        if (((i - home(table, slots[i] & ~REASONS)) & mask) >= ((i - hole) & mask)) {
            slots[hole] = slots[i];
            hole = i;
        }
    }
    slots[hole] = 0;
    table->count--;
    count_in_filter(address, -1);
    return reasons;
}

void address_set_clear(void)
{
    // Counters are cleared through the table, so as not to copy the filter's untouched pages.
    for (size_t i = 0; table && i <= table->mask; i++)
        if (table->slots[i])
            set_counter(address_filter_index(table->slots[i] & ~REASONS), 0);
    replace_table(NULL);
}
