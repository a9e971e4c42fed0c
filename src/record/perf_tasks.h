// Follows processes, threads and mappings through the kernel's records.
#pragma once

#include "record/perf_record.h"
#include "record/recording.h"

struct perf_thread {
    struct process *process;
    char name[16];
};

// Zero it and set `recording`.
struct perf_tasks {
    struct recording *recording;
    struct map process_by_pid; // an index into the recording's processes
    struct map thread_by_tid, thread_count_by_pid;
    VECTOR(struct perf_thread) threads;
    VECTOR(uint32_t) unused_threads;
};

// A thread of which there has been no record is looked up in /proc.
struct perf_thread *perf_tasks_thread(struct perf_tasks *tasks, pid_t pid, pid_t tid);

// Applies a mapping, name, fork or exit record, and ignores others.
void perf_tasks_apply(struct perf_tasks *tasks, const struct perf_event_header *record);
// Opens a mapping's file ahead of the record's turn, before the program can delete it.
void perf_tasks_preview(struct perf_tasks *tasks, const struct perf_event_header *record);
// Lost records may have been mappings, so from now on /proc is consulted too.
void perf_tasks_note_loss(struct perf_tasks *tasks);
void perf_tasks_destroy(struct perf_tasks *tasks);
