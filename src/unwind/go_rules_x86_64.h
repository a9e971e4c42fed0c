// Unwinding Go's code, which has no .eh_frame.
#pragma once

#include "unwind/rules.h"

// False if `address` is not in a Go function.
bool go_rule_find(struct image *image, uint64_t address, bool is_return, struct unwind_rule *rule);
