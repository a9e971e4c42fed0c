// Stack samples, each at its own time, and the counters that come with them.
#include <stdio.h>

#include "formats/perfetto_reader.h"

struct event_fields {
    unsigned counter, tracepoint, raw, name;
};

static string_id name_event(struct perfetto_reader *reader, const struct fields *event,
                            struct event_fields numbers)
{
    static const char *const counters[] = {"unknown",
                                           "cpu-clock",
                                           "page-faults",
                                           "task-clock",
                                           "context-switches",
                                           "cpu-migrations",
                                           "minor-faults",
                                           "major-faults",
                                           "alignment-faults",
                                           "emulation-faults",
                                           "cpu-cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branch-instructions",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles",
                                           "dummy"};
    struct fields tracepoint;
    fields_read(event->bytes[numbers.tracepoint], &tracepoint);
    string_id name = reader_text(reader, event->bytes[numbers.name]);
    name = name ? name : reader_text(reader, tracepoint.bytes[1]);
    uint64_t counter =
        fields_have(event, numbers.counter) ? event->numbers[numbers.counter] : COUNTER_CPU_CLOCK;
    return name ? name
                : interner_add_string(&reader->trace->strings,
                                      fields_have(event, numbers.raw)
                                          ? "raw"
                                          : counters[counter < COUNT_OF(counters) ? counter : 0]);
}

void reader_take_sampling(struct perfetto_reader *reader, struct sequence *sequence,
                          struct wire_reader message)
{
    struct fields fields, timebase;
    fields_read(message, &fields);
    fields_read(fields.bytes[SAMPLING_TIMEBASE], &timebase);
    uint64_t counter = timebase.numbers[TIMEBASE_COUNTER];
    sequence->sampling = (struct trace_session){
        name_event(reader, &timebase,
                   (struct event_fields){TIMEBASE_COUNTER, TIMEBASE_TRACEPOINT, TIMEBASE_RAW,
                                         TIMEBASE_NAME}),
        timebase.numbers[TIMEBASE_FREQUENCY], timebase.numbers[TIMEBASE_PERIOD],
        fields_have(&timebase, TIMEBASE_COUNTER)
            ? counter == COUNTER_CPU_CLOCK || counter == COUNTER_TASK_CLOCK
            : !fields_have(&timebase, TIMEBASE_TRACEPOINT) &&
                  !fields_have(&timebase, TIMEBASE_RAW)};
    sequence->followers.count = 0;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number != SAMPLING_FOLLOWERS)
            continue;
        fields_read(wire_as_bytes(&field), &fields);
        VECTOR_PUSH(&sequence->followers,
                    name_event(reader, &fields,
                               (struct event_fields){FOLLOWER_COUNTER, FOLLOWER_TRACEPOINT,
                                                     FOLLOWER_RAW, FOLLOWER_NAME}));
    }
}

static uint32_t session_of(struct perfetto_reader *reader, struct sequence *sequence)
{
    if (sequence->session == TRACE_NONE) {
        if (!sequence->sampling.timebase)
            sequence->sampling = (struct trace_session){
                interner_add_string(&reader->trace->strings, "cpu-clock"), .is_cpu_time = true};
        sequence->session = (uint32_t)VECTOR_PUSH(&reader->trace->sessions, sequence->sampling);
    }
    return sequence->session;
}

// Returns how far the count has come since that track's last.
static uint64_t add_count(struct perfetto_reader *reader, const struct trace_sample *sample,
                          uint32_t position, string_id name, uint64_t value)
{
    struct trace_track track = {name, sample->session, sample->cpu, position};
    uint32_t index = interner_add(&reader->track_keys, &track, sizeof track);
    if (index == reader->trace->tracks.count) {
        VECTOR_PUSH(&reader->trace->tracks, track);
        VECTOR_PUSH(&reader->last_counts, 0);
    }
    VECTOR_PUSH(&reader->trace->counters, {value, sample->ordinal, index, 0});
    uint64_t since = value - reader->last_counts.items[index];
    reader->last_counts.items[index] = value;
    return since;
}

static void add_follower_counts(struct perfetto_reader *reader, const struct sequence *sequence,
                                const struct trace_sample *sample, struct wire_reader message)
{
    uint32_t position = 0;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number != SAMPLE_FOLLOWER_COUNTS)
            continue;
        for (struct wire_reader counts = wire_as_numbers(&field);
             wire_remaining(&counts) && position < sequence->followers.count; position++)
            add_count(reader, sample, position + 1, sequence->followers.items[position],
                      wire_read_varint(&counts));
    }
}

