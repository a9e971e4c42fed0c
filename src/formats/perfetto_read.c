// The stream of packets: their compression, and the state of their sequences.
#include <errno.h>

#include "base/inflate.h"
#include "base/memory.h"
#include "formats/limits.h"
#include "formats/perfetto.h"
#include "formats/perfetto_framing.h"
#include "formats/perfetto_reader.h"

// The fields of a packet that matter here.
struct packet {
    uint64_t sequence, flags, time, clock;
    bool has_time, follows_a_loss;
    struct wire_reader interned, defaults, payload;
    uint32_t payload_kind;
};

// A pprof file may start with the same tag, for its sample types: two numbers each.
bool perfetto_detect(const void *head, size_t size)
{
    const uint8_t *next = head, *end = next + size;
    while (next < end) {
        const uint8_t *contents = end;
        uint64_t packet_size;
        enum framing framing = frame_packet(next, end, &contents, &packet_size);
        if (framing == FRAME_BAD || contents == end)
            return false;
        next = framing == FRAME_WHOLE ? contents + packet_size : end;
        if (packet_size && *contents != 0x08 && *contents != 0x10)
            return next == end || *next == TRACE_PACKET_TAG;
    }
    return false;
}

static void read_envelope(struct wire_reader message, struct packet *packet)
{
    for (struct wire_field field; wire_next(&message, &field);) {
        switch (field.number) {
        case PACKET_TIMESTAMP:
            packet->time = wire_as_number(&field);
            packet->has_time = true;
            break;
        case PACKET_CLOCK:
            packet->clock = wire_as_number(&field);
            break;
        case PACKET_SEQUENCE:
            packet->sequence = wire_as_number(&field);
            break;
        case PACKET_FLAGS:
            packet->flags |= wire_as_number(&field);
            break;
        case PACKET_STATE_CLEARED:
            packet->flags |= wire_as_number(&field) ? FLAG_STATE_CLEARED : 0;
            break;
        case PACKET_PREVIOUS_DROPPED:
            packet->follows_a_loss = wire_as_number(&field);
            break;
        case PACKET_INTERNED:
            packet->interned = wire_as_bytes(&field);
            break;
        case PACKET_DEFAULTS:
            packet->defaults = wire_as_bytes(&field);
            break;
        default:
            if (field.type == WIRE_BYTES) {
                packet->payload_kind = field.number;
                packet->payload = field.contents;
            }
        }
    }
}

static struct sequence *sequence_of(struct perfetto_reader *reader, uint64_t id)
{
    uint32_t index = map_get(&reader->sequence_by_id, id);
    if (index == MAP_NONE) {
        struct sequence *sequence = NEW(struct sequence);
        *sequence = (struct sequence){.generation = reader->generations++, .session = TRACE_NONE};
        index = (uint32_t)VECTOR_PUSH(&reader->sequences, sequence);
        map_put(&reader->sequence_by_id, id, index);
    }
    return reader->sequences.items[index];
}

static uint8_t shared_clock(uint64_t clock)
{
    return clock < TRACE_CLOCK_COUNT ? (uint8_t)clock : 0;
}

static void update_state(struct perfetto_reader *reader, struct sequence *sequence,
                         struct packet *packet)
{
    if (packet->flags & FLAG_STATE_CLEARED) {
        reader_drop_unended_dump(reader, sequence);
        tables_destroy(&sequence->tables);
        sequence->generation = reader->generations++;
        sequence->next_index = sequence->default_clock = 0;
        sequence->is_valid = true;
    } else if (packet->follows_a_loss) {
        // On a sequence that has had samples, what was dropped was samples too.
        reader->trace->damage.missing_chunks += sequence->session != TRACE_NONE;
        sequence->is_valid = false;
    }
    for (struct wire_field field;
         packet->defaults.source && wire_next(&packet->defaults, &field);) {
        if (field.number == DEFAULTS_CLOCK)
            sequence->default_clock = shared_clock(wire_as_number(&field));
        else if (field.number == DEFAULTS_OF_SAMPLES)
            reader_take_sampling(reader, sequence, wire_as_bytes(&field));
    }
    if (packet->interned.source && sequence->is_valid)
        reader_take_interned(reader, sequence, packet->interned);
    if (packet->has_time)
        reader->now =
            (struct moment){(int64_t)packet->time,
                            packet->clock ? shared_clock(packet->clock) : sequence->default_clock};
}

static struct error *take_packets(struct perfetto_reader *reader, const char *bytes, size_t count,
                                  bool is_inflated, size_t offset, size_t *taken);

