#include "client/dynamic_symbols.h"

#include "client/system_x86_64.h"

static void *table_of(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        // The loader adds the bias to these, unless the section is read-only, as the vDSO's is.
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (void *)(address < object->l_addr ? address + object->l_addr : address);
    }
    return NULL;
}

static bool defines(const ElfW(Sym) * symbol, const char *strings, const char *name)
{
    const char *own = strings + symbol->st_name;
    while (*own && *own == *name)
        own++, name++;
    return *own == *name && symbol->st_shndx != SHN_UNDEF;
}

static ElfW(Sym) * find_by_gnu_hash(const uint32_t *table, ElfW(Sym) * symbols, const char *strings,
                                    const char *name)
{
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + (size_t)filter_words * 2;
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
        if (defines(&symbols[i], strings, name))
            return &symbols[i];
        if (chains[i - first_hashed] & 1)
            break;
    }
    return NULL;
}

ElfW(Sym) * dynamic_symbols_find(const struct link_map *object, const char *name)
{
    ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *strings = table_of(object, DT_STRTAB);
    const uint32_t *gnu_hash = table_of(object, DT_GNU_HASH);
    if (!symbols || !strings)
        return NULL;
    if (gnu_hash)
        return find_by_gnu_hash(gnu_hash, symbols, strings, name);
    const uint32_t *old_hash = table_of(object, DT_HASH);
    for (uint32_t i = 0; old_hash && i < old_hash[1]; i++)
        if (defines(&symbols[i], strings, name))
            return &symbols[i];
    return NULL;
}

const struct link_map *dynamic_symbols_owner(const char *name, const void *address)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const ElfW(Sym) *symbol = dynamic_symbols_find(object, name);
        if (symbol && object->l_addr + symbol->st_value == (uintptr_t)address)
            return object;
    }
    return NULL;
}

// The segment of a shared library that holds its symbol table, or null.
static const ElfW(Phdr) * segment_of_symbols(const struct link_map *object)
{
    const ElfW(Ehdr) *header = (const void *)object->l_addr;
    const ElfW(Phdr) *segments = (const void *)(object->l_addr + header->e_phoff);
    uintptr_t address = (uintptr_t)table_of(object, DT_SYMTAB) - object->l_addr;
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && address - segments[i].p_vaddr < segments[i].p_filesz)
            return &segments[i];
    return NULL;
}

bool dynamic_symbols_redirect(const struct link_map *object, const struct redirection *redirections,
                              size_t count)
{
    const ElfW(Phdr) *segment = object->l_addr ? segment_of_symbols(object) : NULL;
    if (!segment)
        return false;
    uintptr_t lead = segment->p_vaddr % SYSTEM_PAGE_SIZE;
    uintptr_t start = object->l_addr + segment->p_vaddr - lead, size = segment->p_filesz + lead;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                     (segment->p_flags & PF_W ? PROT_WRITE : 0);
    if (SYSTEM_CALL(SYS_mprotect, start, size, protection | PROT_WRITE) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) *symbol = dynamic_symbols_find(object, redirections[i].name);
        // The loader adds the bias back, and the sum wraps round to the target.
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            symbol->st_value = (uintptr_t)redirections[i].target - object->l_addr;
    }
    SYSTEM_CALL(SYS_mprotect, start, size, protection);
    return true;
}
