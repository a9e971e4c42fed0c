#include "record/cpu_time.h"

#include "base/clock.h"

int64_t cpu_time_of(const struct timeval *time)
{
    return time->tv_sec * NS_PER_SECOND + time->tv_usec * NS_PER_US;
}

int64_t cpu_time_used(const struct rusage *usage)
{
    return cpu_time_of(&usage->ru_utime) + cpu_time_of(&usage->ru_stime);
}

int64_t cpu_time_of_process(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

int64_t cpu_time_tick(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec;
}
