// Decodes a run of machine code.
#pragma once

#include <Zydis/Zydis.h>

#include "base/vector.h"
#include "binary/image.h"

// Where control goes after an instruction.
enum flow {
    FLOW_NEXT,
    FLOW_PADDING, // next too, but it does nothing, and may be there only for alignment
    FLOW_BRANCH,  // to its target if a condition holds, otherwise next
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_STOP, // a trap, or a byte that is no instruction
};

struct instruction {
    uint64_t address;
    uint64_t target; // of a direct branch, jump or call; otherwise 0
    uint8_t size;
    uint8_t flow;
    bool repeats; // rep movs and its kin, which can be interrupted part-way
    bool is_system_call;
};

struct instructions {
    VECTOR(struct instruction) list;
};

// Replaces `instructions`. Decoding is only sure from a function's entry.
void instructions_decode(const struct elf_file *file, struct address_range range,
                         struct instructions *instructions);
// The index of the instruction that holds `address`, or SIZE_MAX.
size_t instructions_find(const struct instructions *instructions, uint64_t address);

struct instruction_detail {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool instruction_examine(const struct elf_file *file, uint64_t address,
                         struct instruction_detail *detail);

struct instruction_text {
    char text[160];
};

struct instruction_text instruction_format(const struct elf_file *file, uint64_t address,
                                           bool intel_syntax);
