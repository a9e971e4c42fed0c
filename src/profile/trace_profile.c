#include "profile/trace_profile.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/text.h"
#include "profile/main_binary.h"
#include "profile/noise.h"
#include "profile/trace_making.h"

static bool is_chosen_process(const struct trace_choice *choice, uint64_t pid, const char *name)
{
    char *end;
    return !choice->process || (strtoull(choice->process, &end, 10) == pid && !*end) ||
           text_equal(choice->process, name) || text_equal(choice->process, path_base(name));
}

static const char *heap_name(const struct trace *trace, string_id heap)
{
    return text_equal(trace_text(trace, heap), TRACE_MALLOC_HEAP) ? "malloc"
                                                                  : trace_text(trace, heap);
}

bool trace_is_chosen(const struct trace *trace, const struct trace_choice *choice,
                     uint32_t process_index, string_id heap)
{
    const struct trace_process *process = &trace->processes.items[process_index];
    return is_chosen_process(choice, process->pid, trace_text(trace, process->name)) &&
           (!choice->heap || text_equal(choice->heap, trace_text(trace, heap)) ||
            text_equal(choice->heap, heap_name(trace, heap)));
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static bool wants_samples(const struct trace *trace, const char *type)
{
    VECTOR_EACH (session, &trace->sessions)
        if (type && (text_equal(type, "samples") || text_equal(type, "cpu") ||
                     text_equal(type, trace_text(trace, session->timebase))))
            return true;
    return false;
}

void trace_find_dumps(const struct trace *trace, const struct trace_choice *choice,
                      struct trace_times *times)
{
    if (wants_samples(trace, choice->sample_type))
        return;
    VECTOR_EACH (dump, &trace->dumps)
        if (trace_is_chosen(trace, choice, dump->process, dump->heap))
            VECTOR_PUSH(&times->list, dump->time);
    VECTOR_SORT(&times->list, compare_times);
    size_t count = 0;
    VECTOR_EACH (time, &times->list)
        if (!count || *time != times->list.items[count - 1])
            times->list.items[count++] = *time;
    times->list.count = count;
}

void trace_times_destroy(struct trace_times *times)
{
    VECTOR_FREE(&times->list);
}

void making_leave_out(const struct making *making, const char *format, ...)
{
    struct buffer *out = making->choice->left_out;
    if (!out)
        return;
    buffer_puts(out, out->size ? "; " : "");
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(out, format, arguments);
    va_end(arguments);
}

int64_t *making_row(struct making *making, struct row_key key, const struct trace_sample *timed,
                    int64_t start_time)
{
    struct profile *profile = making->profile;
    const struct trace *trace = making->trace;
    uint32_t index = interner_add(&making->rows, &key, sizeof key);
    if (index < profile->samples.count)
        return profile_values(profile, &profile->samples.items[index]);
    struct sample *sample = trace_stacks_add_sample(&making->stacks, key.callsite,
                                                    key.was_lost     ? "[lost]"
                                                    : making->window ? NULL
                                                                     : "[no stack]");
    const struct trace_process *process = &trace->processes.items[key.process];
    if (process->pid) {
        profile_add_number_label(profile, "pid", process->pid, "");
        profile_add_text_label(profile, "process", trace_text(trace, process->name));
    }
    profile_add_text_label(profile, "heap", making->names_heaps ? heap_name(trace, key.heap) : "");
    profile_add_text_label(profile, "thread", trace_text(trace, key.thread));
    uint32_t dump = map_get(&making->interval_by_heap, map_key_of_pair(key.process, key.heap));
    int64_t interval = dump == MAP_NONE ? 0 : (int64_t)trace->dumps.items[dump].interval;
    if (interval && profile->period && interval != profile->period)
        profile_add_number_label(profile, NOISE_INTERVAL_LABEL, interval, "bytes");
    if (timed) {
        profile_add_number_label(profile, TRACE_TIME_LABEL, value_subtract(timed->time, start_time),
                                 "nanoseconds");
        profile_add_number_label(profile, TRACE_TID_LABEL, trace->threads.items[timed->thread].tid,
                                 "");
    }
    return profile_values(profile, sample);
}

uint32_t making_table_column(const struct making *making, const char *type)
{
    uint32_t column = profile_find_sample_type(making->profile, type);
    return column != PROFILE_NONE && making->window && making->window->is_noted.items[column]
               ? PROFILE_NONE
               : column;
}

void making_add_extras(struct making *making, const struct trace_window *window)
{
    const struct trace *trace = making->trace;
    VECTOR_EACH (extra, &trace->extras)
        if (&trace->windows.items[extra->window] == window &&
            extra->column < making->profile->sample_types.count &&
            trace_is_chosen(trace, making->choice, extra->process, extra->heap))
            add_to(
                making_row(making,
                           (struct row_key){extra->process, extra->callsite, .heap = extra->heap},
                           NULL, 0),
                extra->column, extra->value);
}

void making_start(struct making *making, const struct trace_window *window)
{
    making->window = window;
    making->profile = window ? profile_copy(window->header) : profile_create();
    making->profile->comments.count = 0;
    trace_stacks_start(&making->stacks, making->trace, making->profile);
}

void making_set_span(struct making *making, int64_t start_time, int64_t end_time)
{
    int64_t offset = making->trace->realtime_offset;
    making->profile->time_ns = offset ? value_add(start_time, offset) : 0;
    making->profile->duration_ns = value_subtract(end_time, start_time);
}

void making_set_period(struct profile *profile, const char *type, const char *unit, uint64_t period)
{
    profile->period_type =
        (struct value_type){profile_intern(profile, type), profile_intern(profile, unit)};
    profile->period = (int64_t)period;
}

const struct trace_window *trace_window_ending_at(const struct trace *trace, int64_t time)
{
    VECTOR_EACH (window, &trace->windows)
        if (!window->is_of_cpu && window->time == time)
            return window;
    return NULL;
}

struct error *trace_check_dump(const struct trace_choice *choice, size_t count)
{
    return choice->dump < 0 || (uint64_t)choice->dump > count
               ? error_create("it has %zu dump%s, and no dump %" PRId64, count,
                              count == 1 ? "" : "s", choice->dump)
               : NULL;
}

static void add_comments(const struct trace_window *window, const struct trace_choice *choice,
                         bool only_health, struct profile *profile)
{
    VECTOR_EACH (comment, &window->header->comments) {
        const char *text = profile_text(window->header, *comment);
        struct health health;
        if (health_parse(text, &health) ? is_chosen_process(choice, health.pid, health.process)
                                        : !only_health)
            profile_add_comment(profile, text);
    }
}

void trace_add_health(const struct trace *trace, const struct trace_choice *choice,
                      struct profile *profile)
{
    // A heap dump's records include those of the dumps before it; a CPU window's do not.
    AUTO(trace_times_destroy) struct trace_times times = {0};
    trace_find_dumps(trace, choice, &times);
    size_t number =
        choice->dump > 0 ? MIN((size_t)choice->dump, times.list.count) : times.list.count;
    const struct trace_window *of_heap =
        number ? trace_window_ending_at(trace, times.list.items[number - 1]) : NULL;
    if (of_heap)
        add_comments(of_heap, choice, false, profile);
    int64_t cpu_windows = 0;
    VECTOR_EACH (window, &trace->windows)
        if (window->is_of_cpu && (++cpu_windows == choice->dump || !choice->dump))
            add_comments(window, choice, !choice->dump && cpu_windows > 1, profile);
    VECTOR_EACH (process, &trace->processes) {
        struct health health = process->health;
        const char *name = trace_text(trace, process->name);
        if (of_heap || cpu_windows || !process->is_profiled ||
            !is_chosen_process(choice, process->pid, name))
            continue;
        health.pid = process->pid;
        strncpy(health.process, name, HEALTH_TEXT_SIZE - 1);
        health_add_to_profile(&health, profile);
    }
    const struct health *damage = &trace->damage;
    if (damage->cut_short || damage->missing_chunks || damage->unreadable_samples ||
        damage->unread_packets)
        health_add_to_profile(damage, profile);
}

static struct error *refuse_choice(const struct trace *trace, const struct trace_choice *choice)
{
    enum {
        MOST_NAMED = 8
    };
    AUTO(interner_destroy) struct interner names = {0};
    VECTOR_EACH (dump, &trace->dumps)
        if (choice->heap)
            interner_add_string(&names, trace_text(trace, dump->heap));
    VECTOR_EACH (process, &trace->processes) {
        AUTO_FREE char *name =
            string_format("%" PRIu32 " (%s)", process->pid, trace_text(trace, process->name));
        if (choice->process && process->is_profiled)
            interner_add_string(&names, name);
    }
    AUTO(buffer_destroy) struct buffer list = {0};
    for (uint32_t i = 0; i < MIN(interner_count(&names), MOST_NAMED); i++)
        buffer_printf(&list, "%s%s", i ? ", " : "; it has ", (const char *)interner_get(&names, i));
    return error_create("the trace has no such %s%s%s", choice->heap ? "heap" : "process",
                        buffer_text(&list), interner_count(&names) > MOST_NAMED ? " and more" : "");
}

struct error *trace_make_profile(const struct trace *trace, const struct trace_choice *choice,
                                 struct profile **profile)
{
    AUTO(trace_times_destroy) struct trace_times times = {0};
    trace_find_dumps(trace, choice, &times);
    bool has_process = !choice->process;
    VECTOR_EACH (process, &trace->processes)
        has_process |= process->is_profiled &&
                       is_chosen_process(choice, process->pid, trace_text(trace, process->name));
    if (!has_process || (choice->heap && !times.list.count))
        return refuse_choice(trace, choice);

    struct making making = {.trace = trace, .choice = choice};
    struct error *err =
        times.list.count ? making_of_heaps(&making, &times) : making_of_samples(&making);
    if (!err) {
        main_binary_put_first(making.profile);
        trace_add_health(trace, choice, making.profile);
    }
    if (trace->other_packets)
        making_leave_out(&making, "%zu packets of other kinds", trace->other_packets);
    trace_stacks_destroy(&making.stacks);
    interner_destroy(&making.rows);
    map_destroy(&making.interval_by_heap);
    *profile = making.profile;
    return err;
}
