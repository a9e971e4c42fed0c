// A heap profile as one dump: running totals for each heap, process and stack.
#include "base/memory.h"
#include "base/text.h"
#include "formats/perfetto_writer.h"
#include "profile/noise.h"

struct row {
    uint32_t pid, callstack, index; // of its values
    int64_t interval;
};

struct dump {
    struct perfetto_writer *writer;
    const struct roles *roles;
    struct out_sequence *sequence;
    struct interner keys;
    VECTOR(struct row) rows; // with no callstack, one only asks for a header
    VECTOR(int64_t) values;
};

// The UI cuts a name at a colon, and pastes it into SQL.
char *writer_heap_of(const struct perfetto_writer *writer, const struct roles *roles,
                     const struct sample *sample)
{
    const char *label = sample ? writer_text_label(writer->profile, sample, "heap") : "";
    char *name = memory_copy_string(text_equal(label, "malloc") ? TRACE_MALLOC_HEAP
                                    : *label                    ? label
                                                                : roles->heap);
    for (char *next = name; (next = strpbrk(next, ":'"));)
        *next = '_';
    return name;
}

static int64_t *values_of(struct dump *dump, uint32_t pid, uint32_t callstack, int64_t interval)
{
    size_t columns = dump->writer->profile->sample_types.count;
    uint32_t key[] = {pid, callstack}, index = interner_add(&dump->keys, key, sizeof key);
    if (index == dump->rows.count) {
        VECTOR_PUSH(&dump->rows, {pid, callstack, index, interval});
        memset(VECTOR_EXTEND(&dump->values, columns), 0, columns * sizeof(int64_t));
    }
    return dump->values.items + index * columns;
}

static int64_t value_in(const int64_t *values, uint32_t column, int64_t otherwise)
{
    return column == PROFILE_NONE ? otherwise : MAX(values[column], 0);
}

// Estimates are rounded, so a total could fall by one, and trace_processor would drop the sample.
// What is in use stays exact.
static void advance(int64_t *allocated, int64_t *freed, int64_t now_allocated, int64_t in_use)
{
    *allocated = MAX(MAX(*allocated, now_allocated), value_add(*freed, in_use));
    *freed = *allocated - in_use;
}

static void put_totals(struct dump *dump, const struct row *row, struct buffer *out)
{
    const struct roles *roles = dump->roles;
    const int64_t *values =
        dump->values.items + row->index * dump->writer->profile->sample_types.count;
    // The UI shows no bytes whose count is zero.
    int64_t in_use = value_in(values, roles->in_use, value_in(values, roles->allocated, 0)),
            blocks =
                value_in(values, roles->blocks, value_in(values, roles->allocations, in_use > 0));
    uint32_t key[] = {row->pid, row->callstack},
             index = interner_add(&dump->sequence->totals_keys, key, sizeof key);
    bool is_new = index == dump->sequence->totals.count;
    if (is_new)
        VECTOR_PUSH(&dump->sequence->totals, {.pid = row->pid, .callstack = row->callstack});
    struct written_totals *totals = &dump->sequence->totals.items[index], before = *totals;
    advance(&totals->allocated, &totals->freed, value_in(values, roles->allocated, 0), in_use);
    advance(&totals->allocations, &totals->frees, value_in(values, roles->allocations, 0), blocks);
    if (!is_new && totals->allocated == before.allocated && totals->freed == before.freed &&
        totals->allocations == before.allocations && totals->frees == before.frees)
        return;
    writer_use_callstack(dump->writer, dump->sequence, row->pid, row->callstack, IN_PACKET);
    size_t entry = wire_begin(out, DUMP_TOTALS);
    put_present(out, TOTALS_CALLSTACK, row->callstack);
    if (roles->is_at_max) {
        put_present(out, TOTALS_MAX, (uint64_t)in_use);
        put_present(out, TOTALS_MAX_COUNT, (uint64_t)blocks);
    } else {
        put_present(out, TOTALS_ALLOCATED, (uint64_t)totals->allocated);
        put_present(out, TOTALS_FREED, (uint64_t)totals->freed);
        put_present(out, TOTALS_ALLOCATIONS, (uint64_t)totals->allocations);
        put_present(out, TOTALS_FREES, (uint64_t)totals->frees);
    }
    wire_end(out, entry);
}

static void put_health(const struct health *health, struct buffer *out)
{
    wire_put_number(out, DUMP_FROM_STARTUP, !!health->from_startup);
    wire_put_number(out, DUMP_REJECTED_CONCURRENT, !!health->rejected_concurrent);
    wire_put_number(out, DUMP_DISCONNECTED, !!health->disconnected);
    wire_put_number(out, DUMP_BUFFER_OVERRAN,
                    health->buffer_overran || health->lost_samples || health->lost_frees ||
                        health->client_error == CLIENT_ERROR_HIT_TIMEOUT);
    wire_put_number(out, DUMP_BUFFER_CORRUPTED, !!health->buffer_corrupted);
    wire_put_number(out, DUMP_HIT_GUARDRAIL, !!health->hit_guardrail);
    wire_put_number(out, DUMP_CLIENT_ERROR, health->client_error);
    size_t stats = wire_begin(out, DUMP_STATS);
    put_present(out, STATS_UNWIND_ERRORS, health->truncated_stacks);
    put_present(out, STATS_SAMPLES, health->samples);
    wire_end(out, stats);
}

