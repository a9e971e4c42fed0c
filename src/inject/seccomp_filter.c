#include "inject/seccomp_filter.h"

#include <stdint.h>
#include <string.h>

static bool holds(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

// These are the instructions that libseccomp and systemd generate.
bool seccomp_filter_is_fatal(const struct sock_filter *program, size_t size,
                             const struct seccomp_data *call)
{
    uint32_t value = 0;
    for (size_t at = 0; at < size; at++) {
        const struct sock_filter *step = &program[at];
        uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
        if (step->code == (BPF_LD | BPF_W | BPF_ABS) && step->k <= sizeof *call - sizeof value)
            memcpy(&value, (const char *)call + step->k, sizeof value);
        else if (step->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step->k;
        else if (step->code == (BPF_JMP | BPF_JA))
            at += step->k;
        else if (BPF_CLASS(step->code) == BPF_JMP && BPF_SRC(step->code) == BPF_K)
            at += holds(step, value) ? step->jt : step->jf;
        else
            return step->code != (BPF_RET | BPF_K) || action == SECCOMP_RET_KILL_PROCESS ||
                   action == SECCOMP_RET_KILL_THREAD || action == SECCOMP_RET_TRAP;
    }
    return true;
}
