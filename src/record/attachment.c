#include "record/attachment.h"

#include <errno.h>
#include <fcntl.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "inject/obstacles.h"
#include "inject/visit.h"
#include "record/proc.h"
#include "record/safe_point.h"

struct search {
    pid_t pid;
    const struct elf_file *library;
    uint64_t bias;
};

// By its build ID as it lies in memory, since its file may be gone, or be of another version.
static void consider_mapping(const struct code_range *range, void *context)
{
    struct search *search = context;
    struct elf_section note;
    const struct elf_file *library = search->library;
    uint64_t offset, entry = symbol_table_exported(library, "trueprof_attach");
    if (!text_ends_with(range->path, path_base(library->path)) ||
        !elf_file_section(library, ".note.gnu.build-id", &note) ||
        !elf_file_code_offset(library, entry, &offset))
        return;
    uint64_t bias = range->start - range->file_offset + offset - entry;
    AUTO_FREE void *theirs = memory_zeroed(note.header.sh_size, 1);
    if (proc_read_memory(search->pid, bias + note.header.sh_addr, theirs, note.header.sh_size) &&
        memcmp(theirs, note.bytes, note.header.sh_size) == 0)
        search->bias = bias;
}

// 0 if the process has not loaded it.
static uint64_t find_library(pid_t pid, const struct elf_file *library)
{
    struct search search = {pid, library, 0};
    proc_each_code_range(pid, consider_mapping, &search);
    return search.bias;
}

static bool sees_same_file(pid_t pid, const struct elf_file *library)
{
    AUTO_FREE char *path = string_format("/proc/%d/root%s", pid, library->path);
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == library->status.st_ino &&
           status.st_dev == library->status.st_dev;
}

static struct error *find_libc(const struct address_space *space, struct visit *visit)
{
    VECTOR_EACH (range, &space->ranges) {
        const struct image *image = range->module == CATALOG_NONE
                                        ? NULL
                                        : space->catalog->modules.items[range->module]->image;
        uint64_t offset, address;
        if (!image || !safe_point_is_libc(image))
            continue;
        if (!image->file)
            return error_create("its C library cannot be read: %s", image->problem);
        if (image->file->header.e_machine != EM_X86_64 ||
            image->file->header.e_ident[EI_CLASS] != ELFCLASS64)
            return error_create("it is not an x86-64 program");
        address = symbol_table_exported(image->file, "syscall");
        if (!elf_file_code_offset(image->file, address, &offset) ||
            offset - range->file_offset >= range->end - range->start)
            continue;
        visit->libc = image->file;
        visit->libc_bias = range->start - range->file_offset + offset - address;
        return NULL;
    }
    if (!space->ranges.count)
        return error_create("it has exited, or at least its first thread has");
    return error_create(
        "it does not use glibc as a shared library, so nothing can be loaded into it");
}

struct call {
    const char *function;
    uint64_t library_bias; // 0 if it is yet to be loaded
    struct ring_attachment message;
    int ring_fd;
};

static struct error *load_and_call(struct visit *visit, const struct elf_file *library,
                                   struct call *call)
{
    TRY(visit_begin(visit));
    // A debugger can read the library by its path, so that is tried first.
    for (int as_copy = !sees_same_file(visit->pid, library); !call->library_bias && as_copy <= 1;
         as_copy++) {
        TRY(visit_load(visit, library, as_copy));
        call->library_bias = find_library(visit->pid, library);
    }
    if (!call->library_bias)
        return error_create(
            "it could not load %s: it needs /proc mounted, a free descriptor, and a glibc as "
            "recent as the one that trueprof was built for",
            library->path);
    TRY(visit_call(visit, call->library_bias + symbol_table_exported(library, call->function),
                   &call->message, sizeof call->message));
    return call->message.ring_fd < 0
               ? NULL
               : visit_take_descriptor(visit, call->message.ring_fd, &call->ring_fd);
}

static struct error *pay_visit(const struct attachment *attachment, const struct elf_file *library,
                               struct call *call)
{
    AUTO(safe_point_destroy) struct safe_point judge;
    safe_point_start(&judge, attachment->catalog, attachment->pid);
    struct visit visit = {.pid = attachment->pid,
                          .is_safe = safe_point_holds,
                          .context = &judge,
                          .trusts_filters = attachment->forces};
    call->message =
        (struct ring_attachment){RING_PROTOCOL, .settings = *attachment->settings, .ring_fd = -1};
    TRY(find_libc(&judge.space, &visit));
    struct error *err = load_and_call(&visit, library, call);
    visit_end(&visit);
    return err;
}

static struct error *begin(const struct attachment *attachment, const struct elf_file *library,
                           int *ring_fd, uint32_t *blind_spots)
{
    AUTO_FREE char *maps = string_format("/proc/%d/maps", attachment->pid);
    AUTO_CLOSE int fd = open(maps, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return obstacles_explain(attachment->pid, error_from_errno("cannot open %s", maps));
    // A copy in memory has no path that we could open.
    catalog_add_module(attachment->catalog, getpid(),
                       &(struct code_range){.path = library->path,
                                            .build_id = library->build_id,
                                            .is_client = true});
    struct call call = {"trueprof_attach", find_library(attachment->pid, library), .ring_fd = -1};
    TRY(pay_visit(attachment, library, &call));
    *ring_fd = call.ring_fd;
    *blind_spots = call.message.blind_spots;
    if (call.message.outcome == RING_ATTACH_BUSY) {
        struct error *err = error_create("another recorder has it (rejected_concurrent)");
        err->system_code = EBUSY;
        return err;
    }
    if (call.message.outcome == RING_ATTACH_NO_RING)
        return error_create(
            "its limit on descriptors, file size or address space leaves no room for a buffer; "
            "try a smaller --buffer-size");
    return call.message.outcome == RING_ATTACH_DONE
               ? NULL
               : error_create("its libraries could not be patched");
}

struct error *attachment_begin(const struct attachment *attachment, int *ring_fd,
                               uint32_t *blind_spots)
{
    struct elf_file *library;
    TRY(elf_file_open(attachment->library, false, &library));
    struct error *err = begin(attachment, library, ring_fd, blind_spots);
    elf_file_destroy(library);
    return error_wrap(err, "cannot attach to process %d", attachment->pid);
}

struct error *attachment_end(const struct attachment *attachment)
{
    struct elf_file *library;
    TRY(elf_file_open(attachment->library, false, &library));
    struct call call = {"trueprof_detach", find_library(attachment->pid, library), .ring_fd = -1};
    struct error *err = call.library_bias ? pay_visit(attachment, library, &call) : NULL;
    if (!err && call.library_bias && call.message.outcome != RING_ATTACH_DONE)
        err = error_create("one of its threads does not let go of the profiler's lock");
    if (err && !find_library(attachment->pid, library)) {
        error_destroy(err);
        err = NULL;
    }
    elf_file_destroy(library);
    return error_wrap(err, "process %d keeps the profiler's hooks, which are idle",
                      attachment->pid);
}