// Whether the packet reports a loss or an event in place of a sample. Those are no process's.
static bool take_if_report(struct perfetto_reader *reader, const struct fields *fields,
                           uint32_t session)
{
    uint64_t lost = fields->numbers[SAMPLE_RECORDS_LOST];
    if (!lost && !fields_have(fields, SAMPLE_EVENT))
        return false;
    struct trace_process *nobody = &reader->trace->processes.items[0];
    struct fields event;
    fields_read(fields->bytes[SAMPLE_EVENT], &event);
    nobody->is_profiled = true;
    snprintf(nobody->health.source, HEALTH_TEXT_SIZE, "traced_perf");
    nobody->health.lost_samples += lost;
    reader_count(reader, STAT_perf_cpu_lost_records, (uint32_t)fields->numbers[SAMPLE_CPU], lost);
    if (event.numbers[EVENT_STOP_REASON] == STOPPED_BY_GUARDRAIL) {
        nobody->health.hit_guardrail = 1;
        *reader_stat(reader, STAT_perf_guardrail_stop_ts, session) =
            reader_trace_time(reader, reader->now);
    }
    return true;
}

void reader_take_sample(struct perfetto_reader *reader, struct sequence *sequence,
                        struct wire_reader message)
{
    struct trace *trace = reader->trace;
    struct fields fields;
    fields_read(message, &fields);
    const uint64_t *says = fields.numbers, skipped = says[SAMPLE_SKIPPED];
    if (take_if_report(reader, &fields, session_of(reader, sequence)))
        return;
    uint32_t process = reader_process(reader, says[SAMPLE_PID]);
    struct trace_sample sample = {
        .time = reader->now.time,
        .clock = reader->now.clock,
        .thread = reader_thread(reader, says[SAMPLE_TID], process),
        .cpu = fields_have(&fields, SAMPLE_CPU) ? (uint32_t)says[SAMPLE_CPU] : TRACE_NONE,
        .callsite = TRACE_NONE,
        .session = sequence->session,
        .ordinal = (uint32_t)trace->samples.count,
        .mode = (uint8_t)MIN(says[SAMPLE_MODE], UINT8_MAX),
        .unwind_error = fields_have(&fields, SAMPLE_UNWIND_ERROR)
                            ? (uint8_t)(MIN(says[SAMPLE_UNWIND_ERROR], UINT8_MAX - 1) + 1)
                            : 0,
        .is_out_of_scope = skipped == SKIPPED_OUT_OF_SCOPE,
        .was_lost = fields_have(&fields, SAMPLE_SKIPPED) && skipped != SKIPPED_OUT_OF_SCOPE,
    };
    reader_count(reader, STAT_perf_samples_skipped, TRACE_NONE,
                 skipped == SKIPPED_READ || skipped == SKIPPED_UNWIND);
    reader_count(reader, STAT_perf_samples_skipped_dataloss, TRACE_NONE,
                 skipped == SKIPPED_QUEUE_FULL);
    if (fields_have(&fields, SAMPLE_CALLSTACK) && !fields_have(&fields, SAMPLE_SKIPPED)) {
        int64_t empty = *reader_stat(reader, STAT_stackprofile_empty_callstack, TRACE_NONE);
        sample.callsite = reader_callsite(reader, sequence, process, says[SAMPLE_CALLSTACK]);
        trace->damage.unreadable_samples +=
            sample.callsite == TRACE_NONE &&
            empty == *reader_stat(reader, STAT_stackprofile_empty_callstack, TRACE_NONE);
    }
    if (fields_have(&fields, SAMPLE_TIMEBASE_COUNT))
        sample.count_since_last =
            add_count(reader, &sample, 0, trace->sessions.items[sample.session].timebase,
                      says[SAMPLE_TIMEBASE_COUNT]);
    if (fields_have(&fields, SAMPLE_FOLLOWER_COUNTS))
        add_follower_counts(reader, sequence, &sample, message);
    VECTOR_PUSH(&trace->samples, sample);
    if (sample.is_out_of_scope)
        return;
    struct trace_process *owner = &trace->processes.items[process];
    owner->is_profiled = true;
    if (!*owner->health.source)
        snprintf(owner->health.source, HEALTH_TEXT_SIZE, "traced_perf");
    owner->health.samples += !sample.was_lost;
    owner->health.lost_samples += sample.was_lost;
    owner->health.truncated_stacks +=
        fields_have(&fields, SAMPLE_UNWIND_ERROR) && says[SAMPLE_UNWIND_ERROR] != UNWIND_ERROR_NONE;
}
