#include "record/address_space.h"

#include "base/clock.h"
#include "base/text.h"
#include "record/generated_code.h"
#include "record/proc.h"

static struct generated_code *generated_code_of(struct address_space *space)
{
    if (!space->generated)
        space->generated = generated_code_create(space->catalog, space->pid);
    return space->generated;
}

const struct mapped_code *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t index = VECTOR_UPPER_BOUND(&space->ranges, start, address);
    return index && address < space->ranges.items[index - 1].end ? &space->ranges.items[index - 1]
                                                                 : NULL;
}

static void insert(struct address_space *space, struct mapped_code code)
{
    size_t index = VECTOR_UPPER_BOUND(&space->ranges, start, code.start);
    VECTOR_PUSH(&space->ranges, code);
    struct mapped_code *at = space->ranges.items + index;
    memmove(at + 1, at, (space->ranges.count - 1 - index) * sizeof *at);
    *at = code;
}

void address_space_unmap(struct address_space *space, uint64_t start, uint64_t end)
{
    for (size_t index;
         start < end && (index = VECTOR_UPPER_BOUND(&space->ranges, start, end - 1));) {
        struct mapped_code *at = &space->ranges.items[index - 1], old = *at;
        if (old.end <= start)
            break;
        memmove(at, at + 1, (space->ranges.count-- - index) * sizeof *at);
        if (old.start < start)
            insert(space, (struct mapped_code){old.start, start, old.file_offset, old.module});
        if (old.end > end)
            insert(space, (struct mapped_code){end, old.end, old.file_offset + end - old.start,
                                               old.module});
        unwind_cache_clear(&space->cache);
    }
}

void address_space_put(struct address_space *space, struct mapped_code code)
{
    const struct mapped_code *old = address_space_find(space, code.start);
    bool is_known = old && old->end >= code.end && old->module == code.module &&
                    (code.module == CATALOG_NONE ||
                     old->start - old->file_offset == code.start - code.file_offset);
    if (is_known || code.start >= code.end)
        return;
    address_space_unmap(space, code.start, code.end);
    insert(space, code);
}

struct mapped_code address_space_map(struct address_space *space, const struct code_range *range)
{
    struct mapped_code code = {range->start, range->end, range->file_offset, CATALOG_NONE};
    if (catalog_is_file(range->path))
        code.module = catalog_add_module(space->catalog, space->pid, range);
    // A compiler that may not write where it executes maps one piece of shared memory twice.
    if (code.module != CATALOG_NONE && !*range->build_id &&
        !space->catalog->modules.items[code.module]->image->file &&
        text_starts_with_any(range->path, (const char *[]){"/memfd:", "/dev/shm/", NULL}))
        code.module = CATALOG_NONE;
    if (jit_file_is_dump(range->path))
        generated_code_use_dump(generated_code_of(space), range->path);
    address_space_put(space, code);
    return code;
}

struct proc_reading {
    struct address_space *space;
    size_t agreeing;
};

static void count_agreeing(const struct code_range *range, void *context)
{
    struct proc_reading *reading = context;
    const struct address_space *space = reading->space;
    size_t index = VECTOR_UPPER_BOUND(&space->ranges, start, range->end - 1);
    const struct mapped_code *known = index ? &space->ranges.items[index - 1] : NULL;
    if (known && known->end > range->start && known->module != CATALOG_NONE &&
        known->start - known->file_offset == range->start - range->file_offset)
        reading->agreeing++;
}

static void fill_gap(const struct code_range *range, void *context)
{
    struct address_space *space = ((struct proc_reading *)context)->space;
    size_t index = VECTOR_UPPER_BOUND(&space->ranges, start, range->end - 1);
    const struct mapped_code *known = index ? &space->ranges.items[index - 1] : NULL;
    if (!known || known->end <= range->start || known->module == CATALOG_NONE)
        address_space_map(space, range);
}

void address_space_read_proc(struct address_space *space)
{
    // After an exec, the files that we know of are no longer where they were.
    struct proc_reading reading = {space, 0};
    size_t files = 0;
    VECTOR_EACH (range, &space->ranges)
        files += range->module != CATALOG_NONE;
    if (files)
        proc_each_code_range(space->pid, count_agreeing, &reading);
    if (reading.agreeing * 2 >= files)
        proc_each_code_range(space->pid, fill_gap, &reading);
}

static const struct mapped_code *find_or_consult(struct address_space *space, uint64_t address)
{
    const struct mapped_code *code = address_space_find(space, address);
    if (code || !space->consults_proc || clock_now_ns() < space->next_consultation_ns)
        return code;
    // A guessed frame pointer can yield a wild address in every sample, so bound the cost.
    int64_t start_ns = clock_now_ns();
    address_space_read_proc(space);
    code = address_space_find(space, address);
    int64_t now_ns = clock_now_ns();
    space->next_consultation_ns = code ? 0 : now_ns + (now_ns - start_ns) * 100;
    return code;
}

static enum unwind_answer resolve(void *context, uint64_t address, bool is_return,
                                  struct unwind_site *site)
{
    struct address_space *space = context;
    const struct mapped_code *code = find_or_consult(space, address);
    site->rule = unwind_guess;
    if (!code) {
        site->tag = catalog_named_place(space->catalog, "[unknown code]");
        return UNWIND_NOT_CODE;
    }
    if (code->module == CATALOG_NONE) {
        site->tag =
            generated_code_provisional_place(generated_code_of(space), address, code->start);
        return UNWIND_IS_CODE;
    }
    struct module *module = space->catalog->modules.items[code->module];
    uint64_t offset = address - code->start + code->file_offset, in_file;
    if (image_is_readable(module->image) &&
        elf_file_code_address(module->image->file, offset, &in_file))
        site->rule = unwind_table_find(&module->rules, in_file, is_return);
    offset += site->rule.kind == UNWIND_PLANTED_ROOT;
    site->tag = module->is_client ? ADDRESS_SPACE_HIDDEN
                                  : catalog_place(space->catalog, code->module, offset);
    return UNWIND_IS_CODE;
}

uint32_t address_space_tag_of_key(struct address_space *space, uint64_t key)
{
    const struct unwind_site *site = unwind_cache_site(&space->cache, key);
    return site ? site->tag : catalog_named_place(space->catalog, "[unknown code]");
}

void address_space_start(struct address_space *space, struct catalog *catalog, pid_t pid)
{
    *space = (struct address_space){
        .catalog = catalog, .pid = pid, .cache = {.resolve = resolve, .context = space}};
}

void address_space_destroy(struct address_space *space)
{
    if (space->generated)
        generated_code_end(space->generated);
    VECTOR_FREE(&space->ranges);
    unwind_cache_clear(&space->cache);
}
