#include "unwind/unwind.h"

#include "base/memory.h"
#include "unwind/expression.h"

// A key is the address as found on the stack; one that is an instruction's own has this bit.
#define KEY_IS_EXACT (UINT64_C(1) << 63)

static inline struct unwind_site *probe(struct unwind_site *slots, size_t mask, uint64_t key)
{
    size_t index = (key * HASH_GOLDEN >> 40) & mask;
    while (slots[index].key != key && slots[index].key)
        index = (index + 1) & mask;
    return &slots[index];
}

static void grow(struct unwind_cache *cache)
{
    size_t capacity = cache->slots ? (cache->mask + 1) * 2 : 256;
    struct unwind_site *slots = NEW_ARRAY(struct unwind_site, capacity);
    for (size_t i = 0; cache->slots && i <= cache->mask; i++)
        if (cache->slots[i].key)
            *probe(slots, capacity - 1, cache->slots[i].key) = cache->slots[i];
    free(cache->slots);
    cache->slots = slots;
    cache->mask = capacity - 1;
}

void unwind_cache_clear(struct unwind_cache *cache)
{
    free(cache->slots);
    cache->slots = NULL;
    cache->mask = cache->count = 0;
}

// Null if `key` is not code; `*uncached` then has what the resolver said.
__attribute__((noinline)) static const struct unwind_site *
resolve(struct unwind_cache *cache, uint64_t key, struct unwind_site *uncached)
{
    bool is_return = !(key & KEY_IS_EXACT);
    *uncached = (struct unwind_site){.key = key};
    enum unwind_answer answer =
        cache->resolve(cache->context, (key & ~KEY_IS_EXACT) - is_return, is_return, uncached);
    // Only now: the resolver may have cleared the cache.
    if (!cache->slots || cache->count * 3 > cache->mask)
        grow(cache);
    if (answer == UNWIND_NOT_CODE)
        return NULL;
    struct unwind_site *site = probe(cache->slots, cache->mask, key);
    *site = *uncached;
    cache->count++;
    return site;
}

// The registers as they were at frame `base_index`, and what later frames saved.
struct walk {
    const struct machine_stack *stack;
    struct machine_registers base;
    size_t base_index;
    struct unwind_frame *frames;
};

// A register's value in frame `index`.
static inline bool recover(const struct walk *walk, size_t index, unsigned number, uint64_t *value)
{
    if (REGISTERS_PRESERVED >> number & 1) {
        unsigned which = machine_preserved_index(number);
        for (size_t i = index; i-- > walk->base_index;) {
            const struct unwind_frame *frame = &walk->frames[i];
            uint64_t address = frame->cfa + (uint64_t)((int64_t)frame->saved_at[which] * 8);
            // In an epilogue, the rule still points below sp at registers that were popped.
            if (frame->saved_at[which] && (i > walk->base_index || address >= walk->stack->address))
                return machine_stack_read(walk->stack, address, value);
        }
    } else if (index != walk->base_index) {
        return false;
    }
    *value = walk->base.values[number];
    return walk->base.known >> number & 1;
}

// Steps over frame `index`, whose key and sp are given and replaced.
__attribute__((noinline)) static bool step_slowly(struct walk *walk, size_t index,
                                                  Dwarf_Frame *frame, uint64_t *key, uint64_t *sp)
{
    struct machine_registers registers = {.known = 1 << REGISTER_SP | 1 << REGISTER_IP};
    for (unsigned number = 0; number < REGISTER_IP; number++)
        registers.known |= (uint32_t)recover(walk, index, number, &registers.values[number])
                           << number;
    registers.values[REGISTER_SP] = *sp;
    registers.values[REGISTER_IP] = *key & ~KEY_IS_EXACT;

    bool is_signal = false;
    if (!expression_step(frame, walk->stack, &registers, &is_signal))
        return false;
    uint64_t ip = registers.values[REGISTER_IP];
    // Only a signal or a leaf may lead elsewhere than up the stack; otherwise it could loop.
    if ((ip & KEY_IS_EXACT) || (registers.values[REGISTER_SP] <= *sp && !is_signal && index))
        return false;
    walk->base = registers;
    walk->base_index = index + 1;
    *key = ip | (is_signal ? KEY_IS_EXACT : 0);
    *sp = registers.values[REGISTER_SP];
    return true;
}

bool unwind_stack(struct unwind_cache *cache, const struct machine_registers *registers,
                  const struct machine_stack *stack_bytes, struct unwind_result *result)
{
    const struct machine_stack stack = *stack_bytes;
    struct walk walk = {stack_bytes, *registers, 0, result->frames};
    uint64_t key = registers->values[REGISTER_IP] | KEY_IS_EXACT;
    uint64_t sp = registers->values[REGISTER_SP];
    if (!cache->slots)
        grow(cache);

    bool reached_root = false;
    size_t count = 0;
    struct unwind_site uncached;
    while (count < UNWIND_MAX_FRAMES) {
        const struct unwind_site *site = probe(cache->slots, cache->mask, key);
        if (__builtin_expect(!site->key, 0) && !(site = resolve(cache, key, &uncached))) {
            if (count)
                break;
            site = &uncached;
        }
        size_t index = count++;
        result->tags[index] = site->tag;
        const struct unwind_rule *rule = &site->rule;

        uint64_t cfa = sp;
        if (__builtin_expect(rule->kind != UNWIND_FROM_SP, 0)) {
            if (rule->kind == UNWIND_EXPRESSION) {
                uint64_t next_key = key, next_sp = sp;
                if (!step_slowly(&walk, index, rule->frame, &next_key, &next_sp) || !next_key)
                    break;
                key = next_key;
                sp = next_sp;
                continue;
            }
            reached_root = rule->kind >= UNWIND_ROOT;
            uint64_t base;
            if (reached_root || !recover(&walk, index, rule->cfa_register, &base) ||
                (rule->kind == UNWIND_GUESS && (base < sp || base % 8)))
                break;
            cfa = base;
        }
        cfa += (uint64_t)rule->cfa_offset;
        if (cfa <= sp || !machine_stack_read(&stack, cfa - 8, &key))
            break;
        if (__builtin_expect((int64_t)key <= 0, 0)) {
            // Runtimes that make their own stacks end them with a null return address.
            reached_root = key == 0 && rule->kind != UNWIND_GUESS;
            break;
        }
        result->frames[index].cfa = sp = cfa;
        memcpy(result->frames[index].saved_at, rule->saved_at, PRESERVED_COUNT);
    }
    result->count = count;
    return reached_root;
}
