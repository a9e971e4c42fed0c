#include "record/source_heap.h"

#include <stdio.h>

#include "base/memory.h"
#include "record/heap_tally.h"
#include "record/hub.h"
#include "record/preflight.h"

enum column {
    ALLOC_OBJECTS,
    ALLOC_SPACE,
    INUSE_OBJECTS,
    INUSE_SPACE,
    PEAK_OBJECTS,
    PEAK_SPACE
};

struct heap_source {
    struct source source;
    struct hub hub;
    uint64_t max_buckets;
    struct machine_registers registers;
};

struct event {
    enum ring_record_kind kind;
    uint32_t stack;
    uint64_t address, size_or_target;
};

struct process_heap {
    struct heap_tally tally;
    struct heap_estimate lost;
    uint64_t peak_private_bytes;
    // Events wait here while their slots in the table of live blocks are fetched from memory.
    struct event events[16];
    size_t event_count;
};

static void start_client(void *context, struct client *client)
{
    const struct heap_source *self = context;
    struct process_heap *heap = NEW(struct process_heap);
    heap->tally.interval = self->hub.settings.interval;
    heap->tally.max_buckets = self->max_buckets;
    heap->tally.random = hash_pair(self->hub.settings.token, self->hub.recording->processes.count);
    client->process->tally = heap;
}

static void flush_events(struct process_heap *heap)
{
    for (const struct event *event = heap->events; event < heap->events + heap->event_count;
         event++) {
        if (event->kind == RING_ALLOCATION)
            heap_tally_allocate(&heap->tally, event->address, event->size_or_target, event->stack);
        else if (event->kind == RING_FREE)
            heap_tally_free(&heap->tally, event->address);
        else
            heap_tally_move(&heap->tally, event->address, event->size_or_target);
    }
    heap->event_count = 0;
}

static inline void queue_event(struct process_heap *heap, enum ring_record_kind kind,
                               uint64_t address, uint64_t size_or_target, uint32_t stack)
{
    if (heap->event_count == COUNT_OF(heap->events))
        flush_events(heap);
    map_prefetch(&heap->tally.block_by_address, address);
    heap->events[heap->event_count++] = (struct event){kind, stack, address, size_or_target};
}

static void take_allocation(struct heap_source *self, struct client *client,
                            const struct ring_entry *entry)
{
    struct ring_allocation record;
    struct ring_stack_bytes bytes;
    if (!ring_reader_copy(&client->ring, entry, &record, sizeof record) ||
        !ring_reader_stack(&client->ring, entry, sizeof record, &record.stack, &bytes))
        return;
    uint64_t *values = self->registers.values;
    values[REGISTER_IP] = record.registers.ip;
    values[REGISTER_SP] = record.registers.sp;
    values[REGISTER_BP] = record.registers.bp;
    values[REGISTER_BX] = record.registers.bx;
    values[REGISTER_R12] = record.registers.r12;
    values[REGISTER_R13] = record.registers.r13;
    values[REGISTER_R14] = record.registers.r14;
    values[REGISTER_R15] = record.registers.r15;

    struct process *process = client->process;
    uint32_t stack;
    if (bytes.size) {
        struct unwind_path *path = recording_path(process, record.stack.mirror);
        unwind_stack(
            &process->space.cache, &self->registers,
            &(struct machine_stack){bytes.data, bytes.address, bytes.size, bytes.unchanged}, path);
        stack = recording_add_path(self->hub.recording, process, path);
    } else {
        process->health.samples++;
        stack = recording_named_stack(self->hub.recording, "[invalid stack bounds]");
    }
    if (record.replaces)
        queue_event(process->tally, RING_FREE, record.replaces, 0, 0);
    queue_event(process->tally, RING_ALLOCATION, record.address, record.size, stack);
}

static void take_record(void *context, struct client *client, const struct ring_entry *entry)
{
    struct ring_free release;
    struct ring_move move;
    if (entry->kind == RING_ALLOCATION)
        take_allocation(context, client, entry);
    else if (entry->kind == RING_FREE &&
             ring_reader_copy(&client->ring, entry, &release, sizeof release))
        queue_event(client->process->tally, RING_FREE, release.address, 0, 0);
    else if (entry->kind == RING_MOVE && ring_reader_copy(&client->ring, entry, &move, sizeof move))
        queue_event(client->process->tally, RING_MOVE, move.from, move.to, 0);
    else
        client->ring.corrupted = true;
}

static void end_client(void *context, struct client *client)
{
    (void)context;
    struct process_heap *heap = client->process->tally;
    flush_events(heap);
    heap_tally_seal(&heap->tally);
    heap->lost =
        (struct heap_estimate){(int64_t)client->lost_objects, (int64_t)client->lost_weight};
    heap->peak_private_bytes = client->peak_private_bytes;
    client->process->health.folded_buckets = heap->tally.folded_buckets;
}

static const struct hub_handler handler = {start_client, take_record, end_client, false};

