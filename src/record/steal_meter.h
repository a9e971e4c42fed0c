// How much time a hypervisor has taken from each CPU, by /proc/stat. All zero is a new meter.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"

struct cpu_steal {
    int64_t busy, stolen;              // in /proc's ticks, at the last reading
    double lately_busy, lately_stolen; // what the last few readings added
};

struct steal_meter {
    VECTOR(struct cpu_steal) cpus;
    int64_t read_at_ns;
    int64_t stolen_ns; // from all CPUs, since the first reading
    struct buffer text;
};

void steal_meter_read(struct steal_meter *meter, int64_t now_ns);
// A reading costs 0.1 ms, and more on a larger machine, so few are due unless one is wanted.
bool steal_meter_is_due(const struct steal_meter *meter, int64_t now_ns, bool is_wanted);
// Takes `text` for /proc/stat.
void steal_meter_update(struct steal_meter *meter, const char *text, int64_t now_ns);

// Of the time for which the CPU has lately had work, from 0 to 1.
double steal_meter_share(const struct steal_meter *meter, uint32_t cpu);
void steal_meter_destroy(struct steal_meter *meter);
