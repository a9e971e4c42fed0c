// Java methods' names from before obfuscation, which apply to the frames of one app.
#include "formats/perfetto_reader.h"

enum {
    MAP_PACKAGE = 1,
    MAP_CLASSES = 3,
    MEMBER_OBFUSCATED = 1,
    MEMBER_ORIGINAL = 2,
    CLASS_METHODS = 4
};

static void take_class(struct perfetto_reader *reader, string_id package,
                       struct wire_reader message)
{
    struct trace *trace = reader->trace;
    struct fields owner, method;
    fields_read(message, &owner);
    const char *from = trace_text(trace, reader_text(reader, owner.bytes[MEMBER_OBFUSCATED])),
               *to = trace_text(trace, reader_text(reader, owner.bytes[MEMBER_ORIGINAL]));
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number != CLASS_METHODS)
            continue;
        fields_read(wire_as_bytes(&field), &method);
        const char *own = trace_text(trace, reader_text(reader, method.bytes[MEMBER_ORIGINAL]));
        AUTO_FREE char *obfuscated = string_format(
            "%s.%s", from, trace_text(trace, reader_text(reader, method.bytes[MEMBER_OBFUSCATED])));
        // A method that was moved from another class has that class in its name.
        AUTO_FREE char *original =
            strchr(own, '.') ? string_format("%s", own) : string_format("%s.%s", to, own);
        map_put(&reader->renames,
                map_key_of_pair(package, interner_add_string(&trace->strings, obfuscated)),
                interner_add_string(&trace->strings, original));
    }
}

void reader_take_renames(struct perfetto_reader *reader, struct wire_reader message)
{
    struct fields fields;
    fields_read(message, &fields);
    string_id package = reader_text(reader, fields.bytes[MAP_PACKAGE]);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == MAP_CLASSES)
            take_class(reader, package, wire_as_bytes(&field));
}

// An app's code lies in a folder whose name is its package, a dash and a random part.
void reader_apply_renames(struct perfetto_reader *reader)
{
    struct trace *trace = reader->trace;
    VECTOR_EACH (frame, &trace->frames) {
        const char *path = trace_text(trace, trace->mappings.items[frame->mapping].name);
        while (reader->renames.count && (path = strchr(path, '/'))) {
            path++;
            string_id package = interner_find(&trace->strings, path, strcspn(path, "-/")),
                      original = map_get(&reader->renames, map_key_of_pair(package, frame->name));
            frame->original_name = original == MAP_NONE ? frame->original_name : original;
        }
    }
}
