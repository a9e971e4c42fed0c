// The binary CPU profiles of gperftools, old Go and Java.
#include "base/clock.h"
#include "formats/legacy.h"
#include "formats/limits.h"

struct word_reader {
    const unsigned char *bytes;
    size_t size, offset, width;
    bool is_big_endian;
};

static size_t words_left(const struct word_reader *reader)
{
    return (reader->size - reader->offset) / reader->width;
}

static uint64_t take_word(struct word_reader *reader)
{
    uint64_t word = 0;
    for (size_t i = 0; i < reader->width; i++)
        word = word << 8 |
               reader->bytes[reader->offset + (reader->is_big_endian ? i : reader->width - 1 - i)];
    reader->offset += reader->width;
    return word;
}

// The header is 0, 3, whether it is Java's, the period in microseconds, and 0.
static bool read_header(const void *data, size_t size, struct word_reader *reader,
                        uint64_t header[5])
{
    for (size_t form = 0; form < 4; form++) {
        *reader = (struct word_reader){data, size, 0, form < 2 ? 4 : 8, form % 2};
        if (words_left(reader) < 5)
            return false;
        for (size_t i = 0; i < 5; i++)
            header[i] = take_word(reader);
        if (header[0] == 0 && header[1] == 3 && header[2] <= 1 && header[3] && header[4] == 0)
            return true;
    }
    return false;
}

bool legacy_cpu_detect(const void *data, size_t size)
{
    struct word_reader reader;
    uint64_t header[5];
    return read_header(data, size, &reader, header);
}

static struct error *read_records(struct word_reader *reader, struct legacy *legacy,
                                  bool lowers_callers)
{
    struct profile *profile = legacy->profile;
    while (reader->offset < reader->size) {
        size_t start = reader->offset, first = profile->stacks.count;
        bool has_head = words_left(reader) >= 2;
        uint64_t count = has_head ? take_word(reader) : 0, depth = has_head ? take_word(reader) : 0;
        if (!has_head || depth > words_left(reader))
            return error_create("offset %zu: a record is cut short", start);
        if (depth > LIMIT_STACK_DEPTH)
            return error_create("offset %zu: %s", start, LIMIT_STACK_DEPTH_CAUSE);
        for (uint64_t i = 0; i < depth; i++) {
            uint64_t address = take_word(reader);
            if (count == 0 && depth == 1 && address == 0)
                return NULL;
            legacy_push_address(legacy, address - (lowers_callers && i));
        }
        int64_t *values = profile_values(profile, profile_add_sample(profile, first));
        if (__builtin_mul_overflow(count, profile->period, &values[1]))
            return error_create("offset %zu: %s", start, LEGACY_OVERFLOW_CAUSE);
        values[0] = (int64_t)count;
    }
    legacy_note_incomplete(profile);
    return NULL;
}

// A frame that nearly every stack has in second place is the profiler's signal handler.
static void drop_handler_frame(struct profile *profile)
{
    AUTO(map_destroy) struct map times_second = {0};
    uint32_t handler = PROFILE_NONE;
    VECTOR_EACH (sample, &profile->samples) {
        if (sample->depth < 2)
            continue;
        uint32_t second = profile_stack(profile, sample)[1],
                 times = map_get(&times_second, second) + 1;
        map_put(&times_second, second, times);
        if (times + 1 >= profile->samples.count - profile->samples.count / 32)
            handler = second;
    }
    VECTOR_EACH (sample, &profile->samples)
        if (sample->depth >= 2 && profile_stack(profile, sample)[1] == handler)
            legacy_drop_second_frame(profile, sample);
}

// Numbers the locations that are still in use afresh, in order of first use.
static void renumber_locations(struct legacy *legacy)
{
    struct profile *profile = legacy->profile, old = *profile;
    memset(&profile->locations, 0, sizeof profile->locations);
    memset(&profile->stacks, 0, sizeof profile->stacks);
    VECTOR_RESERVE(&profile->stacks, old.stacks.count);
    legacy_destroy(legacy);
    VECTOR_EACH (sample, &profile->samples) {
        const uint32_t *stack = profile_stack(&old, sample);
        sample->first_location = (uint32_t)profile->stacks.count;
        for (uint32_t i = 0; i < sample->depth; i++)
            legacy_push_address(legacy, old.locations.items[stack[i]].address);
    }
    VECTOR_FREE(&old.locations);
    VECTOR_FREE(&old.stacks);
}

struct error *legacy_cpu_read(const void *data, size_t size, struct profile *profile)
{
    struct word_reader reader;
    uint64_t header[5];
    if (!read_header(data, size, &reader, header))
        return error_create("offset 0: this is not a binary CPU profile");
    bool is_java = header[2];
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    int64_t period_ns;
    if (__builtin_mul_overflow(header[3], NS_PER_US, &period_ns))
        return error_create("offset 0: the period is more nanoseconds than 63 bits can hold");
    legacy_set_period(profile, "cpu", "nanoseconds", period_ns);
    legacy_drop_profiler_frames(profile);
    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    TRY(read_records(&reader, &legacy, !is_java));

    struct buffer rest = {0};
    buffer_append(&rest, reader.bytes + reader.offset, size - reader.offset);
    AUTO(text_lines_destroy) struct text_lines lines;
    TRY(error_wrap(text_lines_split(&lines, &rest), "after offset %zu", reader.offset));
    if (is_java)
        return error_wrap(legacy_java_read_names(&lines, &legacy), "after offset %zu",
                          reader.offset);
    drop_handler_frame(profile);
    drop_handler_frame(profile);
    renumber_locations(&legacy);
    legacy_read_mappings(&lines, false, profile);
    legacy_drop_repeated_leaves(profile);
    return NULL;
}
