// What the kernel puts on a stack for a signal handler, and takes back at rt_sigreturn.
#pragma once

#include <stdint.h>
#include <sys/user.h>

#include "base/buffer.h"

struct signal_frame {
    uint64_t return_address;
    const struct user_regs_struct *registers;
    uint64_t signal_mask;
    const struct buffer *vector_state; // as NT_X86_XSTATE has it
};

// Returns the address, below `top`, at which `bytes` belong. It is the sp of a function just
// called.
uint64_t signal_frame_build(const struct signal_frame *frame, uint64_t top, struct buffer *bytes);
