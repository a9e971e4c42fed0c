#include "record/source_heap.h"

#include "base/memory.h"
#include "record/heap_export.h"
#include "record/hub.h"

struct event {
    enum ring_record_kind kind;
    uint32_t stack;
    uint64_t address, size_or_target;
};

struct heap_source {
    struct hub hub; // which starts with the source
    uint64_t max_buckets, seeds;
    struct machine_registers registers;
    // Events wait here while their slots in the table of live blocks are fetched from memory.
    struct heap_tally *events_tally;
    struct event events[16];
    size_t event_count;
};

static void start_tally(struct heap_source *self, struct heap_tally *tally, uint64_t interval)
{
    *tally = (struct heap_tally){.interval = interval,
                                 .max_buckets = self->max_buckets,
                                 .random = hash_pair(self->hub.settings.token, ++self->seeds)};
}

static void start_process(struct hub *hub, struct process *process)
{
    struct process_heaps *heaps = NEW(struct process_heaps);
    start_tally((struct heap_source *)hub, &heaps->of_malloc, hub->settings.interval);
    process->tally = heaps;
}

static void flush_events(struct heap_source *self)
{
    for (const struct event *event = self->events; event < self->events + self->event_count;
         event++) {
        if (event->kind == RING_ALLOCATION)
            heap_tally_allocate(self->events_tally, event->address, event->size_or_target,
                                event->stack);
        else if (event->kind == RING_FREE)
            heap_tally_free(self->events_tally, event->address);
        else
            heap_tally_move(self->events_tally, event->address, event->size_or_target);
    }
    self->event_count = 0;
}

static inline void queue_event(struct heap_source *self, struct heap_tally *tally,
                               struct event event)
{
    if (self->event_count == COUNT_OF(self->events) || tally != self->events_tally)
        flush_events(self);
    self->events_tally = tally;
    map_prefetch(&tally->block_by_address, event.address);
    self->events[self->event_count++] = event;
}

// Null for a named heap that has had no sample.
static inline struct heap_tally *tally_of(const struct client *client, uint64_t key)
{
    struct process_heaps *heaps = client->process->tally;
    uint64_t number = key & RING_IN_TRANSIT ? 0 : key >> RING_HEAP_SHIFT;
    if (!number)
        return &heaps->of_malloc;
    return number < heaps->named.count && heaps->named.items[number]
               ? &heaps->named.items[number]->tally
               : NULL;
}

static bool define_heap(struct heap_source *self, struct client *client, uint64_t key,
                        const struct ring_heap *description)
{
    struct process_heaps *heaps = client->process->tally;
    uint64_t number = key >> RING_HEAP_SHIFT;
    if (!number || number >= RING_HEAPS || description->interval - 1 >= RING_MAX_INTERVAL)
        return false;
    while (heaps->named.count <= number)
        VECTOR_PUSH(&heaps->named, NULL);
    struct named_heap **heap = &heaps->named.items[number];
    if (!*heap) {
        start_tally(self, &(*heap = NEW(struct named_heap))->tally, description->interval);
        memcpy((*heap)->name,
               *description->name ? description->name : (char[RING_HEAP_NAME_SIZE]){"unnamed"},
               RING_HEAP_NAME_SIZE - 1);
    }
    return true;
}

// `caller`, if not 0, is the return address at which the stack starts.
static uint32_t unwind_allocation(struct heap_source *self, struct client *client,
                                  const struct ring_allocation *record,
                                  const struct ring_stack_bytes *bytes, uint64_t caller)
{
    struct process *process = client->process;
    if (!bytes->size) {
        process->health.samples++;
        return recording_named_stack(self->hub.recording, RECORDING_INVALID_BOUNDS);
    }
    uint64_t *values = self->registers.values;
    values[REGISTER_IP] = record->registers.ip;
    values[REGISTER_SP] = record->registers.sp;
    values[REGISTER_BP] = record->registers.bp;
    values[REGISTER_BX] = record->registers.bx;
    values[REGISTER_R12] = record->registers.r12;
    values[REGISTER_R13] = record->registers.r13;
    values[REGISTER_R14] = record->registers.r14;
    values[REGISTER_R15] = record->registers.r15;
    struct unwind_path *path = recording_path(process, record->stack.mirror);
    struct machine_stack stack = hub_stack_of(bytes);
    unwind_stack(&process->space.cache, &self->registers, &stack, path);
    walk_guide_lend(&client->guide, &client->ring, &process->space.cache, path);
    uint32_t node = recording_add_path(self->hub.recording, process, path, record->stack.is_guess);
    for (size_t i = path->frames.count; caller && i-- > 0;)
        if (path->frames.items[i].key == caller)
            return path->frames.items[i].note;
    return node;
}

static inline void queue_block(struct heap_source *self, struct heap_tally *tally,
                               const struct ring_block *block, uint32_t stack)
{
    if (block->replaces)
        queue_event(self, tally, (struct event){RING_FREE, 0, block->replaces, 0});
    queue_event(self, tally, (struct event){RING_ALLOCATION, stack, block->address, block->size});
}

