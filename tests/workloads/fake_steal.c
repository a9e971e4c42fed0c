// Preloaded into trueprof and its target, it plays a hypervisor that steals 30% of the time once a
// process has run for 600 ms: CPU clocks slow down, /proc/stat says why, and perf's clock runs on.
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    STOLEN_PERCENT = 30,
    QUIET_NS = 600000000,
    SECOND_NS = 1000000000
};

static long charge(long ns)
{
    return ns < QUIET_NS ? ns : ns - (ns - QUIET_NS) * STOLEN_PERCENT / 100;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    // Another process's clock has a negative number.
    if (result == 0 && (clock_id < 0 || clock_id == CLOCK_THREAD_CPUTIME_ID)) {
        long ns = charge(tp->tv_sec * SECOND_NS + tp->tv_nsec);
        *tp = (struct timespec){ns / SECOND_NS, ns % SECOND_NS};
    }
    return result;
}

pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
    pid_t result = (pid_t)syscall(SYS_wait4, pid, stat_loc, options, usage);
    if (result > 0 && usage) {
        long us =
            charge(usage->ru_utime.tv_sec * SECOND_NS + usage->ru_utime.tv_usec * 1000) / 1000;
        usage->ru_utime = (struct timeval){us / 1000000, us % 1000000};
    }
    return result;
}

static int open_statistics(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    long ticks = now.tv_sec * 100 + now.tv_nsec / (SECOND_NS / 100),
         stolen = ticks * STOLEN_PERCENT / 100;
    int fd = memfd_create("stat", MFD_CLOEXEC);
    dprintf(fd, "cpu  0 0 0 0 0 0 0 0 0 0\n");
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        dprintf(fd, "cpu%ld %ld 0 0 0 0 0 0 %ld 0 0\n", cpu, ticks - stolen, stolen);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

int open64(const char *file, int oflag, ...)
{
    va_list list;
    va_start(list, oflag);
    int mode = va_arg(list, int);
    va_end(list);
    return strcmp(file, "/proc/stat") == 0 ? open_statistics()
                                           : (int)syscall(SYS_open, file, oflag, mode);
}
