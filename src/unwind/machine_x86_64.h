// What the unwinder starts from: registers, and a copy of the stack.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// In DWARF's numbering.
enum machine_register {
    REGISTER_AX,
    REGISTER_DX,
    REGISTER_CX,
    REGISTER_BX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_BP,
    REGISTER_SP,
    REGISTER_R8,
    REGISTER_R12 = 12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_IP, // also the column of the return address
    REGISTER_COUNT,
};

enum {
    REGISTERS_ALL = (1 << REGISTER_COUNT) - 1,
    // A call preserves these six.
    PRESERVED_COUNT = 6,
    REGISTERS_PRESERVED = 1 << REGISTER_BX | 1 << REGISTER_BP | 15 << REGISTER_R12,
};

// Where a preserved register comes among the six.
static inline unsigned machine_preserved_index(unsigned number)
{
    return (unsigned)__builtin_popcount(REGISTERS_PRESERVED & ((1U << number) - 1));
}

struct machine_registers {
    uint64_t values[REGISTER_COUNT];
    uint32_t known; // a bit for each
};

struct machine_stack {
    const unsigned char *data;
    uint64_t address, size;
    // So many bytes at its top are known to be as in the stack last walked for the same path.
    uint64_t unchanged;
    // The alternate stack of a signal handler, whose callers are on the one above.
    const unsigned char *alternate_data;
    uint64_t alternate_address, alternate_size;
};

static inline bool machine_stack_read(const struct machine_stack *stack, uint64_t address,
                                      uint64_t *value)
{
    uint64_t offset = address - stack->address;
    if (__builtin_expect(offset < stack->size && stack->size - offset >= sizeof *value, 1)) {
        memcpy(value, stack->data + offset, sizeof *value);
        return true;
    }
    offset = address - stack->alternate_address;
    if (offset >= stack->alternate_size || stack->alternate_size - offset < sizeof *value)
        return false;
    memcpy(value, stack->alternate_data + offset, sizeof *value);
    return true;
}
