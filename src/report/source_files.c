#include "report/source_files.h"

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
