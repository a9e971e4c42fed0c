#include "unwind/frame_chain.h"

static bool keeps_frame_pointer(const struct unwind_site *site)
{
    const struct unwind_rule *rule = &site->rule;
    return (rule->kind == UNWIND_FROM_REGISTER || rule->kind == UNWIND_GUESS) &&
           rule->cfa_register == REGISTER_BP && rule->cfa_offset == 16 &&
           rule->saved_at[machine_preserved_index(REGISTER_BP)] == -2;
}

void frame_chain_splice(struct unwind_cache *cache, const struct machine_registers *registers,
                        const struct machine_stack *stack, const uint64_t *chain,
                        size_t chain_count, struct unwind_path *path)
{
    const struct unwind_frame *outermost = &path->frames.items[0];
    const struct unwind_site *site =
        path->is_whole ? NULL : unwind_cache_site(cache, outermost->key);
    if (!site || !keeps_frame_pointer(site))
        return;
    // Follow the kernel's links as far as the copy goes. The next must be where the walk stopped.
    size_t next = 1;
    uint64_t link = registers->values[REGISTER_BP], word;
    for (; next < chain_count && machine_stack_read(stack, link + 8, &word); next++)
        if (word != chain[next] || !machine_stack_read(stack, link, &link))
            return;
    // A link may point downwards only where a runtime has switched stacks, as Go's does.
    if (link != outermost->bp || (link < outermost->sp && link >= stack->address))
        return;

    for (; next < chain_count && keeps_frame_pointer(site); next++) {
        site = (int64_t)chain[next] > 0 ? unwind_cache_site(cache, chain[next]) : NULL;
        if (!site)
            break;
        VECTOR_RESERVE(&path->frames, 1);
        memmove(path->frames.items + 1, path->frames.items,
                path->frames.count++ * sizeof(struct unwind_frame));
        path->frames.items[0] = (struct unwind_frame){.tag = site->tag};
        path->is_whole = site->rule.kind >= UNWIND_ROOT;
    }
    path->stack_top = 0; // these frames say nothing that a later walk could check
}
