// Interned strings, mappings, frames and stacks, which become rows once a sample uses them.
#include "base/text.h"
#include "formats/limits.h"
#include "formats/perfetto_reader.h"

struct lookup {
    struct perfetto_reader *reader;
    struct sequence *sequence;
    uint32_t process;
    struct wire_source source;
};

uint64_t tables_add(struct tables *tables, enum table table, struct wire_reader entry)
{
    uint64_t iid = 0;
    struct wire_reader rest = entry;
    for (struct wire_field field; wire_next(&rest, &field);)
        iid = field.number == ENTRY_IID ? wire_as_number(&field) : iid;
    if (map_get(&tables->entry_by_iid[table], iid) == MAP_NONE)
        map_put(&tables->entry_by_iid[table], iid,
                interner_add(&tables->entries, entry.next, wire_remaining(&entry)));
    return iid;
}

void tables_destroy(struct tables *tables)
{
    for (size_t i = 0; i < TABLE_COUNT; i++)
        map_destroy(&tables->entry_by_iid[i]);
    map_destroy(&tables->resolved);
    interner_destroy(&tables->entries);
    *tables = (struct tables){0};
}

static bool take_if_note(struct perfetto_reader *reader, struct sequence *sequence,
                         struct wire_reader entry)
{
    struct fields fields;
    fields_read(entry, &fields);
    struct wire_reader text = fields.bytes[STRING_TEXT];
    if (wire_remaining(&text) < strlen(NOTE_PREFIX) ||
        memcmp(text.next, NOTE_PREFIX, strlen(NOTE_PREFIX)) != 0)
        return false;
    text.next += strlen(NOTE_PREFIX);
    reader_take_note(reader, sequence, text);
    return true;
}

void reader_take_interned(struct perfetto_reader *reader, struct sequence *sequence,
                          struct wire_reader message)
{
    static const uint32_t numbers[TABLE_COUNT] = {
        INTERNED_NAMES,    INTERNED_BUILD_IDS, INTERNED_PATHS,     INTERNED_SOURCES,
        INTERNED_MAPPINGS, INTERNED_FRAMES,    INTERNED_CALLSTACKS};
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == INTERNED_NAMES && take_if_note(reader, sequence, wire_as_bytes(&field)))
            continue;
        for (enum table table = 0; table < TABLE_COUNT; table++)
            if (field.number == numbers[table])
                tables_add(&sequence->tables, table, wire_as_bytes(&field));
    }
}

// Android 10's tables come first, and hold every kind of string as a name.
static bool find(struct lookup *lookup, enum table table, uint64_t iid, struct wire_reader *entry,
                 uint32_t *id)
{
    const struct tables *tables = &lookup->sequence->old_tables;
    *id = map_get(&tables->entry_by_iid[table < TABLE_MAPPINGS ? TABLE_NAMES : table], iid);
    if (*id == MAP_NONE) {
        tables = &lookup->sequence->tables;
        *id = map_get(&tables->entry_by_iid[table], iid);
    }
    if (*id == MAP_NONE)
        return false;
    const struct interned *bytes = &tables->entries.entries.items[*id];
    lookup->source.start = (const uint8_t *)bytes->data;
    *entry = (struct wire_reader){lookup->source.start, lookup->source.start + bytes->size,
                                  &lookup->source};
    *id = *id * 2 + (tables == &lookup->sequence->old_tables);
    return true;
}

static bool fail(struct lookup *lookup, enum trace_stat_kind kind)
{
    reader_count(lookup->reader, kind, TRACE_NONE, 1);
    return false;
}

static bool find_string(struct lookup *lookup, enum table table, uint64_t iid,
                        struct wire_reader *text)
{
    uint32_t id;
    *text = (struct wire_reader){0};
    if (!find(lookup, table, iid, text, &id))
        return iid == 0 || fail(lookup, STAT_stackprofile_invalid_string_id);
    struct fields fields;
    fields_read(*text, &fields);
    *text = fields.bytes[STRING_TEXT];
    return true;
}

