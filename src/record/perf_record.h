// The records that the kernel writes for our events, as we ask for them.
#pragma once

#include <linux/perf_event.h>

#include "unwind/machine_x86_64.h"

#define PERF_RECORD_SAMPLE_FIELDS                                                                  \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD |   \
     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

// ax to flags, and r8 to r15.
#define PERF_RECORD_REGISTER_MASK UINT64_C(0xff03ff)
enum {
    PERF_RECORD_REGISTERS = 18
};

// Followed by the chain; the registers' ABI and, unless that is none, the registers; the size of
// the stack's room and, unless that is 0, the room and how much of it is real.
struct perf_sample_head {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time, id, period, chain_count;
};

// Ends every other record.
struct perf_trailer {
    uint32_t pid, tid;
    uint64_t time, id;
};

struct perf_mmap {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, size, file_offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
};

struct perf_comm {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

// A fork or an exit.
struct perf_task {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct perf_lost {
    struct perf_event_header header;
    uint64_t id, count;
};

struct perf_sample {
    const uint64_t *kernel_chain, *user_chain;
    size_t kernel_count, user_count;
    bool has_registers;
    struct machine_registers registers;
    uint64_t flags;
    struct machine_stack stack;
};

// Takes a sample as the queue holds it: its stack's room cut to the real bytes, which end it.
void perf_sample_parse(const struct perf_sample_head *head, size_t size,
                       struct perf_sample *sample);