static struct error *take_compressed(struct perfetto_reader *reader, const struct packet *packet)
{
    AUTO(buffer_destroy) struct buffer plain = {0};
    size_t size = wire_remaining(&packet->payload), taken = 0;
    TRY((packet->payload_kind == PACKET_ZSTD ? zstd_inflate : zlib_inflate)(
        packet->payload.next, size, LIMIT_PACKET_BYTES, &plain));
    TRY(error_wrap(take_packets(reader, buffer_text(&plain), plain.size, true, 0, &taken),
                   "inflated"));
    return taken == plain.size ? NULL : error_create("inflated, it ends within a packet");
}

static struct error *take_payload(struct perfetto_reader *reader, struct packet *packet,
                                  bool is_inflated)
{
    uint32_t kind = packet->payload_kind;
    bool is_profile = kind == PACKET_HEAP || kind == PACKET_SAMPLE;
    struct sequence *sequence = NULL;
    if (is_profile || (packet->flags & FLAG_STATE_CLEARED) || packet->follows_a_loss ||
        packet->interned.source || packet->defaults.source) {
        sequence = sequence_of(reader, packet->sequence);
        update_state(reader, sequence, packet);
    }
    if (is_profile && !sequence->is_valid && (packet->flags & FLAG_NEEDS_STATE)) {
        reader_count(reader, STAT_trueprof_packets_without_state, TRACE_NONE, 1);
        reader->trace->damage.missing_chunks++;
    } else if (kind == PACKET_HEAP) {
        reader_take_heap(reader, sequence, packet->payload);
    } else if (kind == PACKET_SAMPLE) {
        reader_take_sample(reader, sequence, packet->payload);
    } else if (kind == PACKET_PROCESS_TREE) {
        reader_take_process_tree(reader, packet->payload);
    } else if (kind == PACKET_CLOCK_SNAPSHOT) {
        reader_take_snapshot(reader, packet->payload);
    } else if (kind == PACKET_SYMBOLS) {
        reader_take_symbols(reader, packet->payload);
    } else if (kind == PACKET_RENAMES) {
        reader_take_renames(reader, packet->payload);
    } else if (kind == PACKET_DEFLATED || kind == PACKET_ZSTD) {
        return is_inflated ? error_create("it is compressed twice")
                           : take_compressed(reader, packet);
    } else if (kind == PACKET_CHROME_SAMPLES || kind == PACKET_STACK_SAMPLE) {
        reader->trace->damage.unread_packets++;
    } else {
        reader->trace->other_packets += kind != 0;
    }
    return NULL;
}

static struct error *take_packet(struct perfetto_reader *reader, const uint8_t *contents,
                                 size_t size, bool is_inflated)
{
    struct wire_source source;
    struct packet packet = {0};
    read_envelope(wire_reader_start(&source, contents, size), &packet);
    struct error *err = source.error ? NULL : take_payload(reader, &packet, is_inflated);
    struct error *causes[] = {source.error, reader->error};
    reader->error = NULL;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (!err)
            err = causes[i];
        else
            error_destroy(causes[i]);
    }
    return err;
}

// Takes the packets that are whole. `offset` is where `bytes`, which have a terminator, start in
// the file.
static struct error *take_packets(struct perfetto_reader *reader, const char *bytes, size_t count,
                                  bool is_inflated, size_t offset, size_t *taken)
{
    const uint8_t *start = (const uint8_t *)bytes, *next = start, *end = start + count;
    while ((next = passages_skip(&reader->passages, next, end, &reader->trace->other_packets)) <
           end) {
        const uint8_t *contents = NULL;
        uint64_t size;
        size_t place = offset + (size_t)(next - start);
        enum framing framing = frame_packet(next, end, &contents, &size);
        if (framing == FRAME_BAD)
            return error_create("offset %zu: no packet starts here", place);
        if (size > LIMIT_PACKET_BYTES)
            return error_create("offset %zu: a packet is larger than the limit of %zu MiB", place,
                                LIMIT_PACKET_BYTES >> 20);
        if (framing == FRAME_CUT)
            break;
        next = contents + size;
        TRY(error_wrap(take_packet(reader, contents, size, is_inflated), "the packet at offset %zu",
                       place));
    }
    *taken = (size_t)(next - start);
    return NULL;
}

enum {
    // Small enough to stay in the processor's cache between the kernel's copy and our look.
    READ_SIZE = 128 << 10,
    READ_ALIGNMENT = 4096
};

