// Sequences, and what is interned on them: strings, mappings, frames, stacks and our notes.
#include "base/memory.h"
#include "base/text.h"
#include "formats/perfetto_writer.h"

enum string_table {
    NAMES,
    BUILD_IDS,
    PATHS
};

struct out_sequence *writer_sequence(struct perfetto_writer *writer, const char *heap)
{
    // Far from the small ids of a system trace, to which this one may be joined.
    enum {
        FIRST_ID = 0x74700001
    };
    VECTOR_EACH (sequence, &writer->sequences)
        if (text_equal((*sequence)->heap, heap))
            return *sequence;
    struct out_sequence *sequence = NEW(struct out_sequence);
    sequence->id = FIRST_ID + (uint32_t)VECTOR_PUSH(&writer->sequences, sequence);
    sequence->heap = memory_copy_string(heap);
    return sequence;
}

size_t writer_begin_packet(struct perfetto_writer *writer, struct out_sequence *sequence,
                           int64_t time)
{
    size_t packet = wire_begin(writer->out, TRACE_PACKET);
    put_present(writer->out, PACKET_TIMESTAMP, (uint64_t)time);
    put_present(writer->out, PACKET_SEQUENCE, sequence->id);
    put_present(writer->out, PACKET_FLAGS,
                sequence->has_begun ? FLAG_NEEDS_STATE : FLAG_STATE_CLEARED);
    sequence->has_begun = true;
    return packet;
}

void writer_flush(struct perfetto_writer *writer, struct out_sequence *sequence)
{
    if (!sequence->interned.size)
        return;
    size_t packet = writer_begin_packet(writer, sequence, writer->last_time);
    wire_put_bytes(writer->out, PACKET_INTERNED, sequence->interned.data, sequence->interned.size);
    wire_end(writer->out, packet);
    sequence->interned.size = 0;
}

static void define_string(struct out_sequence *sequence, uint32_t field, uint64_t iid,
                          const void *data, size_t size)
{
    size_t entry = wire_begin(&sequence->interned, field);
    put_present(&sequence->interned, ENTRY_IID, iid);
    wire_put_bytes(&sequence->interned, STRING_TEXT, data, size);
    wire_end(&sequence->interned, entry);
}

static uint32_t string_iid(struct out_sequence *sequence, enum string_table table, const void *data,
                           size_t size)
{
    static const uint32_t fields[] = {INTERNED_NAMES, INTERNED_BUILD_IDS, INTERNED_PATHS};
    uint32_t count = interner_count(&sequence->strings[table]),
             iid = interner_add(&sequence->strings[table], data, size) + 1;
    if (iid > count)
        define_string(sequence, fields[table], iid, data, size);
    return iid;
}

void writer_note(struct perfetto_writer *writer, struct out_sequence *sequence, struct buffer *note,
                 bool is_last)
{
    if (note->size < (is_last ? 1 : CHUNK_BYTES))
        return;
    writer_flush(writer, sequence);
    AUTO(buffer_destroy) struct buffer text = {0};
    buffer_puts(&text, NOTE_PREFIX);
    buffer_append(&text, note->data, note->size);
    define_string(sequence, INTERNED_NAMES, (1ULL << 32) + sequence->next_note++, text.data,
                  text.size);
    writer_flush(writer, sequence);
    note->size = 0;
}

// A build ID that is not hexadecimal stays as it is.
static void append_raw_build_id(struct buffer *out, const char *text)
{
    size_t size = strlen(text);
    if (size % 2 || strspn(text, "0123456789abcdefABCDEF") != size) {
        buffer_puts(out, text);
        return;
    }
    for (; *text; text += 2)
        buffer_putc(out, (char)strtoul((char[]){text[0], text[1], 0}, NULL, 16));
}

// A module's key is the start of its ModuleSymbols message: its path and its build ID.
static uint32_t module_of(struct perfetto_writer *writer, struct out_sequence *sequence,
                          const struct mapping *mapping, uint32_t *mapping_iid)
{
    const char *file = mapping ? profile_text(writer->profile, mapping->file) : TRACE_NO_ADDRESS;
    AUTO(buffer_destroy) struct buffer path = {0}, build_id = {0}, key = {0};
    buffer_printf(&path, "/%s", file + (*file == '/'));
    append_raw_build_id(&build_id, mapping ? profile_text(writer->profile, mapping->build_id) : "");
    wire_put_bytes(&key, SYMBOLS_PATH, path.data, path.size);
    wire_put_bytes(&key, SYMBOLS_BUILD_ID, buffer_text(&build_id), build_id.size);
    uint32_t module = interner_add(&writer->modules, key.data, key.size);

    // By where it was loaded, not by its range, which grows as more of its code is met.
    uint64_t place[] = {module, mapping ? mapping->start - mapping->file_offset : 0};
    uint32_t count = interner_count(&sequence->mappings);
    *mapping_iid = interner_add(&sequence->mappings, place, sizeof place) + 1;
    if (*mapping_iid <= count)
        return module;
    uint32_t path_iid = string_iid(sequence, PATHS, path.data + 1, path.size - 1),
             build_iid = string_iid(sequence, BUILD_IDS, build_id.data, build_id.size);
    struct buffer *out = &sequence->interned;
    size_t entry = wire_begin(out, INTERNED_MAPPINGS);
    put_present(out, ENTRY_IID, *mapping_iid);
    put_present(out, MAPPING_BUILD_ID, build_iid);
    put_present(out, MAPPING_PATH, path_iid);
    if (mapping) {
        wire_put_number(out, MAPPING_START, mapping->start);
        wire_put_number(out, MAPPING_END, mapping->limit);
        wire_put_number(out, MAPPING_EXACT_OFFSET, mapping->file_offset);
    }
    wire_end(out, entry);
    return module;
}

