// Preloaded into trueprof, it answers a request for precise cycles with the CPU clock.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...)
{
    va_list list;
    long words[5];
    va_start(list, number);
    for (int i = 0; i < 5; i++)
        words[i] = va_arg(list, long);
    va_end(list);

    struct perf_event_attr substitute;
    if (number == SYS_perf_event_open &&
        ((struct perf_event_attr *)words[0])->type == PERF_TYPE_HARDWARE) {
        substitute = *(struct perf_event_attr *)words[0];
        substitute.type = PERF_TYPE_SOFTWARE;
        substitute.config = PERF_COUNT_SW_CPU_CLOCK;
        substitute.precise_ip = 0;
        words[0] = (long)&substitute;
    }
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, words[0], words[1], words[2], words[3], words[4]);
}
