#include "cli/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/console.h"
#include "formats/limits.h"
#include "net/fetch.h"

// What took the server half a minute to make is kept, as pprof keeps it.
static void save_copy(const struct buffer *bytes)
{
    const char *chosen = getenv("PPROF_TMPDIR"), *home = getenv("HOME");
    AUTO_FREE char *folder =
        chosen ? memory_copy_string(chosen) : string_format("%s/pprof", home ? home : ".");
    AUTO_FREE char *path =
        string_format("%s/pprof.%lld.prof", folder, (long long)clock_read_ns(CLOCK_REALTIME));
    mkdir(folder, 0777);
    struct error *err = file_replace(path, bytes->data, bytes->size);
    console_note("%s%s", err ? "no copy was kept: " : "saved a copy in ",
                 err ? err->message : path);
    error_destroy(err);
}

static struct error *read_url(const struct request *request, const char *source,
                              struct contents *contents)
{
    AUTO(buffer_destroy) struct buffer bytes = {0}, copy = {0};
    AUTO_FREE char *name = fetch_public_name(source);
    console_progress("fetching %s", name);
    TRY(error_wrap(fetch_url(source,
                             &(struct fetch_options){request->seconds, request->timeout_seconds,
                                                     LIMIT_INPUT_BYTES},
                             &bytes),
                   "cannot fetch %s", name));
    buffer_append(&copy, bytes.data, bytes.size);
    TRY(formats_read(name, &bytes, &request->reading, contents));
    save_copy(&copy);
    return NULL;
}

// The file that `source` names, if need be without its @N.
static char *find_file(const char *source, int64_t *dump)
{
    char *path = memory_copy_string(source), *at = strrchr(path, '@');
    if (access(path, F_OK) == 0 || !at || !at[1] || at[1 + strspn(at + 1, "0123456789")])
        return path;
    *at = 0;
    if (access(path, F_OK) == 0)
        *dump = strtoll(at + 1, NULL, 10) ?: -1;
    else
        *at = '@';
    return path;
}

struct error *sources_read(const struct request *request, const char *source,
                           struct contents *contents, int64_t *dump)
{
    if (text_equal(source, "-"))
        return formats_read_fd("standard input", STDIN_FILENO, &request->reading, contents);
    AUTO_FREE char *path = find_file(source, dump);
    if (access(path, F_OK) != 0 && fetch_is_url(source))
        return read_url(request, source, contents);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_from_errno("cannot open %s", path)
                  : formats_read_fd(path, fd, &request->reading, contents);
}
