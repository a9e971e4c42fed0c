#include "record/generated_code.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/proc.h"

#define NAMELESS "[generated code]"

struct generated_code *generated_code_create(struct catalog *catalog, pid_t pid)
{
    struct generated_code *code = NEW(struct generated_code);
    AUTO_FREE char *root = string_format("/proc/%d/root", pid);
    struct proc_identity identity = proc_identity_of(pid);
    *code = (struct generated_code){
        .catalog = catalog,
        .id = (uint32_t)catalog->generated.count,
        .pid = pid,
        .root_fd = open(root, O_PATH | O_CLOEXEC),
        .map_path = string_format("tmp/perf-%d.map", identity.own_pid),
        .owner = identity.user,
        .process_start_ns = identity.start_ns ? identity.start_ns : catalog->start_ns,
        .file = {.fd = -1},
    };
    if (code->root_fd < 0)
        code->root_fd = open("/", O_PATH | O_CLOEXEC);
    if (!catalog->generated.count)
        catalog->generated_module = catalog_add_made_up_module(catalog, "[jit]");
    VECTOR_PUSH(&catalog->generated, code);
    return code;
}

static void note_problem(const struct generated_code *code, struct error *err)
{
    image_note_problem(code->catalog->modules.items[code->catalog->generated_module]->image, err);
}

// Anyone can leave a file in /tmp, and an earlier process may have had this pid.
static int open_own_file(const struct generated_code *code, int folder, const char *path)
{
    const int64_t clock_slack_ns = 20 * NS_PER_MS;
    struct stat status;
    if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec + clock_slack_ns <
            code->process_start_ns)
        return -1;
    bool is_its_own = status.st_uid == code->owner || status.st_uid == 0;
    int fd = is_its_own ? openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (fd < 0)
        note_problem(code, is_its_own
                               ? error_from_errno("cannot open /%s", path + (*path == '/'))
                               : error_create("/%s belongs to another user, and was not used",
                                              path + (*path == '/')));
    return fd;
}

void generated_code_use_dump(struct generated_code *code, const char *path)
{
    if (code->file.is_dump)
        return;
    // The kernel gives the path as the process sees it, and /proc as we do.
    int fd = open_own_file(code, code->root_fd, path + 1);
    if (fd < 0 && (fd = open_own_file(code, AT_FDCWD, path)) < 0) {
        note_problem(code, error_create("the jitdump %s is gone", path));
        return;
    }
    cleanup_close(&code->file.fd);
    code->file = (struct jit_file){.fd = fd, .is_dump = true};
}

static void take(const struct jit_announcement *announcement, void *context)
{
    struct generated_code *code = context;
    jit_functions_add(&code->functions, announcement, code->last_reading_ns, clock_now_ns());
}

void generated_code_read(struct generated_code *code)
{
    int64_t now_ns = clock_now_ns();
    if (code->file.fd < 0 && code->root_fd >= 0)
        code->file.fd = open_own_file(code, code->root_fd, code->map_path);
    jit_file_read(&code->file, take, code);
    code->last_reading_ns = now_ns;
    if (code->file.is_damaged || code->file.bad_lines)
        note_problem(code, error_create("the %s of process %d is damaged",
                                        code->file.is_dump ? "jitdump" : "perf map", code->pid));
}

static void close_files(struct generated_code *code)
{
    cleanup_close(&code->file.fd);
    cleanup_close(&code->root_fd);
    code->file.fd = code->root_fd = -1;
}

void generated_code_end(struct generated_code *code)
{
    generated_code_read(code);
    close_files(code);
}

void generated_code_destroy(struct generated_code *code)
{
    close_files(code);
    free(code->map_path);
    jit_functions_destroy(&code->functions);
    map_destroy(&code->region_by_address);
    map_destroy(&code->identity_by_region);
    map_destroy(&code->identity_by_origin);
    interner_destroy(&code->place_keys);
    VECTOR_FREE(&code->places);
    free(code);
}

static uint32_t identity_for(struct generated_code *code, struct map *identities, uint64_t key)
{
    if (map_get(identities, key) == MAP_NONE)
        map_put(identities, key, ++code->catalog->generated_identities);
    return map_get(identities, key);
}

uint32_t generated_code_provisional_place(struct generated_code *code, uint64_t address,
                                          uint64_t region)
{
    map_put(&code->region_by_address, address,
            identity_for(code, &code->identity_by_region, region));
    struct place place = {CATALOG_PROVISIONAL, code->id, address};
    return interner_add(&code->catalog->places, &place, sizeof place);
}

uint32_t generated_code_settle(struct catalog *catalog, uint32_t place, int64_t time_ns)
{
    struct place provisional = *catalog_get_place(catalog, place);
    if (provisional.module != CATALOG_PROVISIONAL)
        return place;
    struct generated_code *code = catalog->generated.items[provisional.name];
    bool is_unannounced;
    const struct jit_function *function =
        jit_functions_find(&code->functions, provisional.offset, time_ns, &is_unannounced);
    if (is_unannounced && time_ns)
        return place;

    uint64_t key[] = {provisional.offset, function ? function->origin : UINT64_MAX};
    uint32_t index = interner_add(&code->place_keys, key, sizeof key);
    if (index < code->places.count)
        return code->places.items[index];
    const char *name = function ? interner_get(&code->functions.names, function->name) : "";
    uint32_t identity = !function ? map_get(&code->region_by_address, provisional.offset)
                        : function->is_told_by_name
                            ? 0
                            : identity_for(code, &code->identity_by_origin, function->origin);
    place = catalog_make_up_place(catalog, catalog->generated_module, *name ? name : NAMELESS,
                                  identity);
    VECTOR_PUSH(&code->places, place);
    return place;
}
