#include "ring/reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "ring/presence.h"

struct error *ring_reader_open(struct ring_reader *reader, int fd, uint64_t capacity)
{
    // Without the seal, the target could shrink the file and make our reads raise SIGBUS.
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    bool has_steps = size == ring_mapping_size(capacity) + RING_STEPS_SIZE;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) ||
        (size != ring_mapping_size(capacity) && !has_steps))
        return error_create("the client's ring is not sealed at the agreed size");
    char *page = mmap(NULL, PRESENCE_PAGE_SIZE + size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    void *mapping = page == MAP_FAILED
                        ? page
                        : mmap(page + PRESENCE_PAGE_SIZE, size, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_FIXED, fd, 0);
    if (mapping == MAP_FAILED) {
        struct error *err = error_from_errno("cannot map the client's ring");
        munmap(page, PRESENCE_PAGE_SIZE + size);
        return err;
    }
    madvise(mapping, size, MADV_DONTFORK);
    *reader = (struct ring_reader){.header = mapping};
    if (has_steps)
        reader->steps = ring_find_steps(mapping, capacity);
    presence_announce(mapping);
    ring_find_lanes(mapping, capacity, reader->lanes);
    return NULL;
}

static void reset_mirrors(struct ring_reader *reader)
{
    for (size_t i = 0; i < RING_MIRRORS; i++) {
        if (reader->mirrors[i])
            munmap(reader->mirrors[i], RING_MIRROR_SIZE);
        reader->mirrors[i] = NULL;
    }
}

void ring_reader_close(struct ring_reader *reader)
{
    if (!reader->header)
        return;
    presence_withdraw(reader->header);
    munmap((char *)reader->header - PRESENCE_PAGE_SIZE,
           PRESENCE_PAGE_SIZE + ring_mapping_size(reader->lanes[RING_MAIN].capacity) +
               (reader->steps ? RING_STEPS_SIZE : 0));
    reader->header = NULL;
    reset_mirrors(reader);
}

uint64_t ring_reader_refresh(struct ring_reader *reader)
{
    uint64_t total = 0;
    reader->corrupted |= !presence_is_intact(reader->header);
    // The spill first: whatever the main lane got before those records is then in the batch too.
    for (int id = RING_SPILL; id >= RING_MAIN; id--) {
        // Pairs with the release in ring_commit.
        reader->limit[id] =
            atomic_load_explicit(&reader->header->write_position[id], memory_order_acquire);
        uint64_t backlog = reader->limit[id] - reader->lanes[id].position;
        if (backlog > reader->lanes[id].capacity)
            reader->corrupted = true;
        total += backlog;
    }
    return reader->corrupted ? 0 : total;
}

static void ring_reader_release(struct ring_reader *reader)
{
    reader->released = reader->lanes[RING_MAIN].position;
    for (int id = 0; id < RING_LANES; id++)
        atomic_store_explicit(&reader->header->read_position[id], reader->lanes[id].position,
                              memory_order_release);
}

static bool take(struct ring_reader *reader, enum ring_lane_id id, struct ring_entry *entry)
{
    struct ring_lane *lane = &reader->lanes[id];
    const unsigned char *data = ring_lane_cursor(lane);
    struct {
        struct ring_record record;
        uint64_t words[2];
    } copy;
    memcpy(&copy, data, sizeof copy);
    atomic_signal_fence(memory_order_seq_cst); // the compiler must not read them again

    uint32_t size = copy.record.size;
    if (size < RING_MIN_RECORD_SIZE || size % 8 || size > ring_lane_max_record_size(lane, id) ||
        copy.record.check != ring_check(lane->position, size, copy.record.kind, copy.words))
        return false;
    for (uint32_t ahead = 0; ahead < size && ahead < RING_PREFETCH_DISTANCE; ahead += 64)
        __builtin_prefetch(data + RING_PREFETCH_DISTANCE + ahead);
    ring_lane_advance(lane, size);
    *entry = (struct ring_entry){data, size, copy.record.kind};
    return lane->position <= reader->limit[id];
}

