#include "record/perf_tasks.h"

#include <stdio.h>

#include "base/text.h"
#include "record/proc.h"

static struct process *find_process(const struct perf_tasks *tasks, pid_t pid)
{
    uint32_t index = map_get(&tasks->process_by_pid, (uint64_t)pid);
    struct process *process = index == MAP_NONE ? NULL : tasks->recording->processes.items[index];
    return process && !process->has_ended ? process : NULL;
}

static struct process *start_process(struct perf_tasks *tasks, pid_t pid, const char *name)
{
    struct process *previous = find_process(tasks, pid);
    if (previous)
        recording_end_process(previous);
    map_put(&tasks->process_by_pid, (uint64_t)pid, (uint32_t)tasks->recording->processes.count);
    map_put(&tasks->thread_count_by_pid, (uint64_t)pid, 0);
    return recording_add_process(tasks->recording, pid, name);
}

static struct perf_thread *find_thread(const struct perf_tasks *tasks, pid_t tid)
{
    uint32_t index = map_get(&tasks->thread_by_tid, (uint64_t)tid);
    return index == MAP_NONE ? NULL : &tasks->threads.items[index];
}

static uint32_t count_threads(struct perf_tasks *tasks, pid_t pid, int change)
{
    uint32_t count = map_get(&tasks->thread_count_by_pid, (uint64_t)pid) + (uint32_t)change;
    map_put(&tasks->thread_count_by_pid, (uint64_t)pid, count);
    return count;
}

static struct perf_thread *put_thread(struct perf_tasks *tasks, struct process *process, pid_t tid,
                                      const char *name)
{
    struct perf_thread thread = {.process = process};
    snprintf(thread.name, sizeof thread.name, "%s", name);
    if (!find_thread(tasks, tid))
        map_put(&tasks->thread_by_tid, (uint64_t)tid,
                tasks->unused_threads.count
                    ? tasks->unused_threads.items[--tasks->unused_threads.count]
                    : (uint32_t)VECTOR_PUSH(&tasks->threads, {0}));
    struct perf_thread *slot = find_thread(tasks, tid);
    if (slot->process != process)
        count_threads(tasks, process->pid, 1);
    *slot = thread;
    return slot;
}

static struct process *process_of(struct perf_tasks *tasks, pid_t pid)
{
    struct process *process = find_process(tasks, pid);
    if (process)
        return process;
    process = start_process(tasks, pid, proc_thread_name(pid, pid).text);
    process->space.consults_proc = true;
    address_space_read_proc(&process->space);
    AUTO_FREE char *executable = proc_executable(pid);
    VECTOR_EACH (range, &process->space.ranges)
        if (executable && range->module != CATALOG_NONE &&
            text_equal(tasks->recording->catalog.modules.items[range->module]->image->path,
                       executable))
            process->executable = range->module;
    return process;
}

struct perf_thread *perf_tasks_thread(struct perf_tasks *tasks, pid_t pid, pid_t tid)
{
    struct perf_thread *thread = find_thread(tasks, tid);
    if (thread && !thread->process->has_ended && thread->process->pid == pid)
        return thread;
    return put_thread(tasks, process_of(tasks, pid), tid, proc_thread_name(pid, tid).text);
}

static void apply_fork(struct perf_tasks *tasks, const struct perf_task *task)
{
    struct perf_thread parent =
        *perf_tasks_thread(tasks, (pid_t)task->parent_pid, (pid_t)task->parent_tid);
    struct process *process = parent.process;
    if (task->pid != task->parent_pid) {
        process = start_process(tasks, (pid_t)task->pid, parent.process->health.process);
        process->is_fork = true;
        process->health.from_startup = true;
        process->executable = parent.process->executable;
        process->space.consults_proc = parent.process->space.consults_proc;
        VECTOR_EACH (range, &parent.process->space.ranges)
            VECTOR_PUSH(&process->space.ranges, *range);
    }
    put_thread(tasks, process, (pid_t)task->tid, parent.name);
}

static void apply_exit(struct perf_tasks *tasks, const struct perf_task *task)
{
    struct perf_thread *thread = find_thread(tasks, (pid_t)task->tid);
    if (!thread)
        return;
    struct process *process = thread->process;
    thread->process = NULL;
    VECTOR_PUSH(&tasks->unused_threads, map_remove(&tasks->thread_by_tid, task->tid));
    if (!process->has_ended && count_threads(tasks, process->pid, -1) == 0) {
        process->health.disconnected = true;
        recording_end_process(process);
    }
}

static void apply_name(struct perf_tasks *tasks, const struct perf_comm *comm)
{
    bool is_exec = comm->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    struct process *process = is_exec ? start_process(tasks, (pid_t)comm->pid, comm->name)
                                      : process_of(tasks, (pid_t)comm->pid);
    process->health.from_startup |= is_exec;
    put_thread(tasks, process, (pid_t)comm->tid, comm->name);
}

// With no process, it only opens the file.
static void apply_mapping(struct perf_tasks *tasks, const struct perf_mmap *mapping,
                          struct process *process)
{
    AUTO(buffer_destroy) struct buffer build_id = {0};
    bool has_build_id = mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    if (has_build_id)
        text_append_hex(&build_id, mapping->build_id,
                        MIN(mapping->build_id_size, sizeof mapping->build_id));
    AUTO_FREE char *path = proc_living_path(mapping->path);
    struct code_range range = {mapping->address,
                               mapping->address + mapping->size,
                               mapping->file_offset,
                               path,
                               buffer_text(&build_id),
                               has_build_id ? 0 : mapping->inode,
                               false};
    if (!process) {
        if (catalog_is_file(path))
            catalog_add_module(&tasks->recording->catalog, (pid_t)mapping->pid, &range);
        return;
    }
    // The kernel maps the executable before anything else.
    struct mapped_code code = address_space_map(&process->space, &range);
    if (process->executable == CATALOG_NONE)
        process->executable = code.module;
}

void perf_tasks_apply(struct perf_tasks *tasks, const struct perf_event_header *record)
{
    const struct perf_mmap *mapping = (const void *)record;
    if (record->type == PERF_RECORD_MMAP2)
        apply_mapping(tasks, mapping, process_of(tasks, (pid_t)mapping->pid));
    else if (record->type == PERF_RECORD_COMM)
        apply_name(tasks, (const void *)record);
    else if (record->type == PERF_RECORD_FORK)
        apply_fork(tasks, (const void *)record);
    else if (record->type == PERF_RECORD_EXIT)
        apply_exit(tasks, (const void *)record);
}

void perf_tasks_preview(struct perf_tasks *tasks, const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_MMAP2)
        apply_mapping(tasks, (const void *)record, NULL);
}

void perf_tasks_note_loss(struct perf_tasks *tasks)
{
    VECTOR_EACH (process, &tasks->recording->processes)
        (*process)->space.consults_proc = true;
}

void perf_tasks_destroy(struct perf_tasks *tasks)
{
    map_destroy(&tasks->process_by_pid);
    map_destroy(&tasks->thread_by_tid);
    map_destroy(&tasks->thread_count_by_pid);
    VECTOR_FREE(&tasks->threads);
    VECTOR_FREE(&tasks->unused_threads);
}
