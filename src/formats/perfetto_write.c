// One profile as one window of a trace: its clocks, its processes, and which fields take what.
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/perfetto_writer.h"
#include "formats/pprof.h"
#include "profile/noise.h"
#include "profile/trace_profile.h"

struct perfetto_writer *perfetto_writer_create(bool uses_own_clocks)
{
    struct perfetto_writer *writer = NEW(struct perfetto_writer);
    writer->uses_own_clocks = uses_own_clocks;
    return writer;
}

void perfetto_writer_cleanup(struct perfetto_writer **writer)
{
    if (*writer)
        writer_destroy_stacks(*writer);
    free(*writer);
}

int64_t writer_number_label(const struct profile *profile, const struct sample *sample,
                            const char *key)
{
    const struct label *label =
        sample->label_count ? profile_find_label(profile, sample, profile_find_string(profile, key))
                            : NULL;
    return label ? label->number : 0;
}

const char *writer_text_label(const struct profile *profile, const struct sample *sample,
                              const char *key)
{
    const struct label *label =
        sample->label_count ? profile_find_label(profile, sample, profile_find_string(profile, key))
                            : NULL;
    return profile_text(profile, label ? label->text : 0);
}

void writer_note_values(struct perfetto_writer *writer, struct out_sequence *sequence, uint32_t pid,
                        uint32_t callstack, const int64_t *values, const bool *is_noted,
                        struct buffer *note)
{
    AUTO(buffer_destroy) struct buffer pairs = {0};
    for (uint32_t i = 0; i < writer->profile->sample_types.count; i++) {
        if (values[i] && (!is_noted || is_noted[i])) {
            wire_put_varint(&pairs, i);
            wire_put_varint(&pairs, (uint64_t)values[i]);
        }
    }
    if (!pairs.size)
        return;
    writer_use_callstack(writer, sequence, pid, callstack, IN_NOTE);
    size_t entry = wire_begin(note, NOTE_VALUES);
    wire_put_number(note, VALUES_PID, pid);
    wire_put_number(note, VALUES_CALLSTACK, callstack);
    put_text(note, VALUES_HEAP, sequence->heap);
    wire_put_bytes(note, VALUES_PAIRS, pairs.data, pairs.size);
    wire_end(note, entry);
}

static uint32_t column_in(const struct profile *profile, const char *type, const char *unit)
{
    uint32_t column = profile_find_sample_type(profile, type);
    return column != PROFILE_NONE &&
                   text_equal(profile_text(profile, profile->sample_types.items[column].unit), unit)
               ? column
               : PROFILE_NONE;
}

// Whether no value is negative, none exceeds the same sample's in `bound`, and all fit in `limit`.
static bool is_total(const struct profile *profile, uint32_t column, uint32_t bound, int64_t limit)
{
    VECTOR_EACH (sample, &profile->samples) {
        const int64_t *values = profile_values(profile, sample);
        if (column == PROFILE_NONE)
            break;
        if (values[column] < 0 || values[column] > limit ||
            (bound != PROFILE_NONE && values[column] > values[bound]))
            return false;
        limit -= values[column];
    }
    return true;
}

static struct roles find_roles(const struct profile *profile, uint32_t column, bool *is_noted)
{
    // More are weights, or more packets than anyone would open.
    const int64_t most_samples = 10000000;
    const struct roles none = {PROFILE_NONE, PROFILE_NONE,      PROFILE_NONE,
                               PROFILE_NONE, PROFILE_NONE,      PROFILE_NONE,
                               false,        TRACE_MALLOC_HEAP, is_noted};
    const char *chosen = profile_text(profile, profile->sample_types.items[column].type);
    memset(is_noted, true, profile->sample_types.count);
    struct roles roles = none;
    if (text_starts_with(chosen, "peak_") &&
        column_in(profile, "peak_space", "bytes") != PROFILE_NONE) {
        roles.in_use = column_in(profile, "peak_space", "bytes");
        roles.blocks = column_in(profile, "peak_objects", "count");
        roles.is_at_max = true;
        return roles;
    }
    roles.allocated = column_in(profile, "alloc_space", "bytes");
    roles.allocations = column_in(profile, "alloc_objects", "count");
    roles.in_use = column_in(profile, "inuse_space", "bytes");
    roles.blocks = column_in(profile, "inuse_objects", "count");
    if (roles.allocated != PROFILE_NONE || roles.in_use != PROFILE_NONE) {
        const uint32_t columns[] = {roles.allocated, roles.allocations, roles.in_use, roles.blocks};
        bool fits[COUNT_OF(columns)];
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            fits[i] =
                is_total(profile, columns[i], i < 2 ? PROFILE_NONE : columns[i - 2], INT64_MAX / 2);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            if (columns[i] != PROFILE_NONE)
                is_noted[columns[i]] = !fits[i] || !fits[i ^ 2];
        return roles;
    }
    roles = none;
    uint32_t weight = column_in(profile, "cpu", "nanoseconds");
    if (column_in(profile, "samples", "count") == 0 &&
        (weight == 1 || profile->sample_types.count == 1) &&
        is_total(profile, 0, PROFILE_NONE, most_samples) &&
        is_total(profile, weight, PROFILE_NONE, INT64_MAX)) {
        roles.samples = 0;
        roles.weight = weight;
        is_noted[0] = is_noted[weight == 1] = false;
        return roles;
    }
    // The UI draws a heap of any name, which is the one way that it has to show weights.
    roles.in_use = column;
    roles.heap = *chosen ? chosen : "unknown";
    return roles;
}

