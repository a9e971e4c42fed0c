#include "base/status.h"

#include <dirent.h>
#include <string.h>

#include "base/file.h"

void pid_list_destroy(struct pid_list *pids)
{
    VECTOR_FREE(&pids->list);
}

static void list_ids(const char *path, struct pid_list *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id)
            VECTOR_PUSH(&ids->list, id);
    }
    closedir(folder);
}

void status_list_processes(struct pid_list *pids)
{
    list_ids("/proc", pids);
}

void status_list_threads(pid_t pid, struct pid_list *tids)
{
    AUTO_FREE char *path = string_format("/proc/%d/task", pid);
    list_ids(path, tids);
}

bool status_read(pid_t pid, pid_t tid, struct buffer *status)
{
    AUTO_FREE char *path = string_format("/proc/%d/task/%d/status", pid, tid);
    return file_try_read(path, status);
}

const char *status_field(struct buffer *status, const char *key)
{
    AUTO_FREE char *start = string_format("\n%s:\t", key);
    const char *field = strstr(buffer_text(status), start);
    return field ? field + strlen(start) : NULL;
}

long status_number(struct buffer *status, const char *key, long otherwise)
{
    const char *field = status_field(status, key);
    const char *tab = field ? memrchr(field, '\t', strcspn(field, "\n")) : NULL;
    return field ? strtol(tab ? tab : field, NULL, 10) : otherwise;
}
