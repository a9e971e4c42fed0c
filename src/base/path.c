#include "base/path.h"

#include <stdbool.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

size_t path_living_size(const char *path)
{
    static const char mark[] = " (deleted)";
    return strlen(path) - (text_ends_with(path, mark) ? strlen(mark) : 0);
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return memory_copy_string(".");
    return string_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *path_clean(const char *path)
{
    struct buffer out = {0};
    bool absolute = *path == '/';
    if (absolute)
        buffer_putc(&out, '/');
    size_t root_size = out.size;
    size_t fixed_size = root_size; // what ".." cannot remove

    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t size = strcspn(part, "/");
        bool is_parent = size == 2 && part[0] == '.' && part[1] == '.';
        if (is_parent && out.size > fixed_size) {
            do
                out.size--;
            while (out.size > fixed_size && out.data[out.size] != '/');
        } else if (size && !(size == 1 && *part == '.') && !(is_parent && absolute)) {
            if (out.size > root_size)
                buffer_putc(&out, '/');
            buffer_append(&out, part, size);
            if (is_parent)
                fixed_size = out.size;
        }
        part += size;
    }
    if (*path && !out.size)
        buffer_putc(&out, '.');
    return buffer_release(&out);
}

char *path_resolve(const char *folder, const char *path)
{
    if (*path == '/' || !*folder)
        return path_clean(path);
    AUTO_FREE char *joined = string_format("%s/%s", folder, path);
    return path_clean(joined);
}
