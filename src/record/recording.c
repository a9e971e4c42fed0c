#include "record/recording.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"

void recording_start(struct recording *recording)
{
    *recording = (struct recording){
        .start_ns = clock_read_ns(CLOCK_REALTIME),
        .start_monotonic_ns = clock_now_ns(),
        .frames = memory_resize(NULL, 1, sizeof(struct unwind_result)),
    };
}

void recording_destroy(struct recording *recording)
{
    VECTOR_EACH (process, &recording->processes) {
        recording_end_process(*process);
        free(*process);
    }
    VECTOR_FREE(&recording->processes);
    call_tree_destroy(&recording->tree);
    catalog_destroy(&recording->catalog);
    free(recording->frames);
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
        VECTOR_FREE(&process->paths[i].steps);
}

void recording_unwind(struct recording *recording, struct process *process,
                      const struct machine_registers *registers, const struct machine_stack *stack)
{
    struct unwind_result *frames = recording->frames;
    bool is_whole = unwind_stack(&process->space.cache, registers, stack, frames);
    size_t kept = 0;
    for (size_t i = 0, count = frames->count; i < count; i++) {
        frames->tags[kept] = frames->tags[i];
        kept += frames->tags[i] != ADDRESS_SPACE_HIDDEN;
    }
    process->health.samples++;
    if (!is_whole) {
        process->health.truncated_stacks++;
        kept = MIN(kept, (size_t)UNWIND_MAX_FRAMES - 1);
        frames->tags[kept++] = catalog_named_place(&recording->catalog, "[truncated]");
    }
    frames->count = kept;
}

uint32_t recording_intern_stack(struct recording *recording, struct process *process,
                                uint32_t thread_hint)
{
    return call_tree_add(&recording->tree, &process->paths[thread_hint % PROCESS_PATHS],
                         recording->frames->tags, recording->frames->count);
}

uint32_t recording_named_stack(struct recording *recording, const char *name)
{
    return call_tree_child(&recording->tree, CALL_TREE_ROOT,
                           catalog_named_place(&recording->catalog, name));
}
