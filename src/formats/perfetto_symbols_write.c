// The lines of frames, which travel apart from them, by module and address.
//
// trace_processor gives each process frames of its own as its samples use them, applies lines only
// to the frames that it has by then, and reports an error for lines that have none. So a place's
// lines follow each window in which a process first used it, and go in a note if only notes did.
#include "base/text.h"
#include "base/wire_read.h"
#include "formats/perfetto_writer.h"

// A trace knows a function by its name and file. One that shares both with another, as an
// overload may, goes by its linkage name.
static const char *declare(struct perfetto_writer *writer, const struct function *function)
{
    const struct profile *profile = writer->profile;
    const char *name = profile_text(profile, function->name),
               *system_name = profile_text(profile, function->system_name);
    uint32_t linkage = interner_add_string(&writer->declarations, system_name);
    for (;; name = system_name) {
        AUTO(buffer_destroy) struct buffer key = {0};
        put_text(&key, DECLARED_NAME, name);
        put_text(&key, DECLARED_FILE, profile_text(profile, function->file));
        uint32_t index = interner_add(&writer->declared, key.data, key.size);
        if (index == writer->declaration_by_name.count) {
            VECTOR_PUSH(&writer->declaration_by_name, linkage);
            put_text(&key, DECLARED_SYSTEM_NAME, system_name);
            wire_put_number(&key, DECLARED_START_LINE, (uint64_t)function->start_line);
            if (function->start_line || !text_equal(name, system_name))
                wire_put_bytes(&writer->functions, NOTE_FUNCTION, key.data, key.size);
        }
        if (writer->declaration_by_name.items[index] == linkage || name == system_name ||
            !*system_name)
            return name;
    }
}

const char *writer_append_lines(struct perfetto_writer *writer, const struct location *location,
                                struct buffer *out)
{
    const char *name = "";
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct line *line = profile_line_at(writer->profile, location, i);
        const struct function *function = profile_function_of(writer->profile, line);
        name = declare(writer, function);
        size_t entry = wire_begin(out, ADDRESS_LINES);
        put_text(out, LINE_NAME, name);
        if (function->file)
            put_text(out, LINE_FILE, profile_text(writer->profile, function->file));
        wire_put_number(out, LINE_NUMBER, line->number > 0 ? (uint32_t)line->number : 0);
        wire_end(out, entry);
    }
    return name;
}

uint32_t writer_claim_place(struct perfetto_writer *writer, uint32_t module, uint64_t rel_pc,
                            uint32_t line_set)
{
    uint64_t key[] = {module, rel_pc};
    uint32_t place = interner_add(&writer->place_keys, key, sizeof key);
    if (place == writer->places.count)
        VECTOR_PUSH(&writer->places, {.rel_pc = rel_pc, .module = module, .line_set = line_set});
    return writer->places.items[place].line_set == line_set ? place : PROFILE_NONE;
}

static void make_due(struct perfetto_writer *writer, uint32_t index, enum carrier carrier)
{
    struct out_place *place = &writer->places.items[index];
    if (!writer->line_sets.entries.items[place->line_set].size ||
        (carrier == IN_NOTE && place->is_written))
        return;
    if (!place->due)
        VECTOR_PUSH(&writer->due_places, index);
    place->due = MAX(place->due, carrier);
}

void writer_use_callstack(struct perfetto_writer *writer, struct out_sequence *sequence,
                          uint32_t pid, uint32_t callstack, enum carrier carrier)
{
    uint64_t key = map_key_of_pair(pid, callstack);
    if (!callstack || map_get(&sequence->used_callstacks, key) != MAP_NONE)
        return;
    if (carrier == IN_PACKET)
        map_put(&sequence->used_callstacks, key, 0);
    const struct interned *frames = &sequence->callstacks.entries.items[callstack - 1];
    struct wire_source source;
    struct wire_reader reader = wire_reader_start(&source, frames->data, frames->size);
    for (struct wire_field frame; wire_next(&reader, &frame);)
        if (carrier == IN_NOTE ||
            map_put(&sequence->used_frames, map_key_of_pair(pid, (uint32_t)frame.value), 0) ==
                MAP_NONE)
            make_due(writer, sequence->place_by_frame.items[frame.value - 1], carrier);
}

// Writes a ModuleSymbols message, and empties it.
static void write_module(struct perfetto_writer *writer, struct out_sequence *sequence,
                         struct buffer *message, enum carrier carrier)
{
    if (carrier == IN_NOTE) {
        AUTO(buffer_destroy) struct buffer note = {0};
        wire_put_bytes(&note, NOTE_SYMBOLS, message->data, message->size);
        writer_note(writer, sequence, &note, true);
    } else {
        size_t packet = writer_begin_packet(writer, sequence, writer->last_time);
        wire_put_bytes(writer->out, PACKET_SYMBOLS, message->data, message->size);
        wire_end(writer->out, packet);
    }
    message->size = 0;
}

static int compare_places(const void *left, const void *right)
{
    const struct out_place *a = left, *b = right;
    if (a->module != b->module)
        return COMPARE(a->module, b->module);
    return a->due != b->due ? COMPARE(a->due, b->due) : COMPARE(a->rel_pc, b->rel_pc);
}

static void write_due_places(struct perfetto_writer *writer, struct out_sequence *sequence)
{
    VECTOR(struct out_place) due = {0};
    VECTOR_EACH (index, &writer->due_places) {
        struct out_place *place = &writer->places.items[*index];
        VECTOR_PUSH(&due, *place);
        place->due = NOT_CARRIED;
        place->is_written = true;
    }
    writer->due_places.count = 0;
    VECTOR_SORT(&due, compare_places);

    AUTO(buffer_destroy) struct buffer message = {0};
    VECTOR_EACH (place, &due) {
        const struct interned *module = &writer->modules.entries.items[place->module],
                              *lines = &writer->line_sets.entries.items[place->line_set];
        if (!message.size)
            buffer_append(&message, module->data, module->size);
        size_t entry = wire_begin(&message, SYMBOLS_ADDRESSES);
        put_present(&message, ADDRESS_REL_PC, place->rel_pc);
        buffer_append(&message, lines->data, lines->size);
        wire_end(&message, entry);
        if (message.size >= CHUNK_BYTES || place + 1 == due.items + due.count ||
            place[1].module != place->module || place[1].due != place->due)
            write_module(writer, sequence, &message, place->due);
    }
    VECTOR_FREE(&due);
}

// How many bytes of whole entries, from `entries`, make a chunk.
static size_t chunk_size(const char *entries, size_t size)
{
    struct wire_source source;
    struct wire_reader reader = wire_reader_start(&source, entries, size);
    struct wire_field field;
    while (size - wire_remaining(&reader) < CHUNK_BYTES && wire_next(&reader, &field))
        continue;
    return size - wire_remaining(&reader);
}

void writer_write_symbols(struct perfetto_writer *writer, struct out_sequence *sequence)
{
    write_due_places(writer, sequence);
    for (size_t done = 0, size; done < writer->functions.size; done += size) {
        size = chunk_size(writer->functions.data + done, writer->functions.size - done);
        writer_note(writer, sequence, &(struct buffer){writer->functions.data + done, size, 0},
                    true);
    }
    buffer_destroy(&writer->functions);
}
