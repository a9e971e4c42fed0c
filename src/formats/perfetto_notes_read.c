// The notes with which our own traces carry what Perfetto has no field for.
#include "formats/perfetto_reader.h"
#include "formats/pprof.h"

static void take_window(struct perfetto_reader *reader, struct wire_reader message)
{
    struct trace *trace = reader->trace;
    reader_drop_unended_window(reader);
    struct fields fields;
    fields_read(message, &fields);
    struct trace_window window = {.header = profile_create(),
                                  .start_time = (int64_t)fields.numbers[WINDOW_START_TIME],
                                  .time = (int64_t)fields.numbers[WINDOW_TIME],
                                  .first_sample = trace->samples.count,
                                  .is_of_cpu = fields.numbers[WINDOW_IS_OF_CPU]};
    const struct wire_reader *header = &fields.bytes[WINDOW_HEADER];
    struct error *err = pprof_read(header->next, wire_remaining(header), window.header);
    if (!err && (window.header->samples.count || window.header->locations.count ||
                 window.header->mappings.count))
        err = error_create("it has samples");
    if (err && !reader->error)
        reader->error = error_wrap(err, "a window's header is malformed");
    else
        error_destroy(err);
    for (size_t i = 0; i < window.header->sample_types.count; i++)
        VECTOR_PUSH(&window.is_noted, false);
    for (struct wire_reader columns = fields.bytes[WINDOW_NOTED_COLUMNS];
         wire_remaining(&columns);) {
        uint64_t column = wire_read_varint(&columns);
        if (column < window.is_noted.count)
            window.is_noted.items[column] = true;
    }
    VECTOR_PUSH(&trace->windows, window);
    reader->window = (__typeof__(reader->window)){true,
                                                  trace->dumps.count,
                                                  trace->allocations.count,
                                                  trace->peaks.count,
                                                  trace->counters.count,
                                                  trace->extras.count};
}

static void take_values(struct perfetto_reader *reader, struct sequence *sequence,
                        struct wire_reader message)
{
    struct fields fields;
    fields_read(message, &fields);
    struct trace_extra extra = {.window = (uint32_t)reader->trace->windows.count - 1,
                                .process = reader_process(reader, fields.numbers[VALUES_PID]),
                                .callsite = TRACE_NONE,
                                .heap = reader_text(reader, fields.bytes[VALUES_HEAP])};
    reader->trace->processes.items[extra.process].is_profiled = true;
    if (fields.numbers[VALUES_CALLSTACK]) {
        extra.callsite =
            reader_callsite(reader, sequence, extra.process, fields.numbers[VALUES_CALLSTACK]);
        reader->trace->damage.unreadable_samples += extra.callsite == TRACE_NONE;
    }
    for (struct wire_reader pairs = fields.bytes[VALUES_PAIRS]; wire_remaining(&pairs);) {
        extra.column = (uint32_t)wire_read_varint(&pairs);
        extra.value = (int64_t)wire_read_varint(&pairs);
        VECTOR_PUSH(&reader->trace->extras, extra);
    }
}

static void take_function(struct perfetto_reader *reader, struct wire_reader message)
{
    struct fields fields;
    fields_read(message, &fields);
    VECTOR_PUSH(&reader->trace->functions, {reader_text(reader, fields.bytes[DECLARED_NAME]),
                                            reader_text(reader, fields.bytes[DECLARED_SYSTEM_NAME]),
                                            reader_text(reader, fields.bytes[DECLARED_FILE]),
                                            (int64_t)fields.numbers[DECLARED_START_LINE]});
}

void reader_take_note(struct perfetto_reader *reader, struct sequence *sequence,
                      struct wire_reader message)
{
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == NOTE_WINDOW)
            take_window(reader, wire_as_bytes(&field));
        else if (field.number == NOTE_FUNCTION)
            take_function(reader, wire_as_bytes(&field));
        else if (field.number == NOTE_VALUES && reader->window.is_open)
            take_values(reader, sequence, wire_as_bytes(&field));
        else if (field.number == NOTE_SYMBOLS)
            reader_take_symbols(reader, wire_as_bytes(&field));
        else if (field.number == NOTE_WINDOW_END)
            reader->window.is_open = false;
    }
}

// Part of a dump would pass for all of it, with some heaps, values or names missing.
void reader_drop_unended_window(struct perfetto_reader *reader)
{
    if (!reader->window.is_open)
        return;
    struct trace *trace = reader->trace;
    struct trace_window *window = &trace->windows.items[--trace->windows.count];
    trace->samples.count = window->first_sample;
    trace_window_destroy(window);
    trace->dumps.count = reader->window.dumps;
    trace->allocations.count = reader->window.allocations;
    trace->peaks.count = reader->window.peaks;
    trace->counters.count = reader->window.counters;
    trace->extras.count = reader->window.extras;
    trace->damage.cut_short = 1;
    *reader_stat(reader, STAT_heapprofd_non_finalized_profile, TRACE_NONE) = 1;
    reader->window.is_open = false;
}