static string_id hex_of(struct perfetto_reader *reader, struct wire_reader bytes)
{
    AUTO(buffer_destroy) struct buffer hex = {0};
    text_append_hex(&hex, bytes.next, wire_remaining(&bytes));
    return interner_add_string(&reader->trace->strings, buffer_text(&hex));
}

static bool join_path(struct lookup *lookup, struct wire_reader mapping, struct buffer *path)
{
    enum {
        LONGEST_PATH = 1 << 16
    };
    for (struct wire_field field; wire_next(&mapping, &field);) {
        if (field.number != MAPPING_PATH)
            continue;
        for (struct wire_reader ids = wire_as_numbers(&field), part; wire_remaining(&ids);) {
            if (!find_string(lookup, TABLE_PATHS, wire_read_varint(&ids), &part))
                return false;
            if (path->size + wire_remaining(&part) > LONGEST_PATH)
                return fail(lookup, STAT_stackprofile_invalid_string_id);
            buffer_putc(path, '/');
            if (wire_remaining(&part))
                buffer_append(path, part.next, wire_remaining(&part));
        }
    }
    return true;
}

static bool resolve_mapping(struct lookup *lookup, uint64_t iid, uint32_t *row)
{
    struct perfetto_reader *reader = lookup->reader;
    struct trace_mapping mapping = {0};
    AUTO(buffer_destroy) struct buffer path = {0};
    struct wire_reader entry, build_id;
    if (find(lookup, TABLE_MAPPINGS, iid, &entry, row)) {
        struct fields fields;
        fields_read(entry, &fields);
        if (!find_string(lookup, TABLE_BUILD_IDS, fields.numbers[MAPPING_BUILD_ID], &build_id) ||
            !join_path(lookup, entry, &path))
            return false;
        const char *name = buffer_text(&path);
        mapping = (struct trace_mapping){
            fields.numbers[MAPPING_EXACT_OFFSET],
            fields.numbers[MAPPING_START_OFFSET],
            fields.numbers[MAPPING_START],
            fields.numbers[MAPPING_END],
            fields.numbers[MAPPING_LOAD_BIAS],
            interner_add_string(&reader->trace->strings, name + text_starts_with(name, "//")),
            hex_of(reader, build_id)};
    } else if (iid) {
        return fail(lookup, STAT_stackprofile_invalid_mapping_id);
    }
    struct {
        struct trace_mapping mapping;
        uint64_t process;
    } key = {mapping, mapping.start || mapping.end ? lookup->process : 0};
    *row = interner_add(&reader->mapping_keys, &key, sizeof key);
    if (*row < reader->trace->mappings.count)
        return true;
    VECTOR_PUSH(&reader->trace->mappings, mapping);
    if (!mapping.build_id && text_starts_with(buffer_text(&path), "/data/local/tmp/"))
        reader_count(reader, STAT_symbolization_tmp_build_id_not_found, TRACE_NONE, 1);
    return true;
}

static string_id kind_of(struct perfetto_reader *reader, const struct fields *frame)
{
    static const char *const kinds[] = {"",    "native", "kernel", "interpreted",
                                        "jit", "gc",     "runtime"};
    return frame->numbers[FRAME_KIND] && frame->numbers[FRAME_KIND] < COUNT_OF(kinds)
               ? interner_add_string(&reader->trace->strings, kinds[frame->numbers[FRAME_KIND]])
               : reader_text(reader, frame->bytes[FRAME_KIND_TEXT]);
}

// While old tables are in use, any entry may lead to one of theirs.
static struct map *resolved_of(struct sequence *sequence)
{
    return interner_count(&sequence->old_tables.entries) ? &sequence->old_tables.resolved
                                                         : &sequence->tables.resolved;
}

