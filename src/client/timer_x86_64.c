#include "client/timer_x86_64.h"

// Unwinders know a signal frame by exactly these bytes when they find no unwind information for
// the address before them, which the nop sees to. pthread_cancel unwinds through it.
__asm__(".text\n"
        "nop\n"
        ".type timer_restore, @function\n"
        "timer_restore:\n"
        "    movq $15, %rax\n" // rt_sigreturn
        "    syscall\n"
        ".size timer_restore, . - timer_restore");
void timer_restore(void) __attribute__((visibility("hidden")));

struct kernel_action timer_make_action(signal_handler *handler, unsigned long flags, uint64_t mask)
{
    enum {
        HAS_RESTORER = 0x04000000
    };
    return (struct kernel_action){handler, flags | HAS_RESTORER, timer_restore, mask};
}

void timer_copy_registers(const ucontext_t *context, struct ring_cpu_sample *record)
{
    static const int order[RING_CPU_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < RING_CPU_REGISTERS; i++)
        record->registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    record->flags = (uint64_t)context->uc_mcontext.gregs[REG_EFL];
}
