// The signal that the CPU timers raise, and its handler, which takes a sample.
//
// It is the one that glibc reserves for pthread_cancel. glibc lets no program block, ignore,
// handle or wait for that signal, and leaves it out of sigfillset. So a program keeps SIGPROF
// and every real-time signal, sees only its own masks, and cannot stop the sampling by accident.
#pragma once

#include <stdbool.h>

enum {
    TIMER_SIGNAL = 32
};

// Installs the handler, in front of glibc's if that is there. It may be called again.
bool timer_signal_install(void);

// For attaching: starts a timer for each thread that there is, and stops every timer.
void timer_signal_start_all(void);
void timer_signal_stop_all(void);

// Both are for the calling thread. Starting again, as a forked child must, is allowed.
void timer_signal_start_thread(void);
void timer_signal_stop_thread(void);
