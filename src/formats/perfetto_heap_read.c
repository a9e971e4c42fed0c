// Heap dumps: running totals in chunks, which become changes since the dump before.
#include "base/text.h"
#include "formats/perfetto_reader.h"

static void take_health(struct perfetto_reader *reader, const struct fields *dump, uint32_t process)
{
    const uint64_t *says = dump->numbers;
    uint32_t pid = (uint32_t)says[DUMP_PID];
    bool overran = says[DUMP_BUFFER_OVERRAN] || says[DUMP_CLIENT_ERROR] == CLIENT_ERROR_HIT_TIMEOUT;
    struct fields stats;
    fields_read(dump->bytes[DUMP_STATS], &stats);
    reader_count(reader, STAT_heapprofd_buffer_corrupted, pid, !!says[DUMP_BUFFER_CORRUPTED]);
    reader_count(reader, STAT_heapprofd_buffer_overran, pid, overran);
    reader_count(reader, STAT_heapprofd_client_disconnected, pid, !!says[DUMP_DISCONNECTED]);
    reader_count(reader, STAT_heapprofd_hit_guardrail, pid, !!says[DUMP_HIT_GUARDRAIL]);
    reader_count(reader, STAT_heapprofd_rejected_concurrent, pid, !!says[DUMP_REJECTED_CONCURRENT]);
    reader_count(reader, STAT_heapprofd_unwind_time_us, pid, stats.numbers[STATS_UNWIND_US]);
    reader_count(reader, STAT_heapprofd_unwind_samples, pid, stats.numbers[STATS_SAMPLES]);
    reader_count(reader, STAT_heapprofd_client_spinlock_blocked, pid,
                 stats.numbers[STATS_BLOCKED_US]);
    *reader_stat(reader, STAT_heapprofd_last_profile_timestamp, pid) =
        reader_trace_time(reader, reader->now);
    if (says[DUMP_CLIENT_ERROR])
        *reader_stat(reader, STAT_heapprofd_client_error, pid) = (int64_t)says[DUMP_CLIENT_ERROR];
    if (says[DUMP_FIRST_INTERVAL])
        *reader_stat(reader, STAT_heapprofd_sampling_interval_adjusted, pid) =
            (int64_t)(says[DUMP_INTERVAL] - says[DUMP_FIRST_INTERVAL]);

    reader->trace->processes.items[process].is_profiled = true;
    struct health *health = &reader->trace->processes.items[process].health;
    health->samples = MAX(health->samples, stats.numbers[STATS_SAMPLES]);
    health->truncated_stacks = MAX(health->truncated_stacks, stats.numbers[STATS_UNWIND_ERRORS]);
    health->client_error = MAX(health->client_error, says[DUMP_CLIENT_ERROR]);
    health->buffer_overran |= overran;
    health->buffer_corrupted |= !!says[DUMP_BUFFER_CORRUPTED];
    health->disconnected |= !!says[DUMP_DISCONNECTED];
    health->hit_guardrail |= !!says[DUMP_HIT_GUARDRAIL];
    health->rejected_concurrent |= !!says[DUMP_REJECTED_CONCURRENT];
    health->from_startup |= !!says[DUMP_FROM_STARTUP];
}

static void take_dump(struct perfetto_reader *reader, struct sequence *sequence,
                      struct wire_reader message)
{
    struct fields fields;
    fields_read(message, &fields);
    // On the coarse clock until the file has been read, since a snapshot may still come.
    struct trace_dump dump = {
        .time = (int64_t)fields.numbers[DUMP_TIME],
        .start_time =
            (int64_t)
                fields.numbers[fields_have(&fields, DUMP_START_TIME) ? DUMP_START_TIME : DUMP_TIME],
        .interval = fields.numbers[DUMP_INTERVAL],
        .process = reader_process(reader, fields.numbers[DUMP_PID]),
        .heap = reader_text(reader, fields.bytes[DUMP_HEAP_NAME]),
    };
    if (!dump.heap)
        dump.heap = interner_add_string(&reader->trace->strings, "unknown");
    take_health(reader, &fields, dump.process);
    // Each chunk repeats its header.
    const struct trace_dump *last =
        sequence->dumps.count ? &sequence->dumps.items[sequence->dumps.count - 1] : NULL;
    if (!last || last->time != dump.time || last->process != dump.process ||
        last->heap != dump.heap)
        VECTOR_PUSH(&sequence->dumps, dump);

    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number != DUMP_TOTALS)
            continue;
        struct fields sample;
        fields_read(wire_as_bytes(&field), &sample);
        const uint64_t *says = sample.numbers;
        struct pending_totals pending = {says[TOTALS_CALLSTACK],
                                         {says[TOTALS_ALLOCATED], says[TOTALS_FREED],
                                          says[TOTALS_ALLOCATIONS], says[TOTALS_FREES]},
                                         says[TOTALS_MAX_COUNT],
                                         (uint32_t)sequence->dumps.count - 1,
                                         fields_have(&sample, TOTALS_MAX)};
        if (pending.is_at_max)
            pending.totals = (struct totals){
                .allocated = says[TOTALS_MAX],
                .allocations = fields.numbers[DUMP_FIRST_INTERVAL] ? pending.stated_count : 0};
        sequence->dumps.items[pending.dump].is_at_max |= pending.is_at_max;
        VECTOR_PUSH(&sequence->totals, pending);
    }
}