static void write_chunk(struct dump *dump, const struct buffer *header, struct buffer *totals)
{
    struct buffer *out = dump->writer->out;
    size_t packet = writer_begin_packet(dump->writer, dump->sequence, dump->writer->time),
           message = wire_begin(out, PACKET_HEAP);
    put_present(out, HEAP_INDEX, dump->sequence->next_index++);
    if (header) {
        put_present(out, HEAP_CONTINUED, 1);
        size_t entry = wire_begin(out, HEAP_DUMPS);
        buffer_append(out, header->data, header->size);
        buffer_append(out, buffer_text(totals), totals->size);
        wire_end(out, entry);
        totals->size = 0;
    }
    wire_end(out, message);
    wire_end(out, packet);
}

// Returns the first row of the next process.
static const struct row *write_process(struct dump *dump, const struct row *row,
                                       const struct health *health)
{
    const struct perfetto_writer *writer = dump->writer;
    const struct row *first = row, *end = dump->rows.items + dump->rows.count;
    int64_t interval = 0;
    for (; row < end && row->pid == first->pid; row++)
        interval = MAX(interval, row->interval);
    end = row;
    interval = MAX(interval ? interval : writer->profile->period, 1);
    AUTO(buffer_destroy) struct buffer header = {0}, totals = {0};
    put_present(&header, DUMP_PID, first->pid);
    put_text(&header, DUMP_HEAP_NAME, dump->sequence->heap);
    put_present(&header, DUMP_TIME, (uint64_t)writer->time);
    put_present(&header, DUMP_START_TIME, (uint64_t)writer->start_time);
    put_present(&header, DUMP_INTERVAL, (uint64_t)interval);
    put_present(&header, DUMP_FIRST_INTERVAL, (uint64_t)interval);
    put_health(health, &header);
    for (row = first; row < end; row++) {
        if (row->callstack)
            put_totals(dump, row, &totals);
        if (totals.size >= CHUNK_BYTES || row + 1 == end)
            write_chunk(dump, &header, &totals);
    }
    return end;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->index, b->index);
}

struct healths {
    struct map index_by_pid;
    VECTOR(struct health) list;
};

// The programs that one process ran, one after another, share its header.
static void gather_health(const struct profile *profile, struct healths *healths)
{
    VECTOR_EACH (comment, &profile->comments) {
        struct health health;
        if (!health_parse(profile_text(profile, *comment), &health))
            continue;
        uint32_t index = map_get(&healths->index_by_pid, (uint32_t)health.pid);
        if (index == MAP_NONE) {
            map_put(&healths->index_by_pid, (uint32_t)health.pid,
                    (uint32_t)VECTOR_PUSH(&healths->list, health));
            continue;
        }
        struct health *sum = &healths->list.items[index];
        uint64_t client_error = MAX(sum->client_error, health.client_error);
        health_add(sum, &health);
        sum->pid = health.pid;
        sum->client_error = client_error;
    }
}

static void write_heap(struct dump *dump, const uint32_t *sequence_by_sample,
                       const struct healths *healths)
{
    struct perfetto_writer *writer = dump->writer;
    const struct profile *profile = writer->profile;
    VECTOR_EACH (sample, &profile->samples) {
        if (sequence_by_sample[sample - profile->samples.items] != dump->sequence->id)
            continue;
        int64_t *sums = values_of(dump, (uint32_t)writer_number_label(profile, sample, "pid"),
                                  writer_callstack(writer, dump->sequence, sample),
                                  writer_number_label(profile, sample, NOISE_INTERVAL_LABEL));
        for (size_t i = 0; i < profile->sample_types.count; i++)
            sums[i] = value_add(sums[i], profile_values(profile, sample)[i]);
    }
    // To a reader, a stack that is left out is unchanged.
    VECTOR_EACH (totals, &dump->sequence->totals)
        values_of(dump, totals->pid, totals->callstack, 0);
    if (dump->sequence == writer->sequences.items[0]) {
        VECTOR_EACH (health, &healths->list)
            values_of(dump, (uint32_t)health->pid, 0, 0);
        if (!dump->rows.count)
            values_of(dump, 0, 0, 0);
    }
    VECTOR_SORT(&dump->rows, compare_rows);
    writer_flush(writer, dump->sequence);
    for (const struct row *row = dump->rows.items;
         row && row < dump->rows.items + dump->rows.count;) {
        uint32_t health = map_get(&healths->index_by_pid, row->pid);
        row = write_process(
            dump, row, health == MAP_NONE ? &(struct health){0} : &healths->list.items[health]);
    }
    write_chunk(dump, NULL, NULL);

    AUTO(buffer_destroy) struct buffer note = {0};
    VECTOR_EACH (row, &dump->rows) {
        writer_note_values(writer, dump->sequence, row->pid, row->callstack,
                           dump->values.items + row->index * profile->sample_types.count,
                           row->callstack ? dump->roles->is_noted : NULL, &note);
        writer_note(writer, dump->sequence, &note, false);
    }
    writer_note(writer, dump->sequence, &note, true);
}

void writer_add_heaps(struct perfetto_writer *writer, const struct roles *roles)
{
    const struct profile *profile = writer->profile;
    AUTO_FREE uint32_t *sequence_by_sample = NEW_ARRAY(uint32_t, profile->samples.count);
    VECTOR_EACH (sample, &profile->samples) {
        AUTO_FREE char *heap = writer_heap_of(writer, roles, sample);
        sequence_by_sample[sample - profile->samples.items] = writer_sequence(writer, heap)->id;
    }
    struct healths healths = {0};
    gather_health(profile, &healths);
    writer->last_time = writer->time;
    VECTOR_EACH (sequence, &writer->sequences) {
        struct dump dump = {.writer = writer, .roles = roles, .sequence = *sequence};
        write_heap(&dump, sequence_by_sample, &healths);
        interner_destroy(&dump.keys);
        VECTOR_FREE(&dump.rows);
        VECTOR_FREE(&dump.values);
    }
    map_destroy(&healths.index_by_pid);
    VECTOR_FREE(&healths.list);
}
