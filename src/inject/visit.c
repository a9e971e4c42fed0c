#include "inject/visit.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "base/vector.h"
#include "binary/symbol_table.h"
#include "inject/obstacles.h"

#define SEARCH_NS (5 * NS_PER_SECOND)

enum {
    STACK_SIZE = 256 << 10,
    SCRATCH_SIZE = STACK_SIZE + (8 << 10) // arguments lie above the stack
};

// __errno_location starts by loading errno's distance from the thread pointer.
static uint64_t find_errno_slot(const struct elf_file *libc)
{
    static const unsigned char load_rax[] = {0x48, 0x8b, 0x05};
    size_t size;
    uint64_t start = symbol_table_exported(libc, "__errno_location");
    const unsigned char *code = elf_file_bytes_at(libc, start, &size),
                        *load =
                            start && size > 16 ? memmem(code, 8, load_rax, sizeof load_rax) : NULL;
    int32_t distance;
    if (!load)
        return 0;
    memcpy(&distance, load + sizeof load_rax, sizeof distance);
    return start + (uint64_t)(load - code) + sizeof load_rax + sizeof distance +
           (uint64_t)(int64_t)distance;
}

static struct error *find_libc_parts(struct visit *visit)
{
    static const unsigned char sigreturn[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0,
                                              0,    0x0f, 0x05};
    const struct elf_file *libc = visit->libc;
    const unsigned char *stub = memmem(libc->bytes, libc->size, sigreturn, sizeof sigreturn);
    if (stub)
        elf_file_code_address(libc, (uint64_t)(stub - libc->bytes), &visit->thread.return_stub);
    visit->mmap = symbol_table_exported(libc, "mmap");
    visit->syscall = symbol_table_exported(libc, "syscall");
    visit->dlopen = symbol_table_exported(libc, "dlopen");
    visit->dlerror = symbol_table_exported(libc, "dlerror");
    visit->errno_slot = find_errno_slot(libc);
    uint64_t *parts[] = {
        &visit->thread.return_stub, &visit->mmap, &visit->syscall, &visit->dlopen, &visit->dlerror,
        &visit->errno_slot};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!*parts[i])
            return error_create("its C library is not glibc 2.34 or later");
        *parts[i] += visit->libc_bias;
    }
    return NULL;
}

struct candidate {
    pid_t tid;
    enum tracee_preference preference;
};

struct candidates {
    VECTOR(struct candidate) list;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->preference != b->preference ? COMPARE(a->preference, b->preference)
                                          : COMPARE(a->tid, b->tid);
}

static enum tracee_preference preference_of(pid_t pid, pid_t tid)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    status_read(pid, tid, &text);
    const char *state = status_field(&text, "State");
    // One that sleeps uninterruptibly would not stop, and could not be let go until it had.
    if (!state || strchr("DZX", *state))
        return TRACEE_UNSUITABLE;
    AUTO_FREE char *path = string_format("/proc/%d/task/%d/syscall", pid, tid);
    return *state == 'S' && file_try_read(path, &text) ? tracee_preference_of(buffer_text(&text))
                                                       : TRACEE_RUNNING;
}

static void list_candidates(pid_t pid, struct candidates *candidates)
{
    AUTO(pid_list_destroy) struct pid_list tids = {0};
    status_list_threads(pid, &tids);
    candidates->list.count = 0;
    VECTOR_EACH (tid, &tids.list)
        VECTOR_PUSH(&candidates->list, {*tid, preference_of(pid, *tid)});
    VECTOR_SORT(&candidates->list, compare_candidates);
}

static struct error *try_threads(struct visit *visit, const struct candidates *candidates)
{
    VECTOR_EACH (candidate, &candidates->list) {
        if (preference_of(visit->pid, candidate->tid) == TRACEE_UNSUITABLE)
            continue;
        visit->thread.tid = candidate->tid;
        TRY(tracee_stop(&visit->thread, &visit->has_thread));
        if (visit->has_thread && visit->is_safe(&visit->thread, visit->context))
            return NULL;
        if (visit->has_thread)
            tracee_release(&visit->thread);
        visit->has_thread = false;
    }
    return NULL;
}

