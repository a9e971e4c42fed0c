#include "base/status.h"

#include <string.h>

#include "base/file.h"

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
