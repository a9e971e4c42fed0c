#include "report/source_files.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

// What follows the first of the folders in `list` that `path` starts with, or null.
static const char *after_prefix(const char *path, const char *list)
{
    AUTO_FREE char *folders = memory_copy_string(list);
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *prefix =
            string_format("%s%s", folder, text_ends_with(folder, "/") ? "" : "/");
        if (*folder && text_starts_with(path, prefix))
            return path + strlen(prefix);
    }
    return NULL;
}

// A project built in /build/app is likely the one in ~/src/app.
static const char *after_namesake(const char *path, const char *list)
{
    AUTO_FREE char *folders = memory_copy_string(list);
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *clean = path_clean(folder);
        AUTO_FREE char *marker = string_format("/%s/", path_base(clean));
        const char *found = *folder ? strstr(path, marker) : NULL;
        if (found)
            return found + strlen(marker);
    }
    return NULL;
}

char *source_files_shown_path(const struct report_options *options, const char *path)
{
    const char *rest = NULL;
    if (options->trim_path && *options->trim_path)
        rest = after_prefix(path, options->trim_path);
    else if (options->source_path)
        rest = after_namesake(path, options->source_path);
    if (!rest)
        rest = after_prefix(path, "/proc/self/cwd/.:/proc/self/cwd");
    return path_clean(rest ? rest : path);
}

// Only a regular file: a profile can name anything, and opening a device or a pipe has effects.
static bool try_read(const char *path, struct buffer *text)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && file_try_read(path, text);
}

// A relative path may start from the folder or from any above it.
static bool try_under(const char *folder, const char *path, struct buffer *text)
{
    AUTO_FREE char *base = realpath(*folder ? folder : ".", NULL);
    for (char *slash = base ? base + strlen(base) : NULL; slash; slash = strrchr(base, '/')) {
        *slash = 0;
        AUTO_FREE char *candidate = string_format("%s/%s", base, path);
        if (try_read(candidate, text))
            return true;
    }
    return false;
}

// The tree may have been built elsewhere: try ever shorter ends of its path.
static bool try_ends(const char *folder, const char *path, struct buffer *text)
{
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *candidate = string_format("%s/%s", folder, slash);
        if (try_read(candidate, text))
            return true;
    }
    return false;
}

struct error *source_files_read(const struct report_options *options, const char *path,
                                struct buffer *text)
{
    if (*path == '/' && try_read(path, text))
        return NULL;
    AUTO_FREE char *folders = memory_copy_string(options->source_path ? options->source_path : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
        if ((*path != '/' && try_under(folder, path, text)) ||
            (*folder && try_ends(folder, path, text)))
            return NULL;
    return error_create(
        "cannot find %s; -source_path names folders to look in, and -trim_path a prefix to drop",
        path);
}
