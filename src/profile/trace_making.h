// What the parts that make a profile of a trace share.
#pragma once

#include "profile/trace_profile.h"
#include "profile/trace_stacks.h"

struct making {
    const struct trace *trace;
    const struct trace_choice *choice;
    struct profile *profile;
    const struct trace_window *window; // null in another tool's trace
    struct trace_stacks stacks;
    struct interner rows;
    struct map interval_by_heap; // and process
    bool names_heaps;
};

struct row_key {
    uint32_t process, callsite, ordinal;
    string_id heap, thread;
    uint32_t was_lost;
};

static inline void add_to(int64_t *values, uint32_t column, int64_t value)
{
    if (column != PROFILE_NONE)
        values[column] = value_add(values[column], value);
}

bool trace_is_chosen(const struct trace *trace, const struct trace_choice *choice,
                     uint32_t process_index, string_id heap);
PRINTF_LIKE(2) void making_leave_out(const struct making *making, const char *format, ...);
// `timed` is the one sample that the row stands for, if it keeps its time.
int64_t *making_row(struct making *making, struct row_key key, const struct trace_sample *timed,
                    int64_t start_time);
// PROFILE_NONE unless the profile has that column, and the trace's tables fill it.
uint32_t making_table_column(const struct making *making, const char *type);
void making_add_extras(struct making *making, const struct trace_window *window);
void making_start(struct making *making, const struct trace_window *window);
void making_set_span(struct making *making, int64_t start_time, int64_t end_time);
void making_set_period(struct profile *profile, const char *type, const char *unit,
                       uint64_t period);
const struct trace_window *trace_window_ending_at(const struct trace *trace, int64_t time);
struct error *trace_check_dump(const struct trace_choice *choice, size_t count);
struct error *making_of_heaps(struct making *making, const struct trace_times *times);
struct error *making_of_samples(struct making *making);