static struct error *borrow_thread(struct visit *visit)
{
    // Another recorder may have a thread for a moment, and an exiting one refuses too.
    enum {
        MOST_REFUSALS = 20
    };
    struct candidates candidates = {0};
    struct error *err = NULL;
    int64_t end_ns = clock_now_ns() + SEARCH_NS;
    for (int refusals = 0; !err && !visit->has_thread;) {
        list_candidates(visit->pid, &candidates);
        err = try_threads(visit, &candidates);
        if (err && err->system_code == EPERM && ++refusals < MOST_REFUSALS) {
            error_destroy(err);
            err = NULL;
            usleep(10000);
        } else if (!err && !visit->has_thread) {
            char byte;
            if (!tracee_read(&visit->thread, visit->thread.return_stub, &byte, 1))
                err = error_create("it has exited, or become another program");
            else if (clock_now_ns() > end_ns)
                err = error_create(
                    "for 5 s, none of its threads was outside the allocator, the loader and "
                    "signal handlers, where a library can be loaded safely");
            usleep(100);
        }
    }
    VECTOR_FREE(&candidates.list);
    return err ? obstacles_explain(visit->pid, err) : NULL;
}

// Any thread's will do, and the first one's has no memory once it has exited.
static struct error *open_memory(struct visit *visit)
{
    struct candidates candidates = {0};
    list_candidates(visit->pid, &candidates);
    AUTO_FREE char *path =
        string_format("/proc/%d/task/%d/mem", visit->pid,
                      candidates.list.count ? candidates.list.items[0].tid : visit->pid);
    VECTOR_FREE(&candidates.list);
    visit->thread.memory_fd = open(path, O_RDWR | O_CLOEXEC);
    return visit->thread.memory_fd >= 0
               ? NULL
               : obstacles_explain(visit->pid, error_from_errno("cannot open %s", path));
}

struct error *visit_begin(struct visit *visit)
{
    visit->thread = (struct tracee){.pid = visit->pid, .memory_fd = -1};
    TRY(find_libc_parts(visit));
    TRY(open_memory(visit));
    TRY(borrow_thread(visit));
    TRY(obstacles_check_thread(visit->pid, visit->thread.tid, visit->trusts_filters));
    // After an exec, the memory that was opened is gone.
    uint64_t distance;
    if (!tracee_read(&visit->thread, visit->errno_slot, &distance, sizeof distance) ||
        !tracee_read(&visit->thread, visit->thread.registers.fs_base + distance,
                     &visit->saved_errno, sizeof(int)))
        return error_create("it has become another program, or its thread is not glibc's");
    visit->errno_address = visit->thread.registers.fs_base + distance;

    int64_t address;
    TRY(tracee_call(&visit->thread,
                    &(struct tracee_call){visit->mmap,
                                          {0, SCRATCH_SIZE, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX},
                                          0},
                    &address));
    errno = (int)-address;
    if (address < 0)
        return error_from_errno("it cannot map memory");
    visit->scratch = (uint64_t)address;
    return NULL;
}

static struct error *call_on_scratch(struct visit *visit, uint64_t function, uint64_t first,
                                     uint64_t second, uint64_t third, int64_t *system_result)
{
    return tracee_call(
        &visit->thread,
        &(struct tracee_call){function, {first, second, third}, visit->scratch + STACK_SIZE},
        system_result);
}

static struct error *put_argument(const struct visit *visit, const void *data, size_t size)
{
    return size <= SCRATCH_SIZE - STACK_SIZE &&
                   tracee_write(&visit->thread, visit->scratch + STACK_SIZE, data, size)
               ? NULL
               : error_from_errno("cannot write to its memory");
}

