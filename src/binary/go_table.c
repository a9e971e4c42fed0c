#include "binary/go_table.h"

#include <string.h>

#define MAGIC_1_18 UINT64_C(0x08010000fffffff0) // with the sizes of an instruction and a pointer
#define MAGIC_1_20 UINT64_C(0x08010000fffffff1)

// Words of the table's header.
enum {
    HEADER_FUNCTION_COUNT = 1,
    HEADER_NAMES = 4,
    HEADER_WORDS = 9
};

// Words of the runtime's moduledata.
enum {
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40
};

// Offsets in a function's record. From Go 1.20, a start line pushes the last three back by 4.
enum {
    RECORD_NAME = 4,
    RECORD_FRAME_SIZES = 16,
    RECORD_FILES = 20,
    RECORD_LINES = 24,
    RECORD_VALUE_COUNT = 28,
    RECORD_UNIT = 32,
    RECORD_START_LINE = 36,
    RECORD_FLAGS = 37,
    RECORD_DATA_COUNT = 39,
    RECORD_SIZE = 40
};

static struct go_span span_from(struct go_span span, uint64_t offset)
{
    return offset < span.size ? (struct go_span){span.bytes + offset, span.size - offset}
                              : (struct go_span){0};
}

// Zero past the end.
static uint64_t number_at(struct go_span span, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < span.size && span.size - offset >= size)
        memcpy(&number, span.bytes + offset, size);
    return number;
}

static uint32_t u32_at(struct go_span span, uint64_t offset)
{
    return (uint32_t)number_at(span, offset, sizeof(uint32_t));
}

static const char *text_at(struct go_span span, uint64_t offset)
{
    span = span_from(span, offset);
    return span.size && memchr(span.bytes, 0, span.size) ? (const char *)span.bytes : "";
}

static struct go_span loaded_at(const struct elf_file *file, uint64_t address)
{
    struct go_span span;
    span.bytes = elf_file_bytes_at(file, address, &span.size);
    return span;
}

// In a position-independent file, a pointer's value may be in a relocation alone.
static bool find_relocation(const struct elf_file *file, bool by_value, uint64_t wanted,
                            size_t *cursor, Elf64_Rela *found)
{
    struct elf_section section;
    if (!elf_file_section(file, ".rela.dyn", &section) &&
        !elf_file_section(file, ".rela", &section))
        return false;
    while (*cursor < section.header.sh_size / sizeof *found) {
        memcpy(found, section.bytes + (*cursor)++ * sizeof *found, sizeof *found);
        if (ELF64_R_TYPE(found->r_info) == R_X86_64_RELATIVE &&
            (by_value ? (uint64_t)found->r_addend : found->r_offset) == wanted)
            return true;
    }
    return false;
}

static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
    uint64_t pointer = number_at(loaded_at(file, address), 0, sizeof pointer);
    Elf64_Rela relocation;
    return !pointer && find_relocation(file, false, address, &(size_t){0}, &relocation)
               ? (uint64_t)relocation.r_addend
               : pointer;
}

// The moduledata starts with pointers to the table's header and to its names. Returns 0 if none.
static uint64_t find_module(const struct elf_file *file, uint64_t header, uint64_t names)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
            continue;
        struct go_span data = loaded_at(file, segment.p_vaddr);
        for (uint64_t at = -segment.p_vaddr % 8; at < data.size; at += 8)
            if (number_at(data, at, 8) == header && number_at(data, at + 8, 8) == names)
                return segment.p_vaddr + at;
    }
    Elf64_Rela relocation;
    for (size_t cursor = 0; find_relocation(file, true, header, &cursor, &relocation);)
        if (pointer_at(file, relocation.r_offset + 8) == names)
            return relocation.r_offset;
    return 0;
}

static bool open_at(const struct elf_file *file, struct go_span whole, uint64_t address,
                    struct go_table *table)
{
    uint64_t magic = number_at(whole, 0, 8);
    if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return false;
    uint64_t module = find_module(file, address, address + number_at(whole, HEADER_NAMES * 8, 8));
    if (!module)
        return false;
    *table = (struct go_table){.file = file, .has_start_lines = magic == MAGIC_1_20};
    struct go_span *parts[] = {&table->names, &table->units, &table->files, &table->values,
                               &table->functions};
    for (size_t i = 0; i < HEADER_WORDS - HEADER_NAMES; i++)
        *parts[i] = span_from(whole, number_at(whole, (HEADER_NAMES + i) * 8, 8));
    table->function_count =
        MIN(number_at(whole, HEADER_FUNCTION_COUNT * 8, 8), table->functions.size / 8);
    table->text = pointer_at(file, module + MODULE_TEXT * 8);
    table->function_data =
        pointer_at(file, module + 8 * (table->has_start_lines ? MODULE_FUNCTION_DATA_1_20
                                                              : MODULE_FUNCTION_DATA_1_18));
    return true;
}

