#include "binary/frame_index.h"

#include <dwarf.h>
#include <string.h>

static int64_t load_s32(const unsigned char *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// A description is its length, its CIE's offset, the function's start and the function's size.
// Only the usual encoding is read, and the start's agreement with the index confirms it.
static bool read_extent(const struct elf_file *file, uint64_t description, uint64_t start,
                        uint64_t *end)
{
    size_t size;
    const unsigned char *bytes = elf_file_bytes_at(file, description, &size);
    if (size < 16 || description + 8 + (uint64_t)load_s32(bytes + 8) != start)
        return false;
    *end = start + (uint64_t)load_s32(bytes + 12);
    return true;
}

bool frame_index_find(const struct elf_file *file, uint64_t address, uint64_t *start, uint64_t *end)
{
    enum {
        HEADER_SIZE = 12,
        ENTRY_SIZE = 8
    };
    static const unsigned char usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                               DW_EH_PE_datarel | DW_EH_PE_sdata4};
    GElf_Phdr segment;
    if (!elf_file_segment(file, PT_GNU_EH_FRAME, &segment))
        return false;
    size_t size;
    const unsigned char *index = elf_file_bytes_at(file, segment.p_vaddr, &size);
    if (size < HEADER_SIZE || memcmp(index, usual_form, sizeof usual_form) != 0)
        return false;

    const unsigned char *entries = index + HEADER_SIZE;
    size_t low = 0, high = MIN((size_t)load_s32(index + 8), (size - HEADER_SIZE) / ENTRY_SIZE);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (segment.p_vaddr + (uint64_t)load_s32(entries + middle * ENTRY_SIZE) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    const unsigned char *entry = entries + (low - 1) * ENTRY_SIZE;
    *start = segment.p_vaddr + (uint64_t)load_s32(entry);
    return read_extent(file, segment.p_vaddr + (uint64_t)load_s32(entry + 4), *start, end) &&
           address < *end;
}