static void add_changes(struct perfetto_reader *reader, struct sequence *sequence,
                        const struct pending_totals *pending, uint32_t dump_index)
{
    struct trace *trace = reader->trace;
    const struct trace_dump *dump = &trace->dumps.items[dump_index];
    const struct totals *now = &pending->totals;
    uint32_t callsite = reader_callsite(reader, sequence, dump->process, pending->callstack);
    if (callsite == TRACE_NONE) {
        trace->damage.unreadable_samples++;
        return;
    }
    if (pending->is_at_max)
        VECTOR_PUSH(&trace->peaks, {(int64_t)pending->stated_count, (int64_t)now->allocated,
                                    dump_index, callsite});
    uint64_t key[] = {map_key_of_pair(sequence->generation, dump->process),
                      map_key_of_pair(dump->heap, callsite), pending->callstack};
    uint32_t index = interner_add(&reader->totals_keys, key, sizeof key);
    if (index == reader->last_totals.count)
        VECTOR_PUSH(&reader->last_totals, {0});
    struct totals *last = &reader->last_totals.items[index];
    if (now->allocated < last->allocated || now->freed < last->freed ||
        now->allocations < last->allocations || now->frees < last->frees ||
        (now->allocated | now->freed | now->allocations | now->frees) > INT64_MAX) {
        reader_count(reader, STAT_heapprofd_malformed_packet, dump->process, 1);
        trace->damage.unreadable_samples += !pending->is_at_max;
        return;
    }
    if (now->allocated > last->allocated || now->allocations > last->allocations)
        VECTOR_PUSH(&trace->allocations,
                    {(int64_t)(now->allocations - last->allocations),
                     (int64_t)(now->allocated - last->allocated), dump_index, callsite});
    if ((now->freed > last->freed || now->frees > last->frees) &&
        !text_equal(trace_text(trace, dump->heap), TRACE_JAVA_HEAP))
        VECTOR_PUSH(&trace->allocations,
                    {-(int64_t)(now->frees - last->frees), -(int64_t)(now->freed - last->freed),
                     dump_index, callsite});
    *last = *now;
}

static void forget_dump(struct sequence *sequence)
{
    sequence->dumps.count = sequence->totals.count = 0;
    sequence->old_frames.count = sequence->old_callstacks.count = 0;
    tables_destroy(&sequence->old_tables);
}

static void end_dump(struct perfetto_reader *reader, struct sequence *sequence)
{
    uint32_t first = (uint32_t)reader->trace->dumps.count;
    VECTOR_EACH (dump, &sequence->dumps)
        VECTOR_PUSH(&reader->trace->dumps, *dump);
    reader_resolve_old_tables(reader, sequence,
                              sequence->dumps.count ? sequence->dumps.items[0].process : 0);
    VECTOR_EACH (pending, &sequence->totals)
        add_changes(reader, sequence, pending, first + pending->dump);
    forget_dump(sequence);
}

void reader_take_heap(struct perfetto_reader *reader, struct sequence *sequence,
                      struct wire_reader message)
{
    static const enum table old_tables[] = {[HEAP_OLD_STRINGS] = TABLE_NAMES,
                                            [HEAP_OLD_FRAMES] = TABLE_FRAMES,
                                            [HEAP_OLD_CALLSTACKS] = TABLE_CALLSTACKS,
                                            [HEAP_OLD_MAPPINGS] = TABLE_MAPPINGS};
    uint64_t index = 0;
    bool is_continued = false;
    for (struct wire_field field; wire_next(&message, &field);) {
        uint64_t iid =
            field.number < COUNT_OF(old_tables)
                ? tables_add(&sequence->old_tables, old_tables[field.number], wire_as_bytes(&field))
                : 0;
        if (field.number == HEAP_OLD_FRAMES)
            VECTOR_PUSH(&sequence->old_frames, iid);
        else if (field.number == HEAP_OLD_CALLSTACKS)
            VECTOR_PUSH(&sequence->old_callstacks, iid);
        else if (field.number == HEAP_DUMPS)
            take_dump(reader, sequence, wire_as_bytes(&field));
        else if (field.number == HEAP_CONTINUED)
            is_continued = wire_as_number(&field);
        else if (field.number == HEAP_INDEX)
            index = wire_as_number(&field);
    }
    if (index != sequence->next_index) {
        reader_count(reader, STAT_heapprofd_missing_packet, TRACE_NONE, 1);
        reader->trace->damage.missing_chunks++;
    }
    sequence->next_index = index + 1;
    if (!is_continued)
        end_dump(reader, sequence);
}

void reader_drop_unended_dump(struct perfetto_reader *reader, struct sequence *sequence)
{
    if (sequence->dumps.count) {
        reader_count(reader, STAT_heapprofd_non_finalized_profile, TRACE_NONE, 1);
        reader->trace->damage.cut_short = 1;
    }
    forget_dump(sequence);
}
