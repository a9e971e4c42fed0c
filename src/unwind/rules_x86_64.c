#include "unwind/rules.h"

#include <dwarf.h>

#include "binary/call_site_x86_64.h"
#include "binary/frame_index.h"
#include "unwind/expression.h"
#include "unwind/go_rules_x86_64.h"

const struct unwind_rule unwind_guess = {
    .kind = UNWIND_GUESS,
    .cfa_register = REGISTER_BP,
    .saved_at = {[1] = -2}, // bp
    .cfa_offset = 16,
};

// Whether the register was saved at a fixed distance from the CFA, and at which.
static bool is_at_cfa_offset(const struct register_rule *rule, int64_t *offset)
{
    *offset = rule->count == 2 ? (int64_t)rule->operations[1].number : 0;
    return rule->count >= 1 && rule->operations[0].atom == DW_OP_call_frame_cfa &&
           (rule->count == 1 ||
            (rule->count == 2 && rule->operations[1].atom == DW_OP_plus_uconst));
}

static bool compact_registers(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    struct register_rule saved;
    int64_t offset;
    if (!register_rule_get(frame, REGISTER_IP, &saved) || !is_at_cfa_offset(&saved, &offset) ||
        offset != -8)
        return false;
    // By default sp is the CFA: two operations. longjmp and its like say otherwise.
    if (!register_rule_get(frame, REGISTER_SP, &saved) ||
        (saved.count && !(saved.count == 2 && saved.operations[1].atom == DW_OP_stack_value)))
        return false;

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!(REGISTERS_PRESERVED >> number & 1))
            continue;
        if (!register_rule_get(frame, number, &saved))
            return false;
        // libdw calls an unmentioned rbx undefined, where the ABI says unchanged.
        if (saved.count == 0)
            continue;
        if (!is_at_cfa_offset(&saved, &offset) || offset % 8 || offset >= 0 ||
            offset / 8 < INT8_MIN)
            return false;
        rule->saved_at[machine_preserved_index(number)] = (int8_t)(offset / 8);
    }
    return true;
}

// Takes over `frame`.
static struct unwind_rule compact(Dwarf_Frame *frame)
{
    struct unwind_rule rule = {0};
    bool is_signal = false;
    dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct register_rule return_address;
    Dwarf_Op *cfa;
    size_t cfa_count;
    if (register_rule_get(frame, REGISTER_IP, &return_address) && return_address.is_undefined) {
        rule.kind = UNWIND_ROOT;
    } else if (!is_signal && dwarf_frame_cfa(frame, &cfa, &cfa_count) == 0 && cfa_count == 1 &&
               cfa->atom == DW_OP_bregx && cfa->number < REGISTER_IP &&
               compact_registers(frame, &rule)) {
        rule.kind = cfa->number == REGISTER_SP ? UNWIND_FROM_SP : UNWIND_FROM_REGISTER;
        rule.cfa_register = (uint8_t)cfa->number;
        rule.cfa_offset = (int64_t)cfa->number2;
    } else {
        return (struct unwind_rule){.kind = UNWIND_EXPRESSION, .frame = frame};
    }
    free(frame);
    return rule;
}

// makecontext and coroutine libraries start a stack with the address of a function.
static bool is_planted(const struct elf_file *file, uint64_t return_address)
{
    uint64_t start, end;
    return frame_index_find(file, return_address, &start, &end) && start == return_address &&
           !call_site_precedes(file, return_address);
}

static struct unwind_rule derive(struct unwind_table *table, uint64_t address, bool is_return)
{
    enum {
        ENTRY_CODE_SIZE = 96
    };
    const struct elf_file *file = table->image->file;
    if (is_return && is_planted(file, address + 1))
        return (struct unwind_rule){.kind = UNWIND_PLANTED_ROOT};
    struct unwind_rule rule;
    if (go_rule_find(table->image, address, is_return, &rule))
        return rule;
    Dwarf_Frame *frame;
    if (table->eh_frame && dwarf_cfi_addrframe(table->eh_frame, address, &frame) == 0)
        return compact(frame);
    // The loader's entry code, under every library constructor, has no unwind information.
    if (file->header.e_entry && address - file->header.e_entry < ENTRY_CODE_SIZE)
        return (struct unwind_rule){.kind = UNWIND_ROOT};
    Dwarf *dwarf = image_dwarf(table->image);
    Dwarf_CFI *debug_frame = dwarf ? dwarf_getcfi(dwarf) : NULL;
    if (debug_frame && dwarf_cfi_addrframe(debug_frame, address, &frame) == 0)
        return compact(frame);
    return unwind_guess;
}

struct unwind_rule unwind_table_find(struct unwind_table *table, uint64_t address, bool is_return)
{
    if (!table->image->file || table->image->file->header.e_machine != EM_X86_64)
        return unwind_guess;
    if (!table->started)
        table->eh_frame = dwarf_getcfi_elf(table->image->file->elf);
    table->started = true;

    uint64_t key = address << 1 | is_return;
    uint32_t index = map_get(&table->index_by_address, key);
    if (index == MAP_NONE) {
        index = (uint32_t)VECTOR_PUSH(&table->rules, derive(table, address, is_return));
        map_put(&table->index_by_address, key, index);
    }
    return table->rules.items[index];
}

void unwind_table_destroy(struct unwind_table *table)
{
    VECTOR_EACH (rule, &table->rules)
        if (rule->kind == UNWIND_EXPRESSION)
            free(rule->frame);
    VECTOR_FREE(&table->rules);
    map_destroy(&table->index_by_address);
    dwarf_cfi_end(table->eh_frame);
}