// Moves the bytes from `first` on to the front of the window, and returns where they then start.
// They end on a page: AMD's Zen 3 copies at half speed to a place that is just past one.
static size_t slide(struct buffer *window, size_t first)
{
    size_t kept = window->size - first;
    buffer_reserve(window, READ_ALIGNMENT);
    size_t padding = -((uintptr_t)window->data + kept) % READ_ALIGNMENT;
    memmove(window->data + padding, window->data + first, kept);
    window->size = padding + kept;
    return padding;
}

static struct error *take_stream(struct perfetto_reader *reader, struct buffer *window, int fd)
{
    size_t first = 0;
    for (size_t offset = 0, taken = 0;; offset += taken) {
        TRY(take_packets(reader, buffer_text(window) + first, window->size - first, false, offset,
                         &taken));
        if (taken)
            first = slide(window, first + taken);
        ssize_t got = 0;
        while (fd >= 0 && (got = read(fd, buffer_reserve(window, READ_SIZE), READ_SIZE)) < 0)
            if (errno != EINTR)
                return error_from_errno("cannot read past offset %zu", offset);
        if (!got)
            break;
        window->size += (size_t)got;
    }
    bool is_cut_short = window->size > first;
    reader_count(reader, STAT_trueprof_trace_cut_short, TRACE_NONE, is_cut_short);
    reader->trace->damage.cut_short |= is_cut_short;
    return NULL;
}

static int compare_samples(const void *left, const void *right)
{
    const struct trace_sample *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->ordinal, b->ordinal);
}

static void finish(struct perfetto_reader *reader)
{
    struct trace *trace = reader->trace;
    VECTOR_EACH (sequence, &reader->sequences)
        reader_drop_unended_dump(reader, *sequence);
    reader_drop_unended_window(reader);
    reader_apply_symbols(reader);
    reader_apply_renames(reader);
    VECTOR_EACH (dump, &trace->dumps) {
        dump->time = reader_trace_time(reader, (struct moment){dump->time, TRACE_CLOCK_COARSE});
        dump->start_time =
            reader_trace_time(reader, (struct moment){dump->start_time, TRACE_CLOCK_COARSE});
    }
    VECTOR_EACH (sample, &trace->samples)
        sample->time = reader_trace_time(reader, (struct moment){sample->time, sample->clock});
    VECTOR_EACH (counter, &trace->counters)
        counter->time = trace->samples.items[counter->sample_ordinal].time;
    VECTOR_SORT(&trace->samples, compare_samples);
    trace->realtime_offset =
        value_subtract(0, reader_trace_time(reader, (struct moment){0, TRACE_CLOCK_REALTIME}));
}

static void reader_destroy(struct perfetto_reader *reader)
{
    VECTOR_EACH (each, &reader->sequences) {
        struct sequence *sequence = *each;
        tables_destroy(&sequence->tables);
        tables_destroy(&sequence->old_tables);
        VECTOR_FREE(&sequence->dumps);
        VECTOR_FREE(&sequence->totals);
        VECTOR_FREE(&sequence->followers);
        VECTOR_FREE(&sequence->old_frames);
        VECTOR_FREE(&sequence->old_callstacks);
        free(sequence);
    }
    struct map *maps[] = {&reader->sequence_by_id, &reader->process_by_pid,  &reader->thread_by_tid,
                          &reader->stat_by_key,    &reader->callsite_by_key, &reader->renames};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_destroy(maps[i]);
    struct interner *keys[] = {&reader->mapping_keys, &reader->frame_keys, &reader->totals_keys,
                               &reader->track_keys, &reader->symbol_keys};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        interner_destroy(keys[i]);
    VECTOR_FREE(&reader->sequences);
    VECTOR_FREE(&reader->last_totals);
    VECTOR_FREE(&reader->last_counts);
    VECTOR_FREE(&reader->named);
    VECTOR_FREE(&reader->snapshots);
    trace_destroy(reader->trace);
}

struct error *perfetto_read(struct buffer *head, int fd, struct trace **trace)
{
    AUTO(reader_destroy)
    struct perfetto_reader reader = {.trace = trace_create(), .trace_clock = TRACE_CLOCK_BOOTTIME};
    passages_make(&reader.passages);
    reader_process(&reader, 0);
    TRY(error_wrap(take_stream(&reader, head, fd), "not a valid Perfetto trace"));
    finish(&reader);
    *trace = reader.trace;
    reader.trace = NULL;
    return NULL;
}
