#include "binary/call_site_x86_64.h"

// The length of `ff /2` with this ModRM byte and, if it has one, SIB byte; 0 for another opcode.
static size_t indirect_call_size(unsigned modrm, unsigned sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if ((modrm >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4;
    bool has_no_base = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2U + has_sib + (mode == 2 || has_no_base ? 4 : mode);
}

bool call_site_precedes(const struct elf_file *file, uint64_t address)
{
    enum {
        DIRECT_CALL_SIZE = 5,
        LONGEST_CALL = 7
    };
    for (size_t size = 2; size <= LONGEST_CALL; size++) {
        size_t available;
        const unsigned char *code = elf_file_bytes_at(file, address - size, &available);
        if (available < size)
            return false;
        if (size == DIRECT_CALL_SIZE && code[0] == 0xe8)
            return true;
        if (code[0] == 0xff && indirect_call_size(code[1], size > 2 ? code[2] : 0) == size)
            return true;
    }
    return false;
}