static uint32_t frame_iid(struct perfetto_writer *writer, struct out_sequence *sequence,
                          uint32_t location_index)
{
    uint32_t iid = map_get(&sequence->frame_by_location, location_index), mapping_iid = 0;
    if (iid != MAP_NONE)
        return iid;
    const struct location *location = &writer->profile->locations.items[location_index];
    AUTO(buffer_destroy) struct buffer lines = {0};
    const char *name = writer_append_lines(writer, location, &lines);
    uint32_t line_set = interner_add(&writer->line_sets, buffer_text(&lines), lines.size);
    const struct mapping *mapping = location->mapping == PROFILE_NONE
                                        ? &(struct mapping){0}
                                        : &writer->profile->mappings.items[location->mapping];
    uint64_t rel_pc = mapping_file_offset(mapping, location->address);
    bool has_address =
        location->address || (!location->line_count && location->mapping != PROFILE_NONE);
    uint32_t place =
        has_address ? writer_claim_place(writer, module_of(writer, sequence, mapping, &mapping_iid),
                                         rel_pc, line_set)
                    : PROFILE_NONE;
    if (place == PROFILE_NONE) {
        rel_pc = line_set + 1;
        place = writer_claim_place(writer, module_of(writer, sequence, NULL, &mapping_iid), rel_pc,
                                   line_set);
    }
    uint64_t key[] = {mapping_iid, rel_pc};
    uint32_t count = interner_count(&sequence->frames);
    iid = interner_add(&sequence->frames, key, sizeof key) + 1;
    map_put(&sequence->frame_by_location, location_index, iid);
    if (iid <= count)
        return iid;
    VECTOR_PUSH(&sequence->place_by_frame, place);
    uint32_t name_iid = string_iid(sequence, NAMES, name, strlen(name));
    size_t entry = wire_begin(&sequence->interned, INTERNED_FRAMES);
    put_present(&sequence->interned, ENTRY_IID, iid);
    put_present(&sequence->interned, FRAME_NAME, name_iid);
    put_present(&sequence->interned, FRAME_MAPPING, mapping_iid);
    put_present(&sequence->interned, FRAME_REL_PC, rel_pc);
    wire_end(&sequence->interned, entry);
    return iid;
}

uint32_t writer_callstack(struct perfetto_writer *writer, struct out_sequence *sequence,
                          const struct sample *sample)
{
    uint64_t slice = map_key_of_pair(sample->first_location, sample->depth);
    uint32_t iid = sample->depth ? map_get(&sequence->callstack_by_slice, slice) : 0;
    if (iid != MAP_NONE)
        return iid;
    AUTO(buffer_destroy) struct buffer frames = {0};
    for (uint32_t i = sample->depth; i-- > 0;)
        put_present(&frames, CALLSTACK_FRAMES,
                    frame_iid(writer, sequence, profile_stack(writer->profile, sample)[i]));
    uint32_t count = interner_count(&sequence->callstacks);
    iid = interner_add(&sequence->callstacks, frames.data, frames.size) + 1;
    map_put(&sequence->callstack_by_slice, slice, iid);
    if (iid > count) {
        size_t entry = wire_begin(&sequence->interned, INTERNED_CALLSTACKS);
        put_present(&sequence->interned, ENTRY_IID, iid);
        buffer_append(&sequence->interned, frames.data, frames.size);
        wire_end(&sequence->interned, entry);
    }
    if (sequence->interned.size >= CHUNK_BYTES)
        writer_flush(writer, sequence);
    return iid;
}

void writer_forget_indexes(struct perfetto_writer *writer)
{
    VECTOR_EACH (each, &writer->sequences) {
        map_destroy(&(*each)->frame_by_location);
        map_destroy(&(*each)->callstack_by_slice);
    }
}

void writer_destroy_stacks(struct perfetto_writer *writer)
{
    VECTOR_EACH (each, &writer->sequences) {
        struct out_sequence *sequence = *each;
        struct interner *tables[] = {&sequence->strings[NAMES], &sequence->strings[BUILD_IDS],
                                     &sequence->strings[PATHS], &sequence->mappings,
                                     &sequence->frames,         &sequence->callstacks,
                                     &sequence->totals_keys};
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            interner_destroy(tables[i]);
        VECTOR_FREE(&sequence->totals);
        VECTOR_FREE(&sequence->place_by_frame);
        map_destroy(&sequence->used_callstacks);
        map_destroy(&sequence->used_frames);
        buffer_destroy(&sequence->interned);
        free(sequence->heap);
        free(sequence);
    }
    struct interner *tables[] = {&writer->modules, &writer->place_keys, &writer->line_sets,
                                 &writer->declared, &writer->declarations};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        interner_destroy(tables[i]);
    VECTOR_FREE(&writer->sequences);
    VECTOR_FREE(&writer->places);
    VECTOR_FREE(&writer->declaration_by_name);
    VECTOR_FREE(&writer->due_places);
}
