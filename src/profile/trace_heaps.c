// A trace's heaps at one dump, as a profile.
#include "base/text.h"
#include "profile/noise.h"
#include "profile/trace_making.h"

// For another tool's dumps, which `interval_by_heap` lists.
static void describe_heaps(struct making *making, int64_t time)
{
    const struct trace *trace = making->trace;
    struct profile *profile = making->profile;
    bool has_totals = false, has_peaks = false, has_java = false;
    int64_t start_time = time;
    uint64_t interval = 0;
    VECTOR_EACH (dump, &trace->dumps) {
        if (dump->time > time || !trace_is_chosen(trace, making->choice, dump->process, dump->heap))
            continue;
        *(dump->is_at_max ? &has_peaks : &has_totals) = true;
        has_java |= text_equal(trace_text(trace, dump->heap), TRACE_JAVA_HEAP);
        start_time = MIN(start_time, dump->start_time);
        interval = MAX(interval, dump->interval);
    }
    static const char *const types[] = {"alloc_objects", "alloc_space",  "inuse_objects",
                                        "inuse_space",   "peak_objects", "peak_space"};
    for (size_t i = has_totals ? 0 : 4; i < (has_peaks ? 6 : 4); i++)
        profile_add_sample_type(profile, types[i], i % 2 ? "bytes" : "count");
    profile->default_sample_type =
        profile_intern(profile, has_peaks ? "peak_space" : "inuse_space");
    making_set_period(profile, "space", "bytes", interval);
    making_set_span(making, start_time, time);
    if (interval != 1)
        profile_add_comment(profile, "Bytes are estimates, but objects are counts of samples.");
    if (has_java)
        profile_add_comment(profile, TRACE_JAVA_HEAP " reports no frees, so none of it is in use.");
}

static void add_heap_rows(struct making *making, int64_t time)
{
    const struct trace *trace = making->trace;
    uint32_t allocated = making_table_column(making, "alloc_space"),
             allocations = making_table_column(making, "alloc_objects"),
             in_use = making_table_column(making, "inuse_space"),
             blocks = making_table_column(making, "inuse_objects"),
             peak = making_table_column(making, "peak_space"),
             peak_blocks = making_table_column(making, "peak_objects");
    VECTOR_EACH (change, &trace->allocations) {
        const struct trace_dump *dump = &trace->dumps.items[change->dump];
        if (dump->time > time || dump->is_at_max ||
            !trace_is_chosen(trace, making->choice, dump->process, dump->heap))
            continue;
        int64_t *values = making_row(
            making, (struct row_key){dump->process, change->callsite, .heap = dump->heap}, NULL, 0);
        add_to(values, allocated, MAX(change->size, 0));
        add_to(values, allocations, MAX(change->count, 0));
        if (!text_equal(trace_text(trace, dump->heap), TRACE_JAVA_HEAP)) {
            add_to(values, in_use, change->size);
            add_to(values, blocks, change->count);
        }
    }
    VECTOR_EACH (whole, &trace->peaks) {
        const struct trace_dump *dump = &trace->dumps.items[whole->dump];
        if (map_get(&making->interval_by_heap, map_key_of_pair(dump->process, dump->heap)) !=
            whole->dump)
            continue;
        int64_t *values = making_row(
            making, (struct row_key){dump->process, whole->callsite, .heap = dump->heap}, NULL, 0);
        add_to(values, peak, whole->size);
        add_to(values, peak_blocks, whole->count);
    }
}

struct error *making_of_heaps(struct making *making, const struct trace_times *times)
{
    const struct trace *trace = making->trace;
    TRY(trace_check_dump(making->choice, times->list.count));
    size_t number = making->choice->dump ? (size_t)making->choice->dump : times->list.count;
    int64_t time = times->list.items[number - 1];
    making_start(making, trace_window_ending_at(trace, time));
    if (!making->window)
        describe_heaps(making, time);
    VECTOR_EACH (dump, &trace->dumps) {
        making->names_heaps |= dump->heap != trace->dumps.items[0].heap;
        if (dump->time <= time && trace_is_chosen(trace, making->choice, dump->process, dump->heap))
            map_put(&making->interval_by_heap, map_key_of_pair(dump->process, dump->heap),
                    (uint32_t)(dump - trace->dumps.items));
    }
    add_heap_rows(making, time);
    making_add_extras(making, making->window);
    if (text_equal(profile_text(making->profile, making->profile->period_type.type), "space"))
        profile_add_comment(making->profile, NOISE_NO_SIZES);
    if (times->list.count > 1) {
        AUTO_FREE char *which = string_format("Dump %zu of %zu", number, times->list.count);
        profile_add_comment(making->profile, which);
        making_leave_out(making, "all dumps but number %zu of %zu (--dump picks one)", number,
                         times->list.count);
    }
    if (trace->samples.count) {
        profile_add_comment(making->profile,
                            "The trace has CPU samples too: -sample_index=samples");
        making_leave_out(making, "its CPU samples (-sample_index=samples picks them)");
    }
    return NULL;
}
