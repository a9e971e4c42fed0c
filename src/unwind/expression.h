// The unwinder's slow path: DWARF expressions.
#pragma once

#include <elfutils/libdw.h>

#include "unwind/machine_x86_64.h"

// Where the caller's value of a register is. With no operations it is unchanged or undefined.
struct register_rule {
    Dwarf_Op storage[3];
    Dwarf_Op *operations; // may point into `storage`, so do not copy a rule
    size_t count;
    bool is_undefined;
};

bool register_rule_get(Dwarf_Frame *frame, unsigned number, struct register_rule *rule);

// Replaces a frame's registers by its caller's. `*is_signal` says that the caller was
// interrupted, so that its address is an instruction's own and not a return address.
bool expression_step(Dwarf_Frame *frame, const struct machine_stack *stack,
                     struct machine_registers *registers, bool *is_signal);
