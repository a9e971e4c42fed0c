// Signal handling at the kernel's level, which glibc refuses for its own signals.
#pragma once

#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

#include "ring/records.h"

typedef void signal_handler(int number, siginfo_t *info, void *context);

// As rt_sigaction takes it.
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

struct kernel_action timer_make_action(signal_handler *handler, unsigned long flags, uint64_t mask);
void timer_copy_registers(const ucontext_t *context, struct ring_cpu_sample *record);
