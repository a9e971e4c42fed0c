#include "binary/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <strings.h>

#include "base/text.h"

struct error *debuginfod_fetch(const char *build_id, enum debuginfod_kind kind,
                               struct elf_file **found)
{
    // A server that cannot be reached would otherwise be waited for once for each binary.
    static int unreachable;
    const char *servers = getenv("DEBUGINFOD_URLS");
    *found = NULL;
    if (!servers || !servers[strspn(servers, " ")] || !*build_id ||
        build_id[strspn(build_id, "0123456789abcdefABCDEF")] || unreachable)
        return NULL;
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!library)
        return error_create("DEBUGINFOD_URLS takes libdebuginfod (Debian's libdebuginfod1): %s",
                            dlerror());
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    int (*find)(void *, const char *, int, char **) =
        dlsym(library, kind == DEBUGINFOD_BINARY ? "debuginfod_find_executable"
                                                 : "debuginfod_find_debuginfo");
    void *client = begin && end && find ? begin() : NULL;
    if (!client)
        return error_create("libdebuginfod cannot be started");
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = find(client, build_id, 0, &path);
    end(client);
    if (fd == -ENOENT)
        return NULL;
    if (fd < 0) {
        errno = unreachable = -fd;
        return error_from_errno("no server in DEBUGINFOD_URLS answered for build %s", build_id);
    }
    TRY(elf_file_open(path, false, found));
    if (strcasecmp((*found)->build_id, build_id) == 0)
        return NULL;
    elf_file_destroy(*found);
    *found = NULL;
    return error_create("%s, from debuginfod, belongs to another build, and was not used", path);
}
