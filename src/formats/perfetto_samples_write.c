// A CPU profile as one packet for each sample. Their weights are the steps of the timebase's count.
#include "base/memory.h"
#include "base/text.h"
#include "formats/perfetto_writer.h"
#include "profile/trace_profile.h"

struct timed_row {
    int64_t time;
    uint32_t sample, callstack;
};

static int compare_rows(const void *left, const void *right)
{
    const struct timed_row *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sample, b->sample);
}

static bool is_in_kernel(const struct profile *profile, const struct sample *sample)
{
    const char *module =
        sample->depth
            ? profile_text(profile,
                           profile_module_of(
                               profile, &profile->locations.items[*profile_stack(profile, sample)]))
            : "";
    return text_starts_with(module, "[kernel") || text_equal(module, "/kernel");
}

static void write_row(struct perfetto_writer *writer, struct out_sequence *sequence,
                      const struct roles *roles, const struct timed_row *row)
{
    const struct profile *profile = writer->profile;
    const struct sample *sample = &profile->samples.items[row->sample];
    const int64_t *values = profile_values(profile, sample);
    uint32_t pid = (uint32_t)writer_number_label(profile, sample, "pid"),
             tid = (uint32_t)writer_number_label(profile, sample, TRACE_TID_LABEL);
    uint64_t mode = is_in_kernel(profile, sample) ? MODE_KERNEL : MODE_USER;
    int64_t weight = roles->weight == PROFILE_NONE ? 0 : values[roles->weight];
    writer->last_time = MAX(writer->last_time, row->time);
    if (values[roles->samples])
        writer_use_callstack(writer, sequence, pid, row->callstack, IN_PACKET);
    for (int64_t left = values[roles->samples]; left > 0; left--) {
        struct buffer *out = writer->out;
        size_t packet = writer_begin_packet(writer, sequence, writer->last_time),
               message = wire_begin(out, PACKET_SAMPLE);
        put_present(out, SAMPLE_PID, pid);
        put_present(out, SAMPLE_TID, tid ? tid : pid);
        wire_put_number(out, SAMPLE_CALLSTACK, row->callstack);
        put_present(out, SAMPLE_MODE, mode);
        sequence->timebase_count += (uint64_t)(weight / left);
        weight -= weight / left;
        if (roles->weight != PROFILE_NONE)
            put_present(out, SAMPLE_TIMEBASE_COUNT, sequence->timebase_count);
        wire_end(out, message);
        wire_end(out, packet);
    }
}

static void write_report(struct perfetto_writer *writer, struct out_sequence *sequence,
                         uint64_t lost)
{
    struct buffer *out = writer->out;
    size_t packet = writer_begin_packet(writer, sequence, writer->last_time),
           message = wire_begin(out, PACKET_SAMPLE);
    wire_put_number(out, SAMPLE_RECORDS_LOST, lost);
    if (!lost) {
        size_t event = wire_begin(out, SAMPLE_EVENT);
        put_present(out, EVENT_STOP_REASON, STOPPED_BY_GUARDRAIL);
        wire_end(out, event);
    }
    wire_end(out, message);
    wire_end(out, packet);
}

static void write_timebase(struct perfetto_writer *writer, struct out_sequence *sequence,
                           const struct roles *roles)
{
    struct buffer *out = writer->out;
    size_t packet = writer_begin_packet(writer, sequence, writer->last_time),
           defaults = wire_begin(out, PACKET_DEFAULTS),
           sampling = wire_begin(out, DEFAULTS_OF_SAMPLES),
           timebase = wire_begin(out, SAMPLING_TIMEBASE);
    put_present(out, TIMEBASE_COUNTER, COUNTER_CPU_CLOCK);
    if (roles->weight != PROFILE_NONE)
        wire_put_number(out, TIMEBASE_PERIOD, (uint64_t)writer->profile->period);
    wire_end(out, timebase);
    wire_end(out, sampling);
    wire_end(out, defaults);
    wire_end(out, packet);
}

void writer_add_samples(struct perfetto_writer *writer, const struct roles *roles)
{
    const struct profile *profile = writer->profile;
    struct out_sequence *sequence = writer->sequences.items[0];
    if (!writer->window)
        write_timebase(writer, sequence, roles);
    size_t count = profile->samples.count;
    AUTO_FREE struct timed_row *rows = NEW_ARRAY(struct timed_row, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        rows[i] = (struct timed_row){
            value_add(writer->start_time, writer_number_label(profile, sample, TRACE_TIME_LABEL)),
            i, writer_callstack(writer, sequence, sample)};
    }
    writer_flush(writer, sequence);
    qsort(rows, count, sizeof *rows, compare_rows);
    AUTO(buffer_destroy) struct buffer note = {0};
    for (const struct timed_row *row = rows; row < rows + count; row++) {
        const struct sample *sample = &profile->samples.items[row->sample];
        const int64_t *values = profile_values(profile, sample);
        write_row(writer, sequence, roles, row);
        // Time that no sample stands for has no packet.
        writer_note_values(writer, sequence, (uint32_t)writer_number_label(profile, sample, "pid"),
                           row->callstack, values, values[roles->samples] ? roles->is_noted : NULL,
                           &note);
        writer_note(writer, sequence, &note, false);
    }
    writer_note(writer, sequence, &note, true);
    writer->last_time = MAX(writer->last_time, writer->time);
    struct health health;
    health_sum(profile, &health);
    if (health.lost_samples)
        write_report(writer, sequence, health.lost_samples);
    if (health.hit_guardrail)
        write_report(writer, sequence, 0);
}
