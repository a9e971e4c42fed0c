#include "deskid/evidence_x86_64.h"

enum {
    CARRY = 1 << 0,
    PARITY = 1 << 2,
    ZERO = 1 << 6,
    SIGN = 1 << 7,
    OVERFLOW = 1 << 11
};
enum {
    ARITHMETIC_FLAGS = CARRY | PARITY | ZERO | SIGN | OVERFLOW
};

// DWARF's number for the general register that holds `name`, or -1.
static int8_t number_of(ZydisRegister name)
{
    static const int8_t first_eight[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
                                         REGISTER_SP, REGISTER_BP, REGISTER_SI, REGISTER_DI};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return -1;
    size_t index = whole - ZYDIS_REGISTER_RAX;
    return (int8_t)(index < COUNT_OF(first_eight) ? first_eight[index] : (int)index);
}

// What later instructions of the run have overwritten.
struct clobbered {
    uint32_t registers;
    bool flags;
};

// The number of a register operand whose value can still be read from the sample, or -1.
static int8_t readable(const ZydisDecodedOperand *operand, const struct clobbered *clobbered)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
        (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
        return -1;
    int8_t number = number_of(operand->reg.value);
    return (int8_t)(number >= 0 && !(clobbered->registers >> number & 1) ? number : -1);
}

static struct expectation expect_of_jump(const struct instruction_detail *detail, bool is_taken)
{
    const ZydisDecodedInstruction *decoded = &detail->decoded;
    const ZydisDecodedOperand *operand = &detail->operands[0];
    bool is_short = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && decoded->opcode >> 4 == 7;
    bool is_near = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F && decoded->opcode >> 4 == 8;
    if (is_short || is_near)
        return (struct expectation){is_taken ? EXPECT_TAKEN : EXPECT_NOT_TAKEN,
                                    .condition = decoded->opcode & 15};
    if (decoded->mnemonic != ZYDIS_MNEMONIC_JMP)
        return (struct expectation){0};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) >= 0)
        return (struct expectation){EXPECT_TARGET, .left = number_of(operand->reg.value)};
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_NONE &&
        operand->mem.scale == 8 && number_of(operand->mem.index) >= 0)
        return (struct expectation){EXPECT_TABLE, .left = number_of(operand->mem.index),
                                    .constant = (uint64_t)operand->mem.disp.value};
    return (struct expectation){0};
}

static struct expectation expect_of_arithmetic(const struct instruction_detail *detail,
                                               const struct clobbered *clobbered)
{
    const ZydisDecodedOperand *left = &detail->operands[0], *right = &detail->operands[1];
    if (detail->decoded.operand_count_visible == 0 || readable(left, clobbered) < 0)
        return (struct expectation){0};
    struct expectation expectation = {
        .bits = (uint8_t)left->size, .left = readable(left, clobbered), .right = -1};
    bool has_right = detail->decoded.operand_count_visible == 2;
    if (has_right && right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        expectation.constant = right->imm.value.u;
    else
        has_right = has_right && (expectation.right = readable(right, clobbered)) >= 0;

    switch (detail->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        expectation.kind = has_right ? EXPECT_EQUAL : EXPECT_NOTHING;
        break;
    case ZYDIS_MNEMONIC_CMP:
        expectation.kind = has_right && !clobbered->flags ? EXPECT_COMPARISON : EXPECT_NOTHING;
        break;
    case ZYDIS_MNEMONIC_TEST:
        expectation.kind = has_right && !clobbered->flags ? EXPECT_TEST : EXPECT_NOTHING;
        break;
    case ZYDIS_MNEMONIC_XOR:
        if (expectation.left == expectation.right)
            return (struct expectation){EXPECT_EQUAL, .bits = expectation.bits,
                                        .left = expectation.left, .right = -1};
        __attribute__((fallthrough));
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        expectation.kind = clobbered->flags ? EXPECT_NOTHING : EXPECT_RESULT;
        break;
    default:
        break;
    }
    return expectation;
}

static void note_writes(const struct instruction_detail *detail, struct clobbered *clobbered)
{
    for (size_t i = 0; i < detail->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &detail->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        int8_t number = number_of(operand->reg.value);
        if (number >= 0)
            clobbered->registers |= 1U << number;
        clobbered->flags |= ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_FLAGS;
    }
}

void evidence_expect(const struct elf_file *file, const struct instruction *run, size_t first,
                     size_t last, bool is_taken, struct expectations *expectations)
{
    struct clobbered clobbered = {0};
    expectations->count = 0;
    for (size_t i = last + 1; i-- > first && expectations->count < MAX_EXPECTATIONS;) {
        struct instruction_detail detail;
        if (run[i].flow == FLOW_CALL || run[i].is_system_call ||
            !instruction_examine(file, run[i].address, &detail))
            break;
        struct expectation expectation = {0};
        if (run[i].flow == FLOW_NEXT)
            expectation = expect_of_arithmetic(&detail, &clobbered);
        else if (run[i].flow != FLOW_PADDING && !clobbered.flags)
            expectation = expect_of_jump(&detail, is_taken && i == last);
        if (expectation.kind != EXPECT_NOTHING)
            expectations->list[expectations->count++] = expectation;
        note_writes(&detail, &clobbered);
    }
}

// Conditions come in pairs, of which the odd one is the even one's opposite.
static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool even[] = {flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
                         flags & SIGN,     flags & PARITY, is_less,      is_less || (flags & ZERO)};
    return even[condition / 2] != condition % 2;
}

