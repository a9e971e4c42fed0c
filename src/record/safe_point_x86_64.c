#include "record/safe_point.h"

#include "base/path.h"
#include "base/text.h"

enum kind {
    PROGRAM,
    LIBC,
    FORBIDDEN
};

bool safe_point_is_libc(const struct image *image)
{
    return text_starts_with_any(path_base(image->path),
                                (const char *[]){"libc.so", "libc-2.", NULL});
}

static enum kind kind_of_module(struct safe_point *judge, uint32_t id)
{
    if (id >= CATALOG_PROVISIONAL)
        return PROGRAM;
    if (map_get(&judge->kind_by_module, id) == MAP_NONE) {
        const struct image *image = judge->space.catalog->modules.items[id]->image;
        // An executable with its own malloc cannot be told from its allocator, so it must be
        // waiting.
        GElf_Phdr interpreter;
        bool allocates = image->file && symbol_table_exported(image->file, "malloc"),
             is_executable = image->file && elf_file_segment(image->file, PT_INTERP, &interpreter);
        enum kind kind = (allocates && !is_executable) ||
                                 text_starts_with(path_base(image->path), "ld-") ||
                                 strstr(path_base(image->path), "libtrueprof.so")
                             ? FORBIDDEN
                             : PROGRAM;
        if (safe_point_is_libc(image) || text_equal(image->path, "[vdso]"))
            kind = LIBC;
        else
            judge->must_be_waiting |= allocates && is_executable;
        map_put(&judge->kind_by_module, id, kind);
    }
    return map_get(&judge->kind_by_module, id);
}

static enum kind kind_of_tag(struct safe_point *judge, uint32_t tag)
{
    return tag == ADDRESS_SPACE_HIDDEN
               ? FORBIDDEN
               : kind_of_module(judge, catalog_get_place(judge->space.catalog, tag)->module);
}

void safe_point_start(struct safe_point *judge, struct catalog *catalog, pid_t pid)
{
    *judge = (struct safe_point){0};
    address_space_start(&judge->space, catalog, pid);
    judge->space.consults_proc = true;
    address_space_read_proc(&judge->space);
    VECTOR_EACH (range, &judge->space.ranges)
        kind_of_module(judge, range->module);
}

static void unwind_thread(struct safe_point *judge, const struct tracee *thread)
{
    enum {
        DEEPEST = 256 << 10
    };
    const struct user_regs_struct *from = &thread->registers;
    struct machine_registers registers = {{from->rax, from->rdx, from->rcx, from->rbx, from->rsi,
                                           from->rdi, from->rbp, from->rsp, from->r8, from->r9,
                                           from->r10, from->r11, from->r12, from->r13, from->r14,
                                           from->r15, from->rip},
                                          REGISTERS_ALL};
    unsigned char *bytes = (unsigned char *)buffer_reserve(&judge->stack, DEEPEST);
    ssize_t size = pread(thread->memory_fd, bytes, DEEPEST, (off_t)from->rsp);
    judge->path.is_whole = false;
    unwind_stack(&judge->space.cache, &registers,
                 &(struct machine_stack){
                     .data = bytes, .address = from->rsp, .size = (uint64_t)MAX(size, 0)},
                 &judge->path);
}

bool safe_point_holds(const struct tracee *thread, void *context)
{
    struct safe_point *judge = context;
    bool is_waiting = tracee_is_between_jobs(thread);
    if (!is_waiting &&
        (judge->must_be_waiting ||
         kind_of_tag(judge, address_space_tag(&judge->space, thread->registers.rip)) != PROGRAM))
        return false;
    unwind_thread(judge, thread);
    const struct unwind_frame *frames = judge->path.frames.items;
    size_t first = judge->path.is_whole, end = judge->path.frames.count; // past _start, or clone
    while (judge->path.is_whole && first < end && kind_of_tag(judge, frames[first].tag) == LIBC &&
           frames[first].kind != UNWIND_EXPRESSION)
        first++;
    while (end > first && kind_of_tag(judge, frames[end - 1].tag) == LIBC &&
           frames[end - 1].kind != UNWIND_EXPRESSION)
        end--;
    for (size_t i = 0; i < end; i++)
        if (i < first ? kind_of_tag(judge, frames[i].tag) == FORBIDDEN
                      : kind_of_tag(judge, frames[i].tag) != PROGRAM)
            return false;
    return true;
}

void safe_point_destroy(struct safe_point *judge)
{
    address_space_destroy(&judge->space);
    VECTOR_FREE(&judge->path.frames);
    map_destroy(&judge->kind_by_module);
    buffer_destroy(&judge->stack);
}
