#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_OPERANDS = 16
};

struct evaluation {
    const struct machine_stack *stack;
    const struct machine_registers *registers;
    uint64_t cfa;
    uint64_t operands[MAX_OPERANDS];
    size_t depth;
    bool is_value; // and not the address of one
};

bool register_rule_get(Dwarf_Frame *frame, unsigned number, struct register_rule *rule)
{
    if (dwarf_frame_register(frame, (int)number, rule->storage, &rule->operations, &rule->count))
        return false;
    rule->is_undefined = rule->count == 0 && rule->operations != NULL;
    return true;
}

static bool push(struct evaluation *state, uint64_t value)
{
    if (state->depth == MAX_OPERANDS)
        return false;
    state->operands[state->depth++] = value;
    return true;
}

static bool push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
    return number < REGISTER_COUNT && (state->registers->known >> number & 1) &&
           push(state, state->registers->values[number] + offset);
}

static bool apply_binary(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_shr:
        *left >>= right & 63;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_lt:
        *left = (int64_t)*left < (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool apply(struct evaluation *state, const Dwarf_Op *operation)
{
    unsigned atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(state, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(state, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(state, atom - DW_OP_breg0, operation->number);
    if (atom == DW_OP_bregx || atom == DW_OP_regx) {
        state->is_value |= atom == DW_OP_regx;
        return push_register(state, operation->number, operation->number2);
    }
    if (atom == DW_OP_call_frame_cfa)
        return push(state, state->cfa);
    if (state->depth == 0)
        return false;

    uint64_t *top = &state->operands[state->depth - 1];
    switch (atom) {
    case DW_OP_deref:
        return machine_stack_read(state->stack, *top, top);
    case DW_OP_plus_uconst:
        *top += operation->number;
        return true;
    case DW_OP_stack_value:
        state->is_value = true;
        return true;
    case DW_OP_dup:
        return push(state, *top);
    case DW_OP_drop:
        state->depth--;
        return true;
    default:
        return --state->depth && apply_binary(atom, top - 1, *top);
    }
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *operations, size_t count,
                     uint64_t *result)
{
    state->depth = 0;
    state->is_value = false;
    for (size_t i = 0; i < count; i++)
        if (!apply(state, &operations[i]))
            return false;
    if (state->depth)
        *result = state->operands[state->depth - 1];
    return state->depth != 0;
}

static bool recover(struct evaluation *state, Dwarf_Frame *frame, unsigned number, uint64_t *value)
{
    const struct machine_registers *callee = state->registers;
    bool is_preserved = (callee->known & REGISTERS_PRESERVED) >> number & 1;
    struct register_rule rule;
    *value = callee->values[number];
    if (!register_rule_get(frame, number, &rule))
        return false;
    if (rule.count == 0)
        return is_preserved;
    uint64_t result;
    if (!evaluate(state, rule.operations, rule.count, &result))
        return false;
    if (state->is_value)
        *value = result;
    // In an epilogue the rule may still point below sp, at a register that is restored by now.
    return state->is_value || machine_stack_read(state->stack, result, value) ||
           (is_preserved && result < callee->values[REGISTER_SP]);
}

bool expression_step(Dwarf_Frame *frame, const struct machine_stack *stack,
                     struct machine_registers *registers, bool *is_signal)
{
    struct evaluation state = {.stack = stack, .registers = registers};
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_info(frame, NULL, NULL, is_signal) != REGISTER_IP ||
        dwarf_frame_cfa(frame, &operations, &count) != 0 ||
        !evaluate(&state, operations, count, &state.cfa))
        return false;

    struct machine_registers caller = {0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        caller.known |= (uint32_t)recover(&state, frame, number, &caller.values[number]) << number;
    if (!(caller.known >> REGISTER_SP & 1))
        caller.values[REGISTER_SP] = state.cfa;
    caller.known |= 1 << REGISTER_SP;
    *registers = caller;
    return caller.known >> REGISTER_IP & 1;
}