static bool take_copied(struct heap_source *self, struct client *client,
                        const struct ring_entry *entry)
{
    struct {
        struct ring_allocation head;
        struct ring_heap heap;
    } record;
    const struct ring_block *block = &record.head.block;
    bool is_named = entry->kind == RING_NAMED_ALLOCATION;
    if (is_named ? !ring_reader_copy(&client->ring, entry, &record, sizeof record) ||
                       !define_heap(self, client, block->address, &record.heap)
                 : !ring_reader_copy(&client->ring, entry, &record.head, sizeof record.head))
        return false;
    struct heap_tally *tally = tally_of(client, block->address);
    struct ring_stack_bytes bytes;
    if (!tally ||
        !ring_reader_stack(&client->ring, entry, is_named ? sizeof record : sizeof record.head,
                           &record.head.stack, &bytes))
        return false;
    queue_block(
        self, tally, block,
        unwind_allocation(self, client, &record.head, &bytes, is_named ? record.heap.caller : 0));
    return true;
}

static bool take_walked(struct heap_source *self, struct client *client,
                        const struct ring_entry *entry)
{
    struct ring_walked_allocation record;
    if (!ring_reader_copy(&client->ring, entry, &record, sizeof record))
        return false;
    struct process *process = client->process;
    struct heap_tally *tally = tally_of(client, record.block.address);
    uint32_t stack;
    if (!tally || !walk_guide_follow(&client->guide, &process->space, &self->hub.recording->tree,
                                     &record.walk, entry->data + sizeof record,
                                     entry->size - sizeof record, &stack))
        return false;
    process->health.samples++;
    process->health.walked_stacks++;
    queue_block(self, tally, &record.block, stack);
    return true;
}

static void take_record(struct hub *hub, struct client *client, const struct ring_entry *entry)
{
    struct heap_source *self = (struct heap_source *)hub;
    struct ring_move move = {0};
    if (entry->kind == RING_WALKED_ALLOCATION) {
        client->ring.corrupted |= !take_walked(self, client, entry);
    } else if (entry->kind == RING_ALLOCATION || entry->kind == RING_NAMED_ALLOCATION) {
        client->ring.corrupted |= !take_copied(self, client, entry);
    } else if (entry->kind == RING_FREE
                   ? ring_reader_copy(&client->ring, entry, &move, sizeof(struct ring_free))
                   : entry->kind == RING_MOVE &&
                         ring_reader_copy(&client->ring, entry, &move, sizeof move)) {
        struct heap_tally *tally = tally_of(client, move.from);
        if (tally)
            queue_event(self, tally, (struct event){entry->kind, 0, move.from, move.to});
    } else {
        client->ring.corrupted = true;
    }
}

static void update(struct hub *hub, struct client *client, uint64_t lost_weight,
                   uint64_t lost_objects)
{
    struct process_heaps *heaps = client->process->tally;
    flush_events((struct heap_source *)hub);
    heaps->lost.objects = value_add(heaps->lost.objects, (int64_t)lost_objects);
    heaps->lost.bytes = value_add(heaps->lost.bytes, (int64_t)lost_weight);
    heaps->peak_private_bytes = client->peak_private_bytes;
}

static void end_process(struct process *process)
{
    struct process_heaps *heaps = process->tally;
    heap_tally_seal(&heaps->of_malloc);
    VECTOR_EACH (heap, &heaps->named)
        if (*heap)
            heap_tally_seal(&(*heap)->tally);
}

static const struct hub_handler handler = {start_process, take_record, update, end_process, false};

static void export(struct source *source, struct recorded_profile *result)
{
    const struct hub *hub = (struct hub *)source;
    heap_export(hub->recording, hub->settings.interval, result);
}

static void forget_process(struct process *process)
{
    struct process_heaps *heaps = process->tally;
    if (!heaps)
        return;
    heap_tally_destroy(&heaps->of_malloc);
    VECTOR_EACH (heap, &heaps->named) {
        if (*heap)
            heap_tally_destroy(&(*heap)->tally);
        free(*heap);
    }
    VECTOR_FREE(&heaps->named);
    free(heaps);
    process->tally = NULL;
}

static void restart(struct source *source)
{
    struct hub *hub = (struct hub *)source;
    hub_restart(hub);
    VECTOR_EACH (process, &hub->recording->processes) {
        forget_process(*process);
        if (!(*process)->has_ended)
            start_process(hub, *process);
    }
}

static void destroy(struct source *source)
{
    struct hub *hub = (struct hub *)source;
    hub_close(hub);
    VECTOR_EACH (process, &hub->recording->processes)
        forget_process(*process);
    free(hub);
}

struct error *source_heap_create(struct recording *recording, const struct heap_options *options,
                                 struct source **source)
{
    struct heap_source *self = NEW(struct heap_source);
    self->registers.known = REGISTERS_PRESERVED | 1 << REGISTER_IP | 1 << REGISTER_SP;
    self->max_buckets = options->max_buckets;
    self->hub = (struct hub){
        .source = {.restart = restart, .export = export, .destroy = destroy},
        .recording = recording,
        .settings = {.interval = options->interval_bytes,
                     .capacity = options->ring_bytes,
                     .block_timeout_us = options->block_timeout_us,
                     .purpose = RING_FOR_HEAP},
        .handler = &handler,
        .lets_clients_walk = options->lets_clients_walk,
    };
    return hub_open(&self->hub, &options->client, source);
}
