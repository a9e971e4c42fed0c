// A trace's samples of one timebase, as a profile.
#include "base/clock.h"
#include "base/text.h"
#include "profile/trace_making.h"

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
        making_set_period(profile, type, unit, period_of(chosen));
    VECTOR_EACH (session, &trace->sessions) {
        if (is_alike(session, chosen))
            continue;
        const char *other = trace_text(trace, session->timebase);
        AUTO_FREE char *hint = string_format("The trace has samples of %s too: -sample_index=%s",
                                             other, session->is_cpu_time ? "samples" : other);
        profile_add_comment(profile, hint);
        making_leave_out(making, "its samples of %s", other);
    }
    return has_periods;
}

struct error *making_of_samples(struct making *making)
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
    TRY(trace_check_dump(choice, MAX(window_count, 1)));
    const struct trace_session *chosen = choose_session(trace, choice->sample_type);
    if (!first && !chosen)
        return error_create("the trace holds no heap dump and no stack samples%s",
                            trace->damage.cut_short ? " before the place where it is cut off" : "");
    making_start(making, first);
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
        making_set_span(making, start_time, end_time);

    uint32_t counts = making_table_column(making, "samples"),
             weights =
                 making->profile->sample_types.count > 1 && (!first || !first->is_noted.items[1])
                     ? 1
                     : PROFILE_NONE;
    VECTOR_EACH (sample, &trace->samples) {
        const struct trace_thread *thread = &trace->threads.items[sample->thread];
        const struct trace_session *session = &trace->sessions.items[sample->session];
        if (sample->ordinal < from || sample->ordinal >= to || sample->is_out_of_scope ||
            !is_alike(session, chosen) || !trace_is_chosen(trace, choice, thread->process, 0))
            continue;
        struct row_key key = {thread->process, sample->callsite,
                              choice->keeps_times ? sample->ordinal + 1 : 0, .thread = thread->name,
                              .was_lost = sample->was_lost};
        int64_t *values = making_row(making, key, choice->keeps_times ? sample : NULL, start_time);
        add_to(values, counts, 1);
        add_to(values, weights,
               (int64_t)(first         ? sample->count_since_last
                         : has_periods ? period_of(session)
                                       : 1));
    }
    for (const struct trace_window *window = first; window && window <= last; window++)
        if (window->is_of_cpu)
            making_add_extras(making, window);
    if (!choice->keeps_times)
        making_leave_out(making, "the samples' times and thread ids");
    if (trace->dumps.count)
        making_leave_out(making, "its heap dumps");
    return NULL;
}