bool ring_reader_next(struct ring_reader *reader, struct ring_entry *entry)
{
    const struct ring_lane *main_lane = &reader->lanes[RING_MAIN];
    if (main_lane->position - reader->released >= main_lane->capacity / 16)
        ring_reader_release(reader);

    while (!reader->corrupted) {
        enum ring_lane_id id =
            main_lane->position < reader->limit[RING_MAIN] ? RING_MAIN : RING_SPILL;
        if (reader->lanes[id].position == reader->limit[id]) {
            ring_reader_release(reader);
            break;
        }
        if (!take(reader, id, entry))
            reader->corrupted = true;
        else if (entry->kind == RING_RESET_MIRRORS)
            reset_mirrors(reader);
        else
            return true;
    }
    return false;
}

bool ring_reader_peek(const struct ring_reader *reader, enum ring_record_kind kind,
                      struct ring_entry *entry)
{
    struct ring_reader ahead = *reader;
    while (!ahead.corrupted && ahead.lanes[RING_MAIN].position < ahead.limit[RING_MAIN] &&
           take(&ahead, RING_MAIN, entry))
        if (entry->kind == kind)
            return true;
    return false;
}

static unsigned char *mirror_end(struct ring_reader *reader, uint32_t index)
{
    if (!reader->mirrors[index]) {
        // Fresh pages, of which a shallow stack touches one or two.
        void *pages = mmap(NULL, RING_MIRROR_SIZE, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            memory_exhausted();
        reader->mirrors[index] = pages;
    }
    return reader->mirrors[index] + RING_MIRROR_SIZE;
}

static bool apply_differences(unsigned char *top, uint32_t line_count, const unsigned char *bitmap,
                              const unsigned char *end, uint64_t *unchanged)
{
    size_t words = (line_count + 63) / 64;
    if ((size_t)(end - bitmap) < words * 8)
        return false;
    const unsigned char *line = bitmap + words * 8;
    for (size_t word = 0; word < words; word++) {
        uint64_t bits;
        memcpy(&bits, bitmap + word * 8, 8);
        for (; bits; bits &= bits - 1, line += RING_LINE_SIZE) {
            size_t index = word * 64 + (size_t)__builtin_ctzll(bits);
            if (index >= line_count || end - line < RING_LINE_SIZE)
                return false;
            memcpy(top - (index + 1) * RING_LINE_SIZE, line, RING_LINE_SIZE);
            *unchanged = MIN(*unchanged, index * RING_LINE_SIZE);
        }
    }
    return line == end;
}

bool ring_reader_stack(struct ring_reader *reader, const struct ring_entry *entry, size_t offset,
                       const struct ring_stack *stack, struct ring_stack_bytes *bytes)
{
    uint64_t size = (uint64_t)stack->line_count * RING_LINE_SIZE;
    if (stack->alternate_line_count > (entry->size - offset) / RING_LINE_SIZE) {
        reader->corrupted = true;
        return false;
    }
    uint64_t alternate_size = stack->alternate_line_count * RING_LINE_SIZE;
    *bytes = (struct ring_stack_bytes){entry->data + offset + alternate_size,
                                       stack->top - size,
                                       size,
                                       0,
                                       entry->data + offset,
                                       stack->alternate_address,
                                       alternate_size};
    offset += alternate_size;
    if (stack->mirror == RING_NO_MIRROR && size == entry->size - offset)
        return true;
    if (stack->mirror < RING_MIRRORS && size <= RING_MIRROR_SIZE) {
        bytes->unchanged = reader->mirrors[stack->mirror] ? size : 0;
        unsigned char *top = mirror_end(reader, stack->mirror);
        bytes->data = top - size;
        if (apply_differences(top, stack->line_count, entry->data + offset,
                              entry->data + entry->size, &bytes->unchanged))
            return true;
    }
    reader->corrupted = true;
    return false;
}