// For operands moved up to the top of 64 bits.
static uint64_t flags_of_result(uint64_t result, unsigned shift)
{
    return (result == 0 ? ZERO : 0) | (result >> 63 ? SIGN : 0) |
           (__builtin_parity(result >> shift & 0xff) ? 0 : PARITY);
}

static bool is_met(const struct elf_file *file, const struct evidence *evidence, uint64_t address,
                   const struct expectation *expectation)
{
    const uint64_t *values = evidence->registers->values,
                   flags = evidence->flags & ARITHMETIC_FLAGS;
    unsigned shift = expectation->bits ? 64U - expectation->bits : 0;
    uint64_t left = values[expectation->left] << shift;
    uint64_t right = (expectation->right < 0 ? expectation->constant : values[expectation->right])
                     << shift;
    int64_t difference;
    size_t size;
    switch (expectation->kind) {
    case EXPECT_TAKEN:
    case EXPECT_NOT_TAKEN:
        return condition_holds(expectation->condition, flags) ==
               (expectation->kind == EXPECT_TAKEN);
    case EXPECT_COMPARISON:
        return flags ==
               (flags_of_result(left - right, shift) | (left < right ? CARRY : 0) |
                (__builtin_sub_overflow((int64_t)left, (int64_t)right, &difference) ? OVERFLOW
                                                                                    : 0));
    case EXPECT_TEST:
        return flags == flags_of_result(left & right, shift);
    case EXPECT_RESULT:
        return (flags & (ZERO | SIGN | PARITY)) == flags_of_result(left, shift);
    case EXPECT_EQUAL:
        return left == right;
    case EXPECT_TARGET:
        return left == address + evidence->bias;
    default: {
        const unsigned char *entry =
            elf_file_bytes_at(file, expectation->constant + 8 * left, &size);
        return size >= sizeof address && memcmp(entry, &address, sizeof address) == 0;
    }
    }
}

bool evidence_allows(const struct elf_file *file, const struct evidence *evidence, uint64_t address,
                     const struct expectations *expectations)
{
    for (size_t i = 0; i < expectations->count; i++)
        if (!is_met(file, evidence, address, &expectations->list[i]))
            return false;
    return true;
}

bool evidence_is_memory_comparison(const struct elf_file *file, uint64_t address)
{
    struct instruction_detail detail;
    return instruction_examine(file, address, &detail) &&
           (detail.decoded.mnemonic == ZYDIS_MNEMONIC_CMP ||
            detail.decoded.mnemonic == ZYDIS_MNEMONIC_TEST) &&
           (detail.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY ||
            detail.operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY);
}
