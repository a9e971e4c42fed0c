// The CPU time that the kernel has charged, in nanoseconds.
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

int64_t cpu_time_of(const struct timeval *time);
int64_t cpu_time_used(const struct rusage *usage); // in user mode and in the kernel
// 0 if the process is gone. For each of its threads that is running, it is up to a tick behind.
int64_t cpu_time_of_process(pid_t pid);
int64_t cpu_time_tick(void);
