#include "record/recording.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/generated_code.h"
#include "ring/ring.h"

void recording_start(struct recording *recording)
{
    *recording = (struct recording){
        .start_ns = clock_read_ns(CLOCK_REALTIME),
        .start_monotonic_ns = clock_now_ns(),
    };
    recording->catalog.start_ns = recording->start_ns;
}

void recording_restart(struct recording *recording)
{
    recording->start_ns = clock_read_ns(CLOCK_REALTIME);
    recording->start_monotonic_ns = clock_now_ns();
    VECTOR_EACH (item, &recording->processes) {
        struct health *health = &(*item)->health, old = *health;
        (*item)->is_forgotten = (*item)->has_ended;
        // Only what is true of the process, and not of a stretch of time, stays.
        *health = (struct health){.pid = old.pid,
                                  .start_ns = (uint64_t)recording->start_ns,
                                  .rejected_concurrent = old.rejected_concurrent,
                                  .buffer_corrupted = old.buffer_corrupted,
                                  .not_recorded = old.not_recorded,
                                  .other_protocol = old.other_protocol,
                                  .own_malloc = old.own_malloc,
                                  .earlier_malloc = old.earlier_malloc,
                                  .deepbind_unseen = old.deepbind_unseen};
        memcpy(health->process, old.process, sizeof old.process);
    }
}

void recording_destroy(struct recording *recording)
{
    error_destroy(recording->trouble);
    VECTOR_EACH (process, &recording->processes) {
        recording_end_process(*process);
        free(*process);
    }
    VECTOR_FREE(&recording->processes);
    call_tree_destroy(&recording->tree);
    catalog_destroy(&recording->catalog);
}

struct process *recording_add_process(struct recording *recording, pid_t pid, const char *name)
{
    struct process *process = NEW(struct process);
    process->pid = pid;
    process->executable = CATALOG_NONE;
    process->health.pid = (uint64_t)pid;
    process->health.start_ns = (uint64_t)clock_read_ns(CLOCK_REALTIME);
    snprintf(process->health.process, sizeof process->health.process, "%s", name);
    address_space_start(&process->space, &recording->catalog, pid);
    VECTOR_PUSH(&recording->processes, process);
    return process;
}

void recording_end_process(struct process *process)
{
    process->has_ended = true;
    address_space_destroy(&process->space);
    for (size_t i = 0; i < PROCESS_PATHS; i++)
        VECTOR_FREE(&process->paths[i].frames);
}

struct process *recording_first_process(const struct recording *recording)
{
    struct process *first = recording->processes.count ? recording->processes.items[0] : NULL;
    VECTOR_EACH (process, &recording->processes)
        if ((*process)->pid == recording->first_pid)
            first = *process;
    return first;
}

uint32_t recording_add_path(struct recording *recording, struct process *process,
                            struct unwind_path *path, bool has_guessed_bounds)
{
    process->health.samples++;
    process->health.truncated_stacks += !path->is_whole && !has_guessed_bounds;
    if (!path->is_whole && has_guessed_bounds && !process->health.client_error)
        process->health.client_error = RING_ERROR_INVALID_STACK_BOUNDS;

    // Each frame's note is its node.
    struct unwind_frame *frames = path->frames.items;
    uint32_t node = path->kept ? frames[path->kept - 1].note : CALL_TREE_ROOT;
    if (!path->is_whole)
        node = recording_named_stack(recording,
                                     has_guessed_bounds ? RECORDING_INVALID_BOUNDS : "[truncated]");
    for (size_t i = path->kept; i < path->frames.count; i++) {
        if (frames[i].tag != ADDRESS_SPACE_HIDDEN)
            node = call_tree_child(&recording->tree, node, frames[i].tag);
        frames[i].note = node;
    }
    return node;
}

void recording_read_generated_names(struct recording *recording)
{
    VECTOR_EACH (code, &recording->catalog.generated)
        generated_code_read(*code);
}

uint32_t recording_settle_stack(struct recording *recording, uint32_t node, int64_t time_ns)
{
    VECTOR(uint32_t) places = {0};
    size_t changed = 0; // so many from the leaf
    uint32_t unchanged = node;
    while (node != CALL_TREE_ROOT) {
        struct call_node call = recording->tree.nodes.items[node];
        VECTOR_PUSH(&places, generated_code_settle(&recording->catalog, call.place, time_ns));
        node = call.parent;
        if (places.items[places.count - 1] != call.place) {
            changed = places.count;
            unchanged = node;
        }
    }
    for (node = unchanged; changed-- > 0;)
        node = call_tree_child(&recording->tree, node, places.items[changed]);
    VECTOR_FREE(&places);
    return node;
}

uint32_t recording_named_stack(struct recording *recording, const char *name)
{
    return call_tree_child(&recording->tree, CALL_TREE_ROOT,
                           catalog_named_place(&recording->catalog, name));
}
