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
static char *try_path(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, R_OK) == 0
               ? memory_copy_string(path)
               : NULL;
}

// A relative path may start from the folder or from any above it.
static char *try_under(const char *folder, const char *path)
{
    AUTO_FREE char *base = realpath(*folder ? folder : ".", NULL);
    char *found = NULL;
    for (char *slash = base ? base + strlen(base) : NULL; slash && !found;
         slash = strrchr(base, '/')) {
        *slash = 0;
        AUTO_FREE char *candidate = string_format("%s/%s", base, path);
        found = try_path(candidate);
    }
    return found;
}

// The tree may have been built elsewhere: try ever shorter ends of its path.
static char *try_ends(const char *folder, const char *path)
{
    char *found = NULL;
    for (const char *slash = path; slash && !found; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *candidate = string_format("%s/%s", folder, slash);
        found = try_path(candidate);
    }
    return found;
}

char *source_files_find(const struct report_options *options, const char *path)
{
    char *found = *path == '/' ? try_path(path) : NULL;
    AUTO_FREE char *folders = memory_copy_string(options->source_path ? options->source_path : "");
    for (char *rest = folders, *folder; *path && !found && (folder = strsep(&rest, ":"));) {
        found = *path != '/' ? try_under(folder, path) : NULL;
        found = !found && *folder ? try_ends(folder, path) : found;
    }
    return found;
}

struct error *source_files_read(const struct report_options *options, const char *path,
                                struct buffer *text)
{
    AUTO_FREE char *found = source_files_find(options, path);
    if (found && file_try_read(found, text))
        return NULL;
    return error_create(
        "cannot find %s; -source_path names folders to look in, and -trim_path a prefix to drop",
        path);
}
