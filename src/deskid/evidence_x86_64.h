// Whether sampled registers and flags allow that an instruction was the last to finish.
#pragma once

#include "binary/instructions_x86_64.h"
#include "unwind/machine_x86_64.h"

struct evidence {
    const struct machine_registers *registers;
    uint64_t flags;
    uint64_t bias; // run-time address minus the address in the file
};

// What one instruction must leave behind. It is worked out once, and tested for each sample.
struct expectation {
    enum {
        EXPECT_NOTHING,
        EXPECT_TAKEN, // the flags meet `condition`
        EXPECT_NOT_TAKEN,
        EXPECT_COMPARISON, // the flags are those of `left` - `right`
        EXPECT_TEST,       // the flags are those of `left` & `right`
        EXPECT_RESULT,     // the sign and zero flags describe `left`
        EXPECT_EQUAL,      // `left` holds `right`
        EXPECT_TARGET,     // `left` holds the sampled address
        EXPECT_TABLE,      // the word at `constant` + 8 * `left` does
    } kind;
    uint8_t condition;
    uint8_t bits;
    int8_t left, right; // registers; a `right` of -1 means `constant`
    uint64_t constant;
};

enum {
    MAX_EXPECTATIONS = 4
};

struct expectations {
    struct expectation list[MAX_EXPECTATIONS];
    size_t count;
};

// For control having just left `run[last]`, by its jump if `is_taken`. The instructions from
// `run[first]` must have been executed in order before it.
void evidence_expect(const struct elf_file *file, const struct instruction *run, size_t first,
                     size_t last, bool is_taken, struct expectations *expectations);

// `address` is the sampled one, in the file's terms.
bool evidence_allows(const struct elf_file *file, const struct evidence *evidence, uint64_t address,
                     const struct expectations *expectations);

// Whether it compares with memory, and so is where a branch that is fused to it waits.
bool evidence_is_memory_comparison(const struct elf_file *file, uint64_t address);