struct error *visit_call(struct visit *visit, uint64_t function, void *data, size_t size)
{
    TRY(put_argument(visit, data, size));
    TRY(call_on_scratch(visit, function, visit->scratch + STACK_SIZE, 0, 0, &(int64_t){0}));
    return tracee_read(&visit->thread, visit->scratch + STACK_SIZE, data, size)
               ? NULL
               : error_from_errno("cannot read its memory");
}

static struct error *open_theirs(const struct visit *visit, int theirs, int *ours)
{
    AUTO_FREE char *path =
        string_format("/proc/%d/task/%d/fd/%d", visit->pid, visit->thread.tid, theirs);
    *ours = open(path, O_RDWR | O_CLOEXEC);
    return *ours >= 0 ? NULL : error_from_errno("cannot open %s", path);
}

// Keeps `err`, if there is one, over its own.
static struct error *close_theirs(struct visit *visit, int fd, struct error *err)
{
    struct error *own = visit->thread.is_astray ? NULL
                                                : call_on_scratch(visit, visit->syscall, SYS_close,
                                                                  (uint64_t)fd, 0, &(int64_t){0});
    if (err)
        error_destroy(own);
    return err ? err : own;
}

struct error *visit_take_descriptor(struct visit *visit, int theirs, int *ours)
{
    return close_theirs(visit, theirs, open_theirs(visit, theirs, ours));
}

static struct error *load_path(struct visit *visit, const char *path)
{
    TRY(put_argument(visit, path, strlen(path) + 1));
    TRY(call_on_scratch(visit, visit->dlopen, visit->scratch + STACK_SIZE, RTLD_NOW, 0,
                        &(int64_t){0}));
    // A failure's message is not the program's to find.
    return call_on_scratch(visit, visit->dlerror, 0, 0, 0, &(int64_t){0});
}

static struct error *load_copy(struct visit *visit, const struct elf_file *library, int theirs)
{
    AUTO_CLOSE int ours = -1;
    TRY(open_theirs(visit, theirs, &ours));
    if (!file_write_all(ours, library->bytes, library->size))
        return error_from_errno("cannot copy %s", library->path);
    // The loader knows a library by its name for ever, and the descriptor's number will be reused.
    AUTO(buffer_destroy) struct buffer path = {0};
    buffer_puts(&path, "/proc/thread-self/fd/");
    for (const char *digit = library->build_id; *digit; digit++)
        buffer_puts(&path, *digit & 1 ? "./" : "/");
    buffer_printf(&path, "%d", theirs);
    return load_path(visit, buffer_text(&path));
}

struct error *visit_load(struct visit *visit, const struct elf_file *library, bool as_copy)
{
    if (!as_copy)
        return load_path(visit, library->path);
    const char *name = path_base(library->path);
    int64_t fd;
    TRY(put_argument(visit, name, strlen(name) + 1));
    TRY(call_on_scratch(visit, visit->syscall, SYS_memfd_create, visit->scratch + STACK_SIZE,
                        MFD_CLOEXEC, &fd));
    errno = (int)-fd;
    if (fd < 0)
        return error_from_errno("it cannot create a file in memory");
    return close_theirs(visit, (int)fd, load_copy(visit, library, (int)fd));
}

void visit_end(struct visit *visit)
{
    if (visit->scratch && !visit->thread.is_astray)
        error_destroy(tracee_call(
            &visit->thread,
            &(struct tracee_call){visit->syscall, {SYS_munmap, visit->scratch, SCRATCH_SIZE}, 0},
            &(int64_t){0}));
    if (visit->errno_address && !visit->thread.is_astray)
        tracee_write(&visit->thread, visit->errno_address, &visit->saved_errno, sizeof(int));
    if (visit->has_thread)
        tracee_release(&visit->thread);
    cleanup_close(&visit->thread.memory_fd);
}
