#include "inject/signal_frame_x86_64.h"

#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

// Offsets in the area that xsave writes.
enum {
    SOFTWARE_BYTES = 464,
    FEATURES_IN_USE = 512,
    SMALLEST_AREA = 576
};

// ptrace gives room for every feature, and rt_sigreturn refuses more than this thread may use.
static size_t size_in_use(uint64_t features)
{
    enum {
        XSAVE_LEAF = 13
    };
    // Each cpuid is a trip to the hypervisor, while the thread waits.
    static uint64_t known_features;
    static size_t known_size = SMALLEST_AREA;
    for (unsigned feature = 2; features != known_features && feature < 64; feature++) {
        unsigned size = 0, offset = 0, unused;
        if (feature == 2)
            known_size = SMALLEST_AREA;
        if (features >> feature & 1)
            __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused);
        known_size = MAX(known_size, (size_t)offset + size);
    }
    known_features = features;
    return known_size;
}

static void append_vector_state(const struct buffer *state, struct buffer *bytes)
{
    uint64_t features;
    memcpy(&features, state->data + FEATURES_IN_USE, sizeof features);
    uint32_t size = (uint32_t)MIN(size_in_use(features), state->size), end_mark = FP_XSTATE_MAGIC2;
    struct _fpx_sw_bytes description = {
        FP_XSTATE_MAGIC1, size + (uint32_t)sizeof end_mark, features | 3, size, {0}};
    size_t start = bytes->size;
    buffer_append(bytes, state->data, size);
    memcpy(bytes->data + start + SOFTWARE_BYTES, &description, sizeof description);
    buffer_append(bytes, &end_mark, sizeof end_mark);
}

uint64_t signal_frame_build(const struct signal_frame *frame, uint64_t top, struct buffer *bytes)
{
    enum {
        CONTEXT_ROOM = 512, // the kernel reads only the start of glibc's ucontext_t
        HAS_XSTATE_AND_SS = 7,
        NO_SUCH_FLAG = 1 << 20
    };
    buffer_append(bytes, &frame->return_address, sizeof frame->return_address);
    buffer_repeat(bytes, 0, CONTEXT_ROOM);
    append_vector_state(frame->vector_state, bytes);
    uint64_t vectors = (top - (bytes->size - CONTEXT_ROOM)) & ~UINT64_C(63);

    const struct user_regs_struct *from = frame->registers;
    const uint64_t registers[] = {from->r8,
                                  from->r9,
                                  from->r10,
                                  from->r11,
                                  from->r12,
                                  from->r13,
                                  from->r14,
                                  from->r15,
                                  from->rdi,
                                  from->rsi,
                                  from->rbp,
                                  from->rbx,
                                  from->rdx,
                                  from->rax,
                                  from->rcx,
                                  from->rsp,
                                  from->rip,
                                  from->eflags,
                                  from->cs | from->ss << 48};
    // An alternate stack that the kernel refuses leaves the thread's as it is.
    ucontext_t context = {.uc_flags = HAS_XSTATE_AND_SS,
                          .uc_stack.ss_flags = NO_SUCH_FLAG,
                          .uc_mcontext.fpregs = (void *)vectors};
    memcpy(context.uc_mcontext.gregs, registers, sizeof registers);
    memcpy(&context.uc_sigmask, &frame->signal_mask, sizeof frame->signal_mask);
    memcpy(bytes->data + sizeof frame->return_address, &context, CONTEXT_ROOM);
    return vectors - CONTEXT_ROOM - sizeof frame->return_address;
}