struct error *go_table_open(const struct elf_file *file, struct go_table *table)
{
    // The system's linker leaves the table somewhere inside the last of these.
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    struct elf_section section;
    *table = (struct go_table){0};
    if (!elf_file_section(file, ".go.buildinfo", &section) || file->header.e_machine != EM_X86_64)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (!elf_file_section(file, homes[i], &section))
            continue;
        struct go_span whole = {section.bytes, section.header.sh_size};
        for (uint64_t at = 0; at < whole.size; at += 8)
            if (open_at(file, span_from(whole, at), section.header.sh_addr + at, table))
                return NULL;
    }
    return error_create("%s has no function table of Go 1.18 or later", file->path);
}

// The offset of a field that follows the start line's place.
static uint64_t late_field(const struct go_table *table, uint64_t offset)
{
    return offset + (table->has_start_lines ? 4 : 0);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    enum {
        IS_TOP_FRAME = 1,
        WRITES_SP = 2
    };
    // Pairs of an entry and a record's offset; one more entry ends the last function.
    uint64_t offset = address - table->text, low = 0, high = table->function_count;
    if (!high || offset < u32_at(table->functions, 0) ||
        offset >= u32_at(table->functions, high * 8))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(u32_at(table->functions, middle * 8) <= offset ? &low : &high) = middle;
    }
    struct go_span record = span_from(table->functions, u32_at(table->functions, low * 8 + 4));
    uint64_t flags = number_at(record, late_field(table, RECORD_FLAGS), 1);
    *function = (struct go_function){
        .start = table->text + u32_at(table->functions, low * 8),
        .end = table->text + u32_at(table->functions, high * 8),
        .name = text_at(table->names, u32_at(record, RECORD_NAME)),
        .is_outermost = flags & IS_TOP_FRAME,
        .switches_stacks = flags & WRITES_SP,
        .record = record,
    };
    // Past its last instruction lies padding, or code that C's compiler made.
    return *function->name && go_table_frame_size(table, function, address) >= 0;
}

static uint32_t take_varint(struct go_span *span)
{
    uint32_t value = 0;
    for (unsigned shift = 0; span->size && shift < 32; shift += 7) {
        unsigned char byte = *span->bytes;
        *span = span_from(*span, 1);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

// A run of values is pairs of a change in the value and the bytes of code that have it.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint64_t field, uint64_t address)
{
    uint32_t offset = u32_at(function->record, field), value = UINT32_MAX;
    struct go_span run = span_from(table->values, offset);
    for (uint64_t end = function->start; offset && run.size;) {
        uint32_t change = take_varint(&run);
        if (!change && end != function->start)
            break;
        value += -(change & 1) ^ (change >> 1);
        end += take_varint(&run);
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    return value_at(table, function, RECORD_FRAME_SIZES, address);
}

// The record of the inlined call at `address`; empty if there is none.
static struct go_span inlined_call_at(const struct go_table *table,
                                      const struct go_function *function, uint64_t address)
{
    enum {
        INLINE_INDEX_RUN = 2,
        INLINE_TREE_DATUM = 3
    };
    uint64_t runs = late_field(table, RECORD_SIZE),
             run_count = u32_at(function->record, RECORD_VALUE_COUNT);
    if (run_count <= INLINE_INDEX_RUN ||
        number_at(function->record, late_field(table, RECORD_DATA_COUNT), 1) <= INLINE_TREE_DATUM)
        return (struct go_span){0};
    int32_t index = value_at(table, function, runs + INLINE_INDEX_RUN * 4, address);
    uint32_t tree = u32_at(function->record, runs + (run_count + INLINE_TREE_DATUM) * 4);
    if (index < 0 || tree == UINT32_MAX)
        return (struct go_span){0};
    return loaded_at(table->file, table->function_data + tree +
                                      (uint64_t)index * (table->has_start_lines ? 16 : 20));
}

bool go_table_next_frame(const struct go_table *table, const struct go_function *function,
                         uint64_t *address, struct go_frame *frame)
{
    int32_t file = value_at(table, function, RECORD_FILES, *address),
            line = value_at(table, function, RECORD_LINES, *address);
    uint64_t slot = (uint64_t)u32_at(function->record, RECORD_UNIT) + (uint32_t)file;
    *frame = (struct go_frame){
        .name = function->name,
        .file = file < 0 ? "" : text_at(table->files, u32_at(table->units, slot * 4)),
        .line = (uint32_t)MAX(line, 0),
        .start_line = table->has_start_lines ? u32_at(function->record, RECORD_START_LINE) : 0,
    };
    // It has a name, the offset of the call, and from Go 1.20 a start line.
    struct go_span call =
        span_from(inlined_call_at(table, function, *address), table->has_start_lines ? 4 : 12);
    uint32_t name = u32_at(call, 0);
    uint64_t caller = function->start + u32_at(call, 4);
    // A layout that we do not know would give neither the start of a name nor an address here.
    if (!call.size || caller >= function->end || !*text_at(table->names, name) ||
        (name && *text_at(table->names, name - 1)))
        return false;
    frame->name = text_at(table->names, name);
    frame->start_line = table->has_start_lines ? u32_at(call, 8) : 0;
    *address = caller;
    return true;
}