static bool resolve_frame(struct lookup *lookup, uint64_t iid, uint32_t *row)
{
    struct perfetto_reader *reader = lookup->reader;
    struct trace *trace = reader->trace;
    struct wire_reader entry, name, file;
    uint32_t id;
    if (!find(lookup, TABLE_FRAMES, iid, &entry, &id))
        return fail(lookup, STAT_stackprofile_invalid_frame_id);
    uint64_t known = map_key_of_pair(lookup->process, id * 2);
    *row = map_get(resolved_of(lookup->sequence), known);
    if (*row != MAP_NONE)
        return true;
    struct fields fields;
    fields_read(entry, &fields);
    struct trace_frame frame = {.rel_pc = fields.numbers[FRAME_REL_PC], .first_symbol = TRACE_NONE};
    if (!find_string(lookup, TABLE_NAMES, fields.numbers[FRAME_NAME], &name) ||
        !find_string(lookup, TABLE_SOURCES, fields.numbers[FRAME_SOURCE], &file) ||
        !resolve_mapping(lookup, fields.numbers[FRAME_MAPPING], &frame.mapping))
        return false;
    frame.name = reader_text(reader, name);
    frame.kind = kind_of(reader, &fields);
    struct trace_symbol symbol = {frame.name, reader_text(reader, file),
                                  (uint32_t)fields.numbers[FRAME_LINE],
                                  (uint32_t)trace->symbols.count};
    uint64_t key[] = {map_key_of_pair(frame.mapping, frame.name), frame.rel_pc,
                      fields.numbers[FRAME_MAPPING] ? 0
                                                    : map_key_of_pair(symbol.file, symbol.line)};
    *row = interner_add(&reader->frame_keys, key, sizeof key);
    map_put(resolved_of(lookup->sequence), known, *row);
    if (*row < trace->frames.count)
        return true;
    if (symbol.file) {
        frame.first_symbol = (uint32_t)VECTOR_PUSH(&trace->symbols, symbol);
        frame.symbol_count = 1;
    }
    VECTOR_PUSH(&trace->frames, frame);
    return true;
}

static uint32_t child_of(struct perfetto_reader *reader, uint32_t parent, uint32_t frame)
{
    uint32_t child = map_get(&reader->callsite_by_key, map_key_of_pair(parent, frame));
    if (child != MAP_NONE)
        return child;
    uint32_t depth = parent == TRACE_NONE ? 0 : reader->trace->callsites.items[parent].depth + 1;
    if (depth >= LIMIT_STACK_DEPTH && !reader->error)
        reader->error = error_create(LIMIT_STACK_DEPTH_CAUSE);
    child = (uint32_t)VECTOR_PUSH(&reader->trace->callsites, {parent, frame, depth});
    map_put(&reader->callsite_by_key, map_key_of_pair(parent, frame), child);
    return child;
}

static bool resolve_stack(struct lookup *lookup, uint64_t iid, uint32_t *callsite)
{
    struct perfetto_reader *reader = lookup->reader;
    struct wire_reader entry;
    uint32_t id, frame;
    if (!find(lookup, TABLE_CALLSTACKS, iid, &entry, &id))
        return fail(lookup, STAT_stackprofile_invalid_callstack_id);
    uint64_t known = map_key_of_pair(lookup->process, id * 2 + 1);
    *callsite = map_get(resolved_of(lookup->sequence), known);
    if (*callsite != MAP_NONE)
        return true;
    for (struct wire_field field; wire_next(&entry, &field);) {
        if (field.number != CALLSTACK_FRAMES)
            continue;
        for (struct wire_reader ids = wire_as_numbers(&field); wire_remaining(&ids);) {
            if (++reader->frames_resolved > LIMIT_TRACE_FRAMES && !reader->error)
                reader->error = error_create("its stacks hold more than the limit of %zu frames",
                                             LIMIT_TRACE_FRAMES);
            if (reader->error || !resolve_frame(lookup, wire_read_varint(&ids), &frame))
                return false;
            *callsite = child_of(reader, *callsite, frame);
        }
    }
    if (*callsite == TRACE_NONE)
        return fail(lookup, STAT_stackprofile_empty_callstack);
    map_put(resolved_of(lookup->sequence), known, *callsite);
    return true;
}

