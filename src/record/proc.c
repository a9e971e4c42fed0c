#include "record/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/status.h"
#include "base/text.h"

static bool read_entry(pid_t pid, const char *entry, struct buffer *text)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, entry);
    return file_try_read(path, text);
}

char *proc_living_path(const char *path)
{
    return string_format("%.*s", (int)path_living_size(path), path);
}

char *proc_executable(pid_t pid)
{
    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    char path[PATH_MAX] = {0};
    return readlink(link, path, sizeof path - 1) > 0 ? proc_living_path(path) : NULL;
}

struct thread_name proc_thread_name(pid_t pid, pid_t tid)
{
    AUTO_FREE char *entry = string_format("task/%d/comm", tid);
    AUTO(buffer_destroy) struct buffer text = {0};
    struct thread_name name = {""};
    if (read_entry(pid, entry, &text) && text.size)
        memcpy(name.text, text.data, MIN(text.size - 1, sizeof name.text - 1));
    return name;
}

// START-END PERMISSIONS OFFSET DEVICE INODE PATH
static bool parse_mapping(char *line, struct code_range *range)
{
    char *next;
    *range = (struct code_range){.start = strtoull(line, &next, 16), .build_id = ""};
    if (*next != '-')
        return false;
    range->end = strtoull(next + 1, &next, 16);
    if (strlen(next) < 6 || next[3] != 'x')
        return false;
    range->file_offset = strtoull(next + 6, &next, 16);
    next += strspn(next, " ");
    range->inode = strtoull(next + strcspn(next, " "), &next, 10);
    next += strspn(next, " ");
    next[path_living_size(next)] = 0;
    range->path = next;
    return !text_equal(next, "[vsyscall]");
}

bool proc_each_code_range(pid_t pid, void (*visit)(const struct code_range *range, void *context),
                          void *context)
{
    AUTO(buffer_destroy) struct buffer maps = {0};
    if (!read_entry(pid, "maps", &maps))
        return false;
    buffer_text(&maps);
    bool any = false;
    for (char *rest = maps.data; rest;) {
        struct code_range range;
        if (parse_mapping(strsep(&rest, "\n"), &range)) {
            visit(&range, context);
            any = true;
        }
    }
    return any;
}

bool proc_read_memory(pid_t pid, uint64_t address, void *data, size_t size)
{
    AUTO_FREE char *path = string_format("/proc/%d/mem", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && pread(fd, data, size, (off_t)address) == (ssize_t)size;
}

void proc_find_named(const char *name, struct pid_list *pids)
{
    AUTO(pid_list_destroy) struct pid_list all = {0};
    status_list_processes(&all);
    AUTO(buffer_destroy) struct buffer status = {0};
    VECTOR_EACH (pid, &all.list) {
        // Zombies and the kernel's threads have no memory.
        if (*pid == getpid() || !status_read(*pid, *pid, &status) ||
            !status_field(&status, "VmSize"))
            continue;
        AUTO_FREE char *executable = proc_executable(*pid);
        if ((executable && text_equal(path_base(executable), name)) ||
            text_equal(proc_thread_name(*pid, *pid).text, name))
            VECTOR_PUSH(&pids->list, *pid);
    }
}

struct proc_identity proc_identity_of(pid_t pid)
{
    enum {
        FIELDS_FROM_NAME_TO_START = 20
    };
    AUTO(buffer_destroy) struct buffer text = {0};
    status_read(pid, pid, &text);
    struct proc_identity identity = {(pid_t)status_number(&text, "NSpid", pid),
                                     (uid_t)status_number(&text, "Uid", geteuid()), 0};
    const char *field = read_entry(pid, "stat", &text) ? strrchr(buffer_text(&text), ')') : NULL;
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
        field = strchr(field + 1, ' ');
    if (field)
        identity.start_ns = clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) +
                            strtoll(field, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return identity;
}

bool proc_resident_memory(pid_t pid, struct resident_memory *memory)
{
    AUTO(buffer_destroy) struct buffer status = {0};
    if (!status_read(pid, pid, &status))
        return false;
    memory->private_bytes = (uint64_t)status_number(&status, "RssAnon", 0) * 1024;
    memory->total_bytes =
        memory->private_bytes + (uint64_t)status_number(&status, "RssFile", 0) * 1024;
    return true;
}
