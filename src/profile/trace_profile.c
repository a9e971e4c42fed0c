#include "profile/trace_profile.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/noise.h"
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

static bool is_chosen(const struct trace *trace, const struct trace_choice *choice,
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
        if (is_chosen(trace, choice, dump->process, dump->heap))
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

PRINTF_LIKE(2) static void leave_out(const struct making *making, const char *format, ...)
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

// `timed` is the one sample that the row stands for, if it keeps its time.
static int64_t *row_of(struct making *making, struct row_key key, const struct trace_sample *timed,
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

// PROFILE_NONE unless the profile has that column, and the trace's tables fill it.
static uint32_t table_column(const struct making *making, const char *type)
{
    uint32_t column = profile_find_sample_type(making->profile, type);
    return column != PROFILE_NONE && making->window && making->window->is_noted.items[column]
               ? PROFILE_NONE
               : column;
}

static void add_to(int64_t *values, uint32_t column, int64_t value)
{
    if (column != PROFILE_NONE)
        values[column] = value_add(values[column], value);
}

static void add_extras(struct making *making, const struct trace_window *window)
{
    const struct trace *trace = making->trace;
    VECTOR_EACH (extra, &trace->extras)
        if (&trace->windows.items[extra->window] == window &&
            extra->column < making->profile->sample_types.count &&
            is_chosen(trace, making->choice, extra->process, extra->heap))
            add_to(row_of(making,
                          (struct row_key){extra->process, extra->callsite, .heap = extra->heap},
                          NULL, 0),
                   extra->column, extra->value);
}

static void start(struct making *making, const struct trace_window *window)
{
    making->window = window;
    making->profile = window ? profile_copy(window->header) : profile_create();
    making->profile->comments.count = 0;
    trace_stacks_start(&making->stacks, making->trace, making->profile);
}

static void set_span(struct making *making, int64_t start_time, int64_t end_time)
{
    int64_t offset = making->trace->realtime_offset;
    making->profile->time_ns = offset ? value_add(start_time, offset) : 0;
    making->profile->duration_ns = value_subtract(end_time, start_time);
}

static void set_period(struct profile *profile, const char *type, const char *unit, uint64_t period)
{
    profile->period_type =
        (struct value_type){profile_intern(profile, type), profile_intern(profile, unit)};
    profile->period = (int64_t)period;
}

// For another tool's dumps, which `interval_by_heap` lists.
static void describe_heaps(struct making *making, int64_t time)
{
    const struct trace *trace = making->trace;
    struct profile *profile = making->profile;
    bool has_totals = false, has_peaks = false, has_java = false;
    int64_t start_time = time;
    uint64_t interval = 0;
    VECTOR_EACH (dump, &trace->dumps) {
        if (dump->time > time || !is_chosen(trace, making->choice, dump->process, dump->heap))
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
    set_period(profile, "space", "bytes", interval);
    set_span(making, start_time, time);
    if (interval != 1)
        profile_add_comment(profile, "Bytes are estimates, but objects are counts of samples.");
    if (has_java)
        profile_add_comment(profile, TRACE_JAVA_HEAP " reports no frees, so none of it is in use.");
}

static void add_heap_rows(struct making *making, int64_t time)
{
    const struct trace *trace = making->trace;
    uint32_t allocated = table_column(making, "alloc_space"),
             allocations = table_column(making, "alloc_objects"),
             in_use = table_column(making, "inuse_space"),
             blocks = table_column(making, "inuse_objects"),
             peak = table_column(making, "peak_space"),
             peak_blocks = table_column(making, "peak_objects");
    VECTOR_EACH (change, &trace->allocations) {
        const struct trace_dump *dump = &trace->dumps.items[change->dump];
        if (dump->time > time || dump->is_at_max ||
            !is_chosen(trace, making->choice, dump->process, dump->heap))
            continue;
        int64_t *values = row_of(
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
        int64_t *values = row_of(
            making, (struct row_key){dump->process, whole->callsite, .heap = dump->heap}, NULL, 0);
        add_to(values, peak, whole->size);
        add_to(values, peak_blocks, whole->count);
    }
}

static const struct trace_window *window_ending_at(const struct trace *trace, int64_t time)
{
    VECTOR_EACH (window, &trace->windows)
        if (!window->is_of_cpu && window->time == time)
            return window;
    return NULL;
}

static struct error *check_dump(const struct trace_choice *choice, size_t count)
{
    return choice->dump < 0 || (uint64_t)choice->dump > count
               ? error_create("it has %zu dump%s, and no dump %" PRId64, count,
                              count == 1 ? "" : "s", choice->dump)
               : NULL;
}

static struct error *make_of_heaps(struct making *making, const struct trace_times *times)
{
    const struct trace *trace = making->trace;
    TRY(check_dump(making->choice, times->list.count));
    size_t number = making->choice->dump ? (size_t)making->choice->dump : times->list.count;
    int64_t time = times->list.items[number - 1];
    start(making, window_ending_at(trace, time));
    if (!making->window)
        describe_heaps(making, time);
    VECTOR_EACH (dump, &trace->dumps) {
        making->names_heaps |= dump->heap != trace->dumps.items[0].heap;
        if (dump->time <= time && is_chosen(trace, making->choice, dump->process, dump->heap))
            map_put(&making->interval_by_heap, map_key_of_pair(dump->process, dump->heap),
                    (uint32_t)(dump - trace->dumps.items));
    }
    add_heap_rows(making, time);
    add_extras(making, making->window);
    if (text_equal(profile_text(making->profile, making->profile->period_type.type), "space"))
        profile_add_comment(making->profile, NOISE_NO_SIZES);
    if (times->list.count > 1) {
        AUTO_FREE char *which = string_format("Dump %zu of %zu", number, times->list.count);
        profile_add_comment(making->profile, which);
        leave_out(making, "all dumps but number %zu of %zu (--dump picks one)", number,
                  times->list.count);
    }
    if (trace->samples.count) {
        profile_add_comment(making->profile,
                            "The trace has CPU samples too: -sample_index=samples");
        leave_out(making, "its CPU samples (-sample_index=samples picks them)");
    }
    return NULL;
}

static const struct trace_session *choose_session(const struct trace *trace, const char *type)
{
    const struct trace_session *best = NULL;
    VECTOR_EACH (session, &trace->sessions) {
        if (type && text_equal(type, trace_text(trace, session->timebase)) && !session->is_cpu_time)
            return session;
        best = !best || (session->is_cpu_time && !best->is_cpu_time) ? session : best;
    }
    return best;
}

// 0 if the session does not say.
static uint64_t period_of(const struct trace_session *session)
{
    return session->is_cpu_time && session->frequency ? NS_PER_SECOND / session->frequency
                                                      : session->period;
}

static bool is_alike(const struct trace_session *a, const struct trace_session *b)
{
    return a->is_cpu_time ? b->is_cpu_time : a->timebase == b->timebase;
}

// Returns whether the second column is samples times their periods.
static bool describe_samples(struct making *making, const struct trace_session *chosen)
{
    const struct trace *trace = making->trace;
    struct profile *profile = making->profile;
    bool has_periods = true;
    VECTOR_EACH (session, &trace->sessions)
        has_periods &= !is_alike(session, chosen) || period_of(session);
    const char *type = chosen->is_cpu_time ? "cpu" : trace_text(trace, chosen->timebase),
               *unit = !has_periods          ? "samples"
                       : chosen->is_cpu_time ? "nanoseconds"
                                             : "count";
    profile_add_sample_type(profile, "samples", "count");
    if (has_periods || !chosen->is_cpu_time)
        profile_add_sample_type(profile, type, unit);
    if (has_periods)
        set_period(profile, type, unit, period_of(chosen));
    VECTOR_EACH (session, &trace->sessions) {
        if (is_alike(session, chosen))
            continue;
        const char *other = trace_text(trace, session->timebase);
        AUTO_FREE char *hint = string_format("The trace has samples of %s too: -sample_index=%s",
                                             other, session->is_cpu_time ? "samples" : other);
        profile_add_comment(profile, hint);
        leave_out(making, "its samples of %s", other);
    }
    return has_periods;
}

static struct error *make_of_samples(struct making *making)
{
    const struct trace *trace = making->trace;
    const struct trace_choice *choice = making->choice;
    const struct trace_window *first = NULL, *last = NULL;
    size_t window_count = 0;
    VECTOR_EACH (window, &trace->windows) {
        window_count += window->is_of_cpu;
        if (window->is_of_cpu && (!choice->dump || window_count == (size_t)choice->dump)) {
            first = first ? first : window;
            last = window;
        }
    }
    TRY(check_dump(choice, MAX(window_count, 1)));
    const struct trace_session *chosen = choose_session(trace, choice->sample_type);
    if (!first && !chosen)
        return error_create("the trace holds no heap dump and no stack samples%s",
                            trace->damage.cut_short ? " before the place where it is cut off" : "");
    start(making, first);
    bool has_periods = !first && describe_samples(making, chosen);
    size_t from = first ? first->first_sample : 0,
           to = last && last + 1 < trace->windows.items + trace->windows.count
                    ? last[1].first_sample
                    : SIZE_MAX;
    int64_t start_time = first ? first->start_time : 0, end_time = last ? last->time : 0;
    if (!first && trace->samples.count) {
        start_time = trace->samples.items[0].time;
        end_time = trace->samples.items[trace->samples.count - 1].time;
    }
    if (first)
        making->profile->duration_ns = value_subtract(end_time, start_time);
    else
        set_span(making, start_time, end_time);

    uint32_t counts = table_column(making, "samples"),
             weights =
                 making->profile->sample_types.count > 1 && (!first || !first->is_noted.items[1])
                     ? 1
                     : PROFILE_NONE;
    VECTOR_EACH (sample, &trace->samples) {
        const struct trace_thread *thread = &trace->threads.items[sample->thread];
        const struct trace_session *session = &trace->sessions.items[sample->session];
        if (sample->ordinal < from || sample->ordinal >= to || sample->is_out_of_scope ||
            !is_alike(session, chosen) || !is_chosen(trace, choice, thread->process, 0))
            continue;
        struct row_key key = {thread->process, sample->callsite,
                              choice->keeps_times ? sample->ordinal + 1 : 0, .thread = thread->name,
                              .was_lost = sample->was_lost};
        int64_t *values = row_of(making, key, choice->keeps_times ? sample : NULL, start_time);
        add_to(values, counts, 1);
        add_to(values, weights,
               (int64_t)(first         ? sample->count_since_last
                         : has_periods ? period_of(session)
                                       : 1));
    }
    for (const struct trace_window *window = first; window && window <= last; window++)
        if (window->is_of_cpu)
            add_extras(making, window);
    if (!choice->keeps_times)
        leave_out(making, "the samples' times and thread ids");
    if (trace->dumps.count)
        leave_out(making, "its heap dumps");
    return NULL;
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
        number ? window_ending_at(trace, times.list.items[number - 1]) : NULL;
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
        times.list.count ? make_of_heaps(&making, &times) : make_of_samples(&making);
    if (!err)
        trace_add_health(trace, choice, making.profile);
    if (trace->other_packets)
        leave_out(&making, "%zu packets of other kinds", trace->other_packets);
    trace_stacks_destroy(&making.stacks);
    interner_destroy(&making.rows);
    map_destroy(&making.interval_by_heap);
    *profile = making.profile;
    return err;
}
