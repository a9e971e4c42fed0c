#include "client/address_set.h"

#include "client/system_x86_64.h"

// A small table is kept sparse: short runs are much faster, and cost it little.
enum {
    FIRST_CAPACITY = 512,
    SMALL_CAPACITY = 1 << 14
};

uint64_t address_filter[(1 << ADDRESS_FILTER_BITS) / 64];
static uint8_t counters[1 << ADDRESS_FILTER_BITS];

// Addresses that differ in only these bits share a slot, so a dense heap takes few.
enum {
    MEMBER_SHIFT = 4,
    MEMBER_BITS = 63 << MEMBER_SHIFT
};

struct slot {
    uint64_t group; // the other bits, with one reason; 0 in an empty slot
    uint64_t members;
};

// The size lives with the slots, so that one store switches to a grown table.
struct table {
    size_t mask, count;
    struct slot slots[];
};

static struct table *table;

static uint64_t group_of(uintptr_t address, uint64_t reason)
{
    return (address & ~(uint64_t)MEMBER_BITS) | reason;
}

static uint64_t member_of(uintptr_t address)
{
    return UINT64_C(1) << ((address & MEMBER_BITS) >> MEMBER_SHIFT);
}

static size_t bytes_for(size_t capacity)
{
    return sizeof(struct table) + capacity * sizeof(struct slot);
}

static size_t home(const struct table *in, uint64_t group)
{
    return hash_fold(group, HASH_GOLDEN) & in->mask;
}

static struct slot *probe(struct table *in, uint64_t group)
{
    size_t index = home(in, group);
    while (in->slots[index].group != group && in->slots[index].group)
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
        if (table->slots[i].group)
            *probe(grown, table->slots[i].group) = table->slots[i];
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
        __builtin_prefetch(&table->slots[home(table, group_of(address, ADDRESS_SAMPLED))], 1);
    __builtin_prefetch(&counters[address_filter_index(address)], 1);
}

bool address_set_add(uintptr_t address, uint64_t reason)
{
    if (UNLIKELY(!table || table->count * (table->mask < SMALL_CAPACITY ? 8 : 2) > table->mask) &&
        !grow())
        return false;
    uint64_t group = group_of(address, reason), member = member_of(address);
    struct slot *slot = probe(table, group);
    table->count += !slot->group;
    slot->group = group;
    if (!(slot->members & member))
        count_in_filter(address, 1);
    slot->members |= member;
    return true;
}

// Pulls later slots of the run into the hole.
static void remove_slot(const struct slot *slot)
{
    struct slot *slots = table->slots;
    size_t mask = table->mask, hole = (size_t)(slot - slots);
    for (size_t i = (hole + 1) & mask; slots[i].group; i = (i + 1) & mask) {
        if (((i - home(table, slots[i].group)) & mask) >= ((i - hole) & mask)) {
            slots[hole] = slots[i];
            hole = i;
        }
    }
    slots[hole] = (struct slot){0};
    table->count--;
}

static inline uint64_t take(uintptr_t address, uint64_t reason)
{
    if (!table || !address_set_may_hold((const void *)address))
        return 0;
    struct slot *slot = probe(table, group_of(address, reason));
    if (!(slot->members & member_of(address)))
        return 0;
    slot->members &= ~member_of(address);
    if (!slot->members)
        remove_slot(slot);
    count_in_filter(address, -1);
    return reason;
}

uint64_t address_set_take(uintptr_t address)
{
    uint64_t sampled = take(address, ADDRESS_SAMPLED);
    return sampled | take(address, ADDRESS_LINK_MAP);
}

void address_set_clear(void)
{
    // Counters are cleared through the table, so as not to copy the filter's untouched pages.
    for (size_t i = 0; table && i <= table->mask; i++) {
        uintptr_t base = table->slots[i].group & ~(ADDRESS_SAMPLED | ADDRESS_LINK_MAP);
        for (uint64_t members = table->slots[i].members; members; members &= members - 1)
            set_counter(
                address_filter_index(base | (uintptr_t)__builtin_ctzll(members) << MEMBER_SHIFT),
                0);
    }
    replace_table(NULL);
}
