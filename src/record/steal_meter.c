#include "record/steal_meter.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

enum {
    // /proc counts in hundredths of a second, so a share takes some tens of them.
    MEMORY_NS = 200 * NS_PER_MS,
    PAUSE_FOR_EACH_CPU_NS = 2 * NS_PER_MS,
    MOST_CPUS = 1 << 16
};

// cpuN USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL ...
static struct cpu_steal parse_times(char *next)
{
    enum {
        IDLE = 3,
        IOWAIT,
        STEAL = 7
    };
    struct cpu_steal times = {0};
    for (int field = 0; field <= STEAL && *next == ' '; field++) {
        int64_t ticks = strtoll(next, &next, 10);
        if (field == STEAL)
            times.stolen = ticks;
        else if (field != IDLE && field != IOWAIT)
            times.busy += ticks;
    }
    return times;
}

void steal_meter_update(struct steal_meter *meter, const char *text, int64_t now_ns)
{
    double remembered = exp((double)(meter->read_at_ns - now_ns) / MEMORY_NS);
    meter->read_at_ns = now_ns;
    while ((text = strstr(text, "\ncpu"))) {
        text += strlen("\ncpu");
        char *times;
        size_t number = strtoul(text, &times, 10);
        if (!isdigit((unsigned char)*text) || number >= MOST_CPUS)
            continue;
        while (meter->cpus.count <= number)
            VECTOR_PUSH(&meter->cpus, {.busy = -1});
        struct cpu_steal *cpu = &meter->cpus.items[number], now = parse_times(times);
        if (cpu->busy >= 0) {
            // A counter can fall when the machine has moved to another host.
            int64_t stolen = MAX(now.stolen - cpu->stolen, 0);
            now.lately_stolen = cpu->lately_stolen * remembered + (double)stolen;
            now.lately_busy = cpu->lately_busy * remembered + (double)MAX(now.busy - cpu->busy, 0);
            meter->stolen_ns += stolen * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
        }
        *cpu = now;
    }
}

void steal_meter_read(struct steal_meter *meter, int64_t now_ns)
{
    bool is_read = file_try_read("/proc/stat", &meter->text);
    steal_meter_update(meter, is_read ? buffer_text(&meter->text) : "", now_ns);
}

bool steal_meter_is_due(const struct steal_meter *meter, int64_t now_ns, bool is_wanted)
{
    int64_t age_ns = now_ns - meter->read_at_ns;
    return age_ns >= (int64_t)meter->cpus.count * PAUSE_FOR_EACH_CPU_NS &&
           (is_wanted || age_ns >= MEMORY_NS);
}

double steal_meter_share(const struct steal_meter *meter, uint32_t cpu)
{
    const struct cpu_steal *times = cpu < meter->cpus.count ? &meter->cpus.items[cpu] : NULL;
    return times && times->lately_stolen > 0
               ? times->lately_stolen / (times->lately_stolen + times->lately_busy)
               : 0;
}

void steal_meter_destroy(struct steal_meter *meter)
{
    VECTOR_FREE(&meter->cpus);
    buffer_destroy(&meter->text);
}