static void write_clocks(struct perfetto_writer *writer)
{
    int64_t boot = writer->uses_own_clocks ? clock_read_ns(CLOCK_BOOTTIME) : 0;
    writer->origin_ns =
        writer->uses_own_clocks ? clock_read_ns(CLOCK_REALTIME) - boot : writer->profile->time_ns;
    // Dumps are timed on the coarse clock, which we let stand for the time since boot.
    const int64_t readings[][2] = {{TRACE_CLOCK_BOOTTIME, boot},
                                   {TRACE_CLOCK_COARSE, boot},
                                   {TRACE_CLOCK_REALTIME, value_add(writer->origin_ns, boot)}};
    struct buffer *out = writer->out;
    size_t packet = wire_begin(out, TRACE_PACKET),
           snapshot = wire_begin(out, PACKET_CLOCK_SNAPSHOT);
    for (size_t i = 0; i < COUNT_OF(readings) - !writer->origin_ns; i++) {
        size_t clock = wire_begin(out, SNAPSHOT_CLOCKS);
        put_present(out, READING_CLOCK, (uint64_t)readings[i][0]);
        put_present(out, READING_TIME, (uint64_t)readings[i][1]);
        wire_end(out, clock);
    }
    wire_end(out, snapshot);
    wire_end(out, packet);
}

// A thread has a `tid`. The last name that each has is the one that stays.
static void name_task(struct interner *named, uint32_t pid, uint32_t tid, const char *name,
                      struct buffer *out)
{
    AUTO(buffer_destroy) struct buffer entry = {0};
    if (!pid || !*name)
        return;
    put_present(&entry, tid ? THREAD_TID : PROCESS_PID, tid ? tid : pid);
    put_text(&entry, tid ? THREAD_NAME : PROCESS_ARGUMENTS, name);
    if (tid)
        put_present(&entry, THREAD_PID, pid);
    else if (strchr(name, ' '))
        put_text(&entry, PROCESS_ARGUMENTS, ""); // a lone argument is cut at its first blank
    uint32_t count = interner_count(named);
    if (interner_add(named, entry.data, entry.size) == count)
        wire_put_bytes(out, tid ? TREE_THREADS : TREE_PROCESSES, entry.data, entry.size);
}

static void write_processes(struct perfetto_writer *writer, struct out_sequence *sequence)
{
    const struct profile *profile = writer->profile;
    AUTO(interner_destroy) struct interner named = {0};
    size_t packet = writer_begin_packet(writer, sequence, writer->last_time),
           tree = wire_begin(writer->out, PACKET_PROCESS_TREE);
    VECTOR_EACH (comment, &profile->comments) {
        struct health health;
        if (health_parse(profile_text(profile, *comment), &health))
            name_task(&named, (uint32_t)health.pid, 0, health.process, writer->out);
    }
    VECTOR_EACH (sample, &profile->samples) {
        uint32_t pid = (uint32_t)writer_number_label(profile, sample, "pid"),
                 tid = (uint32_t)writer_number_label(profile, sample, TRACE_TID_LABEL);
        name_task(&named, pid, 0, writer_text_label(profile, sample, "process"), writer->out);
        if (tid)
            name_task(&named, pid, tid, writer_text_label(profile, sample, "thread"), writer->out);
    }
    wire_end(writer->out, tree);
    wire_end(writer->out, packet);
}