// Memory that bypasses malloc shows only as a gap between the heap and what was resident.
static void note_unseen_memory(const struct recording *recording, struct process *process,
                               struct heap_estimate peak)
{
    enum {
        BLOCK_OVERHEAD = 24,
        NOISE_IN_INTERVALS = 8,
        SMALLEST_GAP = 32 << 20
    };
    const struct process_heap *heap = process->tally;
    uint64_t seen = (uint64_t)(peak.bytes + peak.objects * BLOCK_OVERHEAD + heap->lost.bytes);
    // A forked child's resident memory is mostly its parent's.
    if (process->is_fork || heap->peak_private_bytes <
                                2 * seen + NOISE_IN_INTERVALS * heap->tally.interval + SMALLEST_GAP)
        return;
    process->health.unseen_bytes = heap->peak_private_bytes - (uint64_t)peak.bytes;
    struct image *image = process->executable == CATALOG_NONE
                              ? NULL
                              : recording->catalog.modules.items[process->executable]->image;
    const char *other =
        image && image_is_readable(image) ? preflight_other_allocator(image->file) : NULL;
    snprintf(process->health.other_allocator, HEALTH_TEXT_SIZE, "%s", other ? other : "");
}

static void export_row(struct exporter *exporter, const struct process *process,
                       const struct heap_row *row)
{
    int64_t *values = exporter_add_sample(exporter, process, row->stack);
    values[ALLOC_OBJECTS] = row->allocated.objects;
    values[ALLOC_SPACE] = row->allocated.bytes;
    // An exec released whatever the previous program held.
    values[INUSE_OBJECTS] = process->was_replaced ? 0 : row->in_use.objects;
    values[INUSE_SPACE] = process->was_replaced ? 0 : row->in_use.bytes;
    values[PEAK_OBJECTS] = row->peak.objects;
    values[PEAK_SPACE] = row->peak.bytes;
    if (row->has_size)
        profile_add_number_label(exporter->result->profile, "bytes", (int64_t)row->size, "bytes");
    if (process->exited_early)
        profile_add_text_label(exporter->result->profile, "exited", "true");
}

static void export_process(struct exporter *exporter, struct process *process)
{
    const struct process_heap *heap = process->tally;
    struct heap_estimate peak = {0, 0};
    struct heap_row row;
    for (size_t cursor = 0;
         heap_tally_next_row(&heap->tally, process->health.start_ns, &cursor, &row);) {
        export_row(exporter, process, &row);
        peak.objects += row.peak.objects;
        peak.bytes += row.peak.bytes;
    }
    if (heap->lost.bytes || heap->lost.objects)
        export_row(exporter, process,
                   &(struct heap_row){.stack = recording_named_stack(exporter->recording, "[lost]"),
                                      .allocated = heap->lost});
    note_unseen_memory(exporter->recording, process, peak);
}

static void export(struct source *source, struct recorded_profile *result)
{
    static const char *const types[] = {"alloc_objects", "alloc_space",  "inuse_objects",
                                        "inuse_space",   "peak_objects", "peak_space"};
    struct heap_source *self = (struct heap_source *)source;
    struct exporter exporter;
    exporter_start(&exporter, self->hub.recording, result);
    struct profile *profile = result->profile;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        profile_add_sample_type(profile, types[i], i % 2 ? "bytes" : "count");
    profile->default_sample_type = profile_intern(profile, "inuse_space");
    profile->period_type.type = profile_intern(profile, "space");
    profile->period_type.unit = profile_intern(profile, "bytes");
    profile->period = (int64_t)self->hub.settings.interval;
    VECTOR_EACH (process, &self->hub.recording->processes)
        export_process(&exporter, *process);
    exporter_finish(&exporter);
}

static int64_t poll_rings(struct source *source)
{
    return hub_poll(&((struct heap_source *)source)->hub);
}

static void stop(struct source *source, const struct rusage *usage)
{
    hub_stop(&((struct heap_source *)source)->hub, usage);
}

static void destroy(struct source *source)
{
    struct heap_source *self = (struct heap_source *)source;
    hub_close(&self->hub);
    VECTOR_EACH (process, &self->hub.recording->processes) {
        heap_tally_destroy(&((struct process_heap *)(*process)->tally)->tally);
        free((*process)->tally);
    }
    environment_destroy(&source->environment);
    free(self);
}

struct error *source_heap_create(struct recording *recording, const struct heap_options *options,
                                 struct source **source)
{
    struct heap_source *self = NEW(struct heap_source);
    self->source =
        (struct source){.poll = poll_rings, .stop = stop, .export = export, .destroy = destroy};
    self->registers.known = REGISTERS_PRESERVED | 1 << REGISTER_IP | 1 << REGISTER_SP;
    self->max_buckets = options->max_buckets;
    self->hub = (struct hub){
        .recording = recording,
        .settings = {.interval = options->interval_bytes,
                     .capacity = options->ring_bytes,
                     .block_timeout_us = options->block_timeout_us},
        .handler = &handler,
        .context = self,
    };
    struct error *err = hub_open(&self->hub, options->client_library, &self->source);
    if (err)
        destroy(&self->source);
    *source = err ? NULL : &self->source;
    return err;
}
