#include "unwind/unwind.h"

#include "base/memory.h"
#include "unwind/expression.h"

enum {
    MAX_FRAMES = 1 << 18
};

enum needs {
    NEEDS_NOTHING, // but its address and sp
    NEEDS_BP,
    NEEDS_MORE, // so no walk may end by meeting this frame, or one inside it
};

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
    cache->generation++;
}

// Null if `key` is not code; `*uncached` then has what the resolver said.
__attribute__((noinline)) static const struct unwind_site *
resolve(struct unwind_cache *cache, uint64_t key, struct unwind_site *uncached)
{
    bool is_return = !(key & UNWIND_KEY_IS_EXACT);
    *uncached = (struct unwind_site){.key = key};
    enum unwind_answer answer = cache->resolve(
        cache->context, (key & ~UNWIND_KEY_IS_EXACT) - is_return, is_return, uncached);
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

const struct unwind_site *unwind_cache_site(struct unwind_cache *cache, uint64_t key)
{
    struct unwind_site uncached;
    const struct unwind_site *site = cache->slots ? probe(cache->slots, cache->mask, key) : NULL;
    return site && site->key ? site : resolve(cache, key, &uncached);
}

// New frames are gathered, leaf first, behind the old ones in the path.
struct walk {
    const struct machine_stack *stack;
    struct unwind_path *path;
    const struct machine_registers *base; // as they were at frame `base_index`
    size_t base_index;
    struct machine_registers restored;
};

static inline uint64_t saved_address(const struct unwind_frame *frame, uint64_t cfa, unsigned which)
{
    return cfa + (uint64_t)((int64_t)frame->saved_at[which] * 8);
}

// A register's value in the newest frame.
static inline bool recover(const struct walk *walk, unsigned number, uint64_t *value)
{
    size_t index = walk->path->frames.count - 1;
    const struct unwind_frame *frames = walk->path->frames.items;
    if (REGISTERS_PRESERVED >> number & 1) {
        unsigned which = machine_preserved_index(number);
        for (size_t i = index; i-- > walk->base_index;) {
            uint64_t address = saved_address(&frames[i], frames[i + 1].sp, which);
            // In an epilogue, the rule still points below sp at registers that were popped.
            if (frames[i].saved_at[which] && (i > walk->base_index || address >= frames[i].sp))
                return machine_stack_read(walk->stack, address, value);
        }
    } else if (index != walk->base_index) {
        return false;
    }
    *value = walk->base->values[number];
    return walk->base->known >> number & 1;
}

struct position {
    uint64_t key, sp; // a key of 0 means that there is no caller to be found
};

__attribute__((noinline)) static struct position step_slowly(struct walk *walk, Dwarf_Frame *rule,
                                                             struct position at, bool is_leaf)
{
    struct machine_registers registers = {.known = 1 << REGISTER_SP | 1 << REGISTER_IP};
    for (unsigned number = 0; number < REGISTER_IP; number++)
        registers.known |= (uint32_t)recover(walk, number, &registers.values[number]) << number;
    registers.values[REGISTER_SP] = at.sp;
    registers.values[REGISTER_IP] = at.key & ~UNWIND_KEY_IS_EXACT;

    bool is_signal = false;
    if (!expression_step(rule, walk->stack, &registers, &is_signal))
        return (struct position){0};
    uint64_t ip = registers.values[REGISTER_IP], sp = registers.values[REGISTER_SP];
    // Only a signal or a leaf may lead elsewhere than up the stack; otherwise it could loop.
    if ((ip & UNWIND_KEY_IS_EXACT) || (sp <= at.sp && !is_signal && !is_leaf))
        return (struct position){0};
    walk->restored = registers;
    walk->base = &walk->restored;
    walk->base_index = walk->path->frames.count;
    return (struct position){ip | (is_signal ? UNWIND_KEY_IS_EXACT : 0), sp};
}

// Steps from the newest frame to its caller, and sets the path's `is_whole` at a root.
static inline struct position step(struct walk *walk, const struct unwind_rule *rule,
                                   struct position at, bool is_leaf)
{
    uint64_t cfa = at.sp, key;
    if (__builtin_expect(rule->kind != UNWIND_FROM_SP, 0)) {
        if (rule->kind == UNWIND_EXPRESSION)
            return step_slowly(walk, rule->frame, at, is_leaf);
        walk->path->is_whole = rule->kind >= UNWIND_ROOT;
        if (walk->path->is_whole || !recover(walk, rule->cfa_register, &cfa) ||
            (rule->kind == UNWIND_GUESS && (cfa < at.sp || cfa % 8)))
            return (struct position){0};
    }
    walk->path->frames.items[walk->path->frames.count - 1].bp =
        cfa; // if that is where it came from
    cfa += (uint64_t)rule->cfa_offset;
    if (cfa <= at.sp || !machine_stack_read(walk->stack, cfa - 8, &key) ||
        (key & UNWIND_KEY_IS_EXACT))
        return (struct position){0};
    // Runtimes that make their own stacks end them with a null return address.
    if (__builtin_expect(!key, 0))
        walk->path->is_whole = rule->kind != UNWIND_GUESS;
    return (struct position){key, cfa};
}

// How many of the path's frames, from the root, would be walked the same way again.
static size_t count_intact(const struct unwind_path *path, const struct machine_stack *stack)
{
    const struct unwind_frame *frames = path->frames.items;
    uint64_t top = stack->address + stack->size, unchanged_from = top - stack->unchanged;
    if (top != path->stack_top || stack->alternate_size)
        return 0;
    size_t count = path->frames.count;
    while (count && (frames[count - 1].needs == NEEDS_MORE ||
                     (count > 1 && frames[count - 1].sp < unchanged_from)))
        count--;
    for (uint64_t word; count && count < path->frames.count; count++) {
        const struct unwind_frame *frame = &frames[count], *caller = frame - 1;
        if (frame->needs == NEEDS_MORE || !machine_stack_read(stack, caller->sp - 8, &word) ||
            word != caller->key)
            break;
        if (frame->bp_address &&
            (!machine_stack_read(stack, frame->bp_address, &word) || word != caller->bp))
            break;
    }
    return count;
}

// Works out what a new frame needs, from its rule and from what its caller does.
static inline void find_needs(const struct machine_stack *stack, struct unwind_frame *frame,
                              const struct unwind_frame *caller)
{
    const unsigned bp = machine_preserved_index(REGISTER_BP);
    frame->needs = caller->needs;
    frame->bp_address = 0;
    if (caller->needs == NEEDS_BP && frame->saved_at[bp]) {
        uint64_t saved;
        frame->bp_address = saved_address(frame, caller->sp, bp);
        bool is_saved =
            frame->bp_address >= frame->sp && machine_stack_read(stack, frame->bp_address, &saved);
        frame->needs = is_saved ? NEEDS_NOTHING : NEEDS_MORE;
    }
    if (frame->kind == UNWIND_FROM_SP || frame->needs == NEEDS_MORE) {
        frame->bp = caller->bp;
    } else {
        bool is_from_bp = frame->kind != UNWIND_EXPRESSION && frame->cfa_register == REGISTER_BP;
        frame->needs = is_from_bp ? NEEDS_BP : NEEDS_MORE;
    }
}

// Puts the new frames, which start at `first_new`, behind the kept ones, root first.
static void splice(struct walk *walk, size_t first_new)
{
    struct unwind_path *path = walk->path;
    struct unwind_frame *frames = path->frames.items;
    size_t end = path->kept + path->frames.count - first_new;
    for (size_t to = path->kept, from = path->frames.count - 1; to < end; to++, from--) {
        // Where the two runs overlap they trade places, and the rest only moves down.
        if (to < first_new) {
            frames[to] = frames[from];
        } else if (to < from) {
            struct unwind_frame displaced = frames[to];
            frames[to] = frames[from];
            frames[from] = displaced;
        }
        if (to)
            find_needs(walk->stack, &frames[to], &frames[to - 1]);
        else
            frames[0].needs = frames[0].kind >= UNWIND_ROOT ? NEEDS_NOTHING : NEEDS_MORE;
    }
    path->frames.count = end;
}

void unwind_stack(struct unwind_cache *cache, const struct machine_registers *registers,
                  const struct machine_stack *stack, struct unwind_path *path)
{
    const size_t first_new = path->frames.count;
    size_t intact =
        path->is_whole && path->generation == cache->generation ? count_intact(path, stack) : 0;
    path->generation = cache->generation;
    // Frames on two stacks are not in the order of their addresses, which meeting one relies on.
    path->stack_top = stack->alternate_size ? 0 : stack->address + stack->size;
    path->is_whole = false;
    path->kept = 0;
    if (!cache->slots)
        grow(cache);

    struct walk walk; // without an initializer, which would clear `restored` for every stack
    walk.stack = stack;
    walk.path = path;
    walk.base = registers;
    walk.base_index = first_new;
    struct position at = {registers->values[REGISTER_IP] | UNWIND_KEY_IS_EXACT,
                          registers->values[REGISTER_SP]};
    while (at.key && path->frames.count - first_new < MAX_FRAMES) {
        bool is_leaf = path->frames.count == first_new;
        struct unwind_frame *frame = VECTOR_EXTEND(&path->frames, 1);
        frame->key = at.key;
        frame->sp = at.sp;

        while (intact && path->frames.items[intact - 1].sp < at.sp)
            intact--;
        uint64_t bp;
        const struct unwind_frame *old = &path->frames.items[intact ? intact - 1 : 0];
        if (intact && old->sp == at.sp && old->key == at.key &&
            (old->needs == NEEDS_NOTHING || (recover(&walk, REGISTER_BP, &bp) && bp == old->bp))) {
            path->frames.count--;
            path->kept = intact;
            path->is_whole = true;
            break;
        }

        struct unwind_site uncached;
        const struct unwind_site *site = probe(cache->slots, cache->mask, at.key);
        if (__builtin_expect(!site->key, 0) && !(site = resolve(cache, at.key, &uncached))) {
            site = &uncached;
            path->frames.count -= !is_leaf;
            if (!is_leaf)
                break;
        }
        frame->tag = site->tag;
        frame->kind = site == &uncached ? UNWIND_EXPRESSION : site->rule.kind;
        frame->cfa_register = site->rule.cfa_register;
        memcpy(frame->saved_at, site->rule.saved_at, PRESERVED_COUNT);
        at = step(&walk, &site->rule, at, is_leaf);
    }
    splice(&walk, first_new);
}