uint32_t reader_callsite(struct perfetto_reader *reader, struct sequence *sequence,
                         uint32_t process, uint64_t iid)
{
    struct lookup lookup = {reader, sequence, process, {0}};
    uint32_t callsite = TRACE_NONE;
    bool is_whole = resolve_stack(&lookup, iid, &callsite);
    if (lookup.source.error && !reader->error)
        reader->error =
            error_create("an entry of stack %llu is malformed", (unsigned long long)iid);
    error_destroy(lookup.source.error);
    return is_whole ? callsite : TRACE_NONE;
}

void reader_resolve_old_tables(struct perfetto_reader *reader, struct sequence *sequence,
                               uint32_t process)
{
    struct lookup lookup = {reader, sequence, process, {0}};
    uint32_t row;
    VECTOR_EACH (iid, &sequence->old_frames)
        resolve_frame(&lookup, *iid, &row);
    error_destroy(lookup.source.error); // it matters only if a stack uses that frame
    VECTOR_EACH (iid, &sequence->old_callstacks)
        reader_callsite(reader, sequence, process, *iid);
}

static void take_address(struct perfetto_reader *reader, uint64_t module,
                         struct wire_reader message)
{
    struct trace *trace = reader->trace;
    uint32_t first = (uint32_t)trace->symbols.count;
    uint64_t key[] = {module, 0};
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == ADDRESS_REL_PC)
            key[1] = wire_as_number(&field);
        if (field.number != ADDRESS_LINES)
            continue;
        struct fields line;
        fields_read(wire_as_bytes(&field), &line);
        VECTOR_PUSH(&trace->symbols, {reader_text(reader, line.bytes[LINE_NAME]),
                                      reader_text(reader, line.bytes[LINE_FILE]),
                                      (uint32_t)line.numbers[LINE_NUMBER], first});
    }
    if (trace->symbols.count == first)
        return;
    uint32_t index = interner_add(&reader->symbol_keys, key, sizeof key);
    if (index == reader->named.count)
        VECTOR_PUSH(&reader->named, {0});
    reader->named.items[index].first_symbol = first;
    reader->named.items[index].symbol_count = (uint32_t)trace->symbols.count - first;
}

void reader_take_symbols(struct perfetto_reader *reader, struct wire_reader message)
{
    struct fields fields;
    fields_read(message, &fields);
    string_id path = reader_text(reader, fields.bytes[SYMBOLS_PATH]);
    uint64_t module = map_key_of_pair(path, hex_of(reader, fields.bytes[SYMBOLS_BUILD_ID]));
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == SYMBOLS_ADDRESSES)
            take_address(reader, module, wire_as_bytes(&field));
}

void reader_apply_symbols(struct perfetto_reader *reader)
{
    AUTO(map_destroy) struct map used = {0};
    VECTOR_EACH (frame, &reader->trace->frames) {
        const struct trace_mapping *mapping = &reader->trace->mappings.items[frame->mapping];
        uint64_t key[] = {map_key_of_pair(mapping->name, mapping->build_id), frame->rel_pc};
        uint32_t index = interner_find(&reader->symbol_keys, key, sizeof key);
        if (index == INTERNER_NONE)
            continue;
        frame->first_symbol = reader->named.items[index].first_symbol;
        frame->symbol_count = reader->named.items[index].symbol_count;
        map_put(&used, index, 0);
    }
    reader_count(reader, STAT_stackprofile_invalid_frame_id, TRACE_NONE,
                 reader->named.count - used.count);
}
