// The rows that every kind of packet may need: strings, processes, threads, stats and clocks.
#include "formats/perfetto_reader.h"

void fields_read(struct wire_reader message, struct fields *fields)
{
    fields->present = 0;
    for (size_t i = 0; i < COUNT_OF(fields->numbers); i++) {
        fields->numbers[i] = 0;
        fields->bytes[i] = (struct wire_reader){message.end, message.end, message.source};
    }
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number >= COUNT_OF(fields->numbers))
            continue;
        fields->present |= 1U << field.number;
        if (field.type == WIRE_BYTES)
            fields->bytes[field.number] = field.contents;
        else
            fields->numbers[field.number] = field.value;
    }
}

string_id reader_text(struct perfetto_reader *reader, struct wire_reader bytes)
{
    const char *text = (const char *)bytes.next;
    return wire_remaining(&bytes)
               ? interner_add(&reader->trace->strings, text, strnlen(text, wire_remaining(&bytes)))
               : 0;
}

uint32_t reader_process(struct perfetto_reader *reader, uint64_t pid)
{
    uint32_t index = map_get(&reader->process_by_pid, (uint32_t)pid);
    if (index != MAP_NONE)
        return index;
    index = (uint32_t)VECTOR_PUSH(&reader->trace->processes,
                                  {.pid = (uint32_t)pid, .parent = TRACE_NONE, .uid = TRACE_NONE});
    map_put(&reader->process_by_pid, (uint32_t)pid, index);
    reader_thread(reader, pid, index);
    return index;
}

uint32_t reader_thread(struct perfetto_reader *reader, uint64_t tid, uint32_t process)
{
    uint64_t key = map_key_of_pair(process, (uint32_t)tid);
    uint32_t index = map_get(&reader->thread_by_tid, key);
    if (index == MAP_NONE) {
        index = (uint32_t)VECTOR_PUSH(&reader->trace->threads, {(uint32_t)tid, process, 0});
        map_put(&reader->thread_by_tid, key, index);
    }
    return index;
}

int64_t *reader_stat(struct perfetto_reader *reader, enum trace_stat_kind kind, uint32_t index)
{
    uint32_t row = map_get(&reader->stat_by_key, map_key_of_pair(kind, index));
    if (row == MAP_NONE) {
        row = (uint32_t)VECTOR_PUSH(&reader->trace->stats, {kind, index, 0});
        map_put(&reader->stat_by_key, map_key_of_pair(kind, index), row);
    }
    return &reader->trace->stats.items[row].value;
}

void reader_count(struct perfetto_reader *reader, enum trace_stat_kind kind, uint32_t index,
                  uint64_t amount)
{
    if (!amount)
        return;
    int64_t *value = reader_stat(reader, kind, index);
    *value = value_add(*value, (int64_t)amount);
}

static void take_process(struct perfetto_reader *reader, struct wire_reader message)
{
    struct fields fields;
    fields_read(message, &fields);
    if (!fields_have(&fields, PROCESS_ARGUMENTS))
        return;
    AUTO(buffer_destroy) struct buffer line = {0};
    size_t count = 0, name_size = 0;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number != PROCESS_ARGUMENTS)
            continue;
        buffer_puts(&line, count ? " " : "");
        buffer_append(&line, field.contents.next, wire_remaining(&field.contents));
        name_size = count++ ? name_size : line.size;
    }
    const char *text = buffer_text(&line);
    uint32_t parent = fields_have(&fields, PROCESS_PARENT)
                          ? reader_process(reader, fields.numbers[PROCESS_PARENT])
                          : TRACE_NONE,
             index = reader_process(reader, fields.numbers[PROCESS_PID]);
    struct trace_process *process = &reader->trace->processes.items[index];
    process->parent = parent;
    if (fields_have(&fields, PROCESS_UID))
        process->uid = (uint32_t)fields.numbers[PROCESS_UID];
    process->command_line = interner_add_string(&reader->trace->strings, text);
    process->name = interner_add(&reader->trace->strings, text,
                                 count == 1 ? strcspn(text, " ") : strnlen(text, name_size));
}

void reader_take_process_tree(struct perfetto_reader *reader, struct wire_reader message)
{
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == TREE_PROCESSES)
            take_process(reader, wire_as_bytes(&field));
        if (field.number != TREE_THREADS)
            continue;
        struct fields fields;
        fields_read(wire_as_bytes(&field), &fields);
        uint32_t thread = reader_thread(reader, fields.numbers[THREAD_TID],
                                        reader_process(reader, fields.numbers[THREAD_PID]));
        if (fields_have(&fields, THREAD_NAME))
            reader->trace->threads.items[thread].name =
                reader_text(reader, fields.bytes[THREAD_NAME]);
    }
}

void reader_take_snapshot(struct perfetto_reader *reader, struct wire_reader message)
{
    struct snapshot snapshot = {0};
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == SNAPSHOT_PRIMARY && field.value && field.value < TRACE_CLOCK_COUNT &&
            field.type == WIRE_VARINT)
            reader->trace_clock = (uint8_t)field.value;
        if (field.number != SNAPSHOT_CLOCKS)
            continue;
        struct fields fields;
        fields_read(wire_as_bytes(&field), &fields);
        uint64_t clock = fields.numbers[READING_CLOCK];
        if (clock >= TRACE_CLOCK_COUNT)
            continue;
        snapshot.clocks |= 1U << clock;
        snapshot.times[clock] =
            (int64_t)(fields.numbers[READING_TIME] * MAX(fields.numbers[READING_UNIT], 1));
    }
    // Those of a sequence's private clock are many, and link nothing that a profile uses.
    if (snapshot.clocks >> reader->trace_clock & 1 && (snapshot.clocks & (snapshot.clocks - 1)))
        VECTOR_PUSH(&reader->snapshots, snapshot);
}

int64_t reader_trace_time(const struct perfetto_reader *reader, struct moment moment)
{
    // Going back this far finds the snapshot before a packet, in a file that is nearly in order.
    enum {
        MOST_TRIED = 256
    };
    const struct snapshot *best = NULL;
    size_t count =
        moment.clock && moment.clock != reader->trace_clock ? reader->snapshots.count : 0;
    for (size_t i = count; i-- > 0 && count - i <= MOST_TRIED;) {
        const struct snapshot *snapshot = &reader->snapshots.items[i];
        if (!(snapshot->clocks >> moment.clock & snapshot->clocks >> reader->trace_clock & 1))
            continue;
        best = snapshot;
        if (snapshot->times[moment.clock] <= moment.time)
            break;
    }
    return best ? value_add(value_subtract(moment.time, best->times[moment.clock]),
                            best->times[reader->trace_clock])
                : moment.time;
}
