// Takes stolen time off the samples of perf's clock.
//
// That clock runs on while a hypervisor has the CPU, and the time that the kernel charges does not.
// A pause adds at most one sample however long it is, so the amount stolen does not tell how many
// were added. Instead samples wait here, some tens of milliseconds, until they can be set against
// their process's charged time. A surplus comes off those taken on CPUs that were stolen from;
// where none was, no weight changes.
#pragma once

#include "record/cpu_tally.h"
#include "record/steal_meter.h"

struct steal_account {
    struct process *process;
    int64_t charged_ns; // by the last reading that has been settled
    int64_t reading_ns; // the one that has not, or 0
    int64_t surplus_ns; // of its samples over `charged_ns`
    bool is_active;

    // Of the samples that are being settled.
    uint64_t cpus;       // a bit for each, modulo 64
    double suspect_ns;   // how much of their weight could be stolen time
    double stolen_share; // and how much of that is
};

struct held_sample {
    struct timed_sample sample;
    uint32_t account, cpu;
};

// Zero it and set the first four fields.
struct steal_ledger {
    int64_t (*read_charged_ns)(pid_t pid); // as cpu_time_of_process
    int64_t tick_ns, period_ns;
    bool weighs_time; // and not cycles, which stop with the CPU and are left as they are

    struct steal_meter meter;
    int64_t charged_ns; // by all readings, which miss the end of each process
    int64_t read_at_ns;
    bool has_surplus; // the last settlement found one, and so wants the meter up to date
    struct map account_by_process;
    VECTOR(struct steal_account) accounts;
    VECTOR(uint32_t) active; // the accounts to read and settle
    VECTOR(struct held_sample) held;
};

// Samples come in order of time.
void steal_ledger_hold(struct steal_ledger *ledger, struct process *process,
                       struct timed_sample sample, uint32_t cpu);
// For a process that ran before it was recorded.
void steal_ledger_open(struct steal_ledger *ledger, struct process *process, int64_t charged_ns);
// Has the next reading take in a process, whether or not it has samples.
void steal_ledger_watch(struct steal_ledger *ledger, struct process *process);
// Reads the time charged to each process that has lately had samples.
void steal_ledger_read(struct steal_ledger *ledger, int64_t now_ns);

// Hands on the samples up to `until_ns`. All that are older than the last reading must have come.
void steal_ledger_settle(struct steal_ledger *ledger, int64_t until_ns,
                         void (*count)(const struct timed_sample *sample, void *context),
                         void *context);

// What is left of the time for which the processes held a CPU. It may err low, by no more than was
// stolen from the machine. `charged_ns` is what else they are known to have been charged in all.
int64_t steal_ledger_unstolen(const struct steal_ledger *ledger, int64_t running_ns,
                              int64_t charged_ns);
void steal_ledger_destroy(struct steal_ledger *ledger);