static void begin_window(struct perfetto_writer *writer, struct out_sequence *sequence,
                         const struct roles *roles)
{
    AUTO_PROFILE struct profile *header = profile_copy_header(writer->profile);
    AUTO(buffer_destroy) struct buffer note = {0};
    size_t window = wire_begin(&note, NOTE_WINDOW);
    put_present(&note, WINDOW_START_TIME, (uint64_t)writer->start_time);
    put_present(&note, WINDOW_TIME, (uint64_t)writer->time);
    wire_put_number(&note, WINDOW_IS_OF_CPU, roles->samples != PROFILE_NONE);
    size_t field = wire_begin(&note, WINDOW_HEADER);
    pprof_write(header, &note);
    wire_end(&note, field);
    field = wire_begin(&note, WINDOW_NOTED_COLUMNS);
    for (uint32_t i = 0; i < header->sample_types.count; i++)
        if (roles->is_noted[i])
            wire_put_varint(&note, i);
    wire_end(&note, field);
    wire_end(&note, window);
    writer_note(writer, sequence, &note, true);
}

static void name_what_is_lost(const struct profile *profile, const struct roles *roles,
                              struct buffer *out)
{
    static const char *const of_heaps[] = {"pid", "process", "heap", NOISE_INTERVAL_LABEL, NULL};
    static const char *const of_samples[] = {"pid", "process", TRACE_TIME_LABEL, TRACE_TID_LABEL,
                                             NULL};
    bool is_of_cpu = roles->samples != PROFILE_NONE, has_times = false, has_columns = false;
    AUTO(map_destroy) struct map seen = {0};
    VECTOR_EACH (sample, &profile->samples) {
        bool has_tid = writer_number_label(profile, sample, TRACE_TID_LABEL);
        has_times |= writer_number_label(profile, sample, TRACE_TIME_LABEL) != 0;
        for (uint32_t i = 0; i < sample->label_count; i++) {
            string_id key = profile_label_at(profile, sample, i)->key;
            const char *text = profile_text(profile, key);
            if (!text_is_any(text, is_of_cpu ? of_samples : of_heaps) &&
                !(is_of_cpu && has_tid && text_equal(text, "thread")) &&
                map_put(&seen, key, 0) == MAP_NONE)
                buffer_printf(out, "%sthe label %s", out->size ? "; " : "", text);
        }
    }
    VECTOR_EACH (line, &profile->lines)
        has_columns |= line->column != 0;
    if (has_columns)
        buffer_printf(out, "%scolumn numbers", out->size ? "; " : "");
    if (is_of_cpu && !has_times)
        buffer_printf(out, "%ssample times, so all stand at the start", out->size ? "; " : "");
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        if (roles->is_noted[i] && i != roles->in_use && i != roles->blocks)
            buffer_printf(out, "%s%s, for any reader but trueprof", out->size ? "; " : "",
                          profile_text(profile, profile->sample_types.items[i].type));
}

void perfetto_writer_add(struct perfetto_writer *writer, const struct profile *profile,
                         uint32_t column, struct buffer *out, struct buffer *left_out)
{
    AUTO_FREE bool *is_noted = NEW_ARRAY(bool, profile->sample_types.count);
    struct roles roles = find_roles(profile, column, is_noted);
    bool is_of_cpu = roles.samples != PROFILE_NONE;
    writer->profile = profile;
    writer->out = out;
    if (!writer->window)
        write_clocks(writer);
    // A dump's window starts where the one before it ended.
    int64_t began = MAX(value_subtract(profile->time_ns, writer->origin_ns), 0);
    writer->start_time = writer->window && !is_of_cpu ? writer->time : began;
    writer->time =
        MAX(value_add(began, MAX(profile->duration_ns, 0)), writer->window ? writer->time + 1 : 0);
    writer->last_time = MAX(writer->last_time, writer->start_time);
    if (!writer->window) {
        AUTO_FREE char *heap = writer_heap_of(writer, &roles, NULL);
        writer_sequence(writer, is_of_cpu ? "" : heap);
    }
    struct out_sequence *first = writer->sequences.items[0];
    begin_window(writer, first, &roles);
    write_processes(writer, first);
    (is_of_cpu ? writer_add_samples : writer_add_heaps)(writer, &roles);
    writer_write_symbols(writer, first);
    writer_forget_indexes(writer);
    AUTO(buffer_destroy) struct buffer end = {0};
    put_present(&end, NOTE_WINDOW_END, 1);
    writer_note(writer, first, &end, true);
    writer->window++;
    if (left_out)
        name_what_is_lost(profile, &roles, left_out);
}
