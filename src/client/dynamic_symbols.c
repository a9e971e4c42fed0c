#include "client/dynamic_symbols.h"

#include "client/system_x86_64.h"

size_t dynamic_symbols_number(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

void *dynamic_symbols_table(const struct link_map *object, ElfW(Sxword) tag)
{
    // The loader adds the bias to these, unless the section is read-only, as the vDSO's is.
    uintptr_t address = dynamic_symbols_number(object, tag);
    return (void *)(address && address < object->l_addr ? address + object->l_addr : address);
}

static bool defines(const ElfW(Sym) * symbol, const char *strings, const char *name)
{
    const char *own = strings + symbol->st_name;
    while (*own && *own == *name)
        own++, name++;
    return *own == *name && symbol->st_shndx != SHN_UNDEF;
}

static ElfW(Sym) * find_by_gnu_hash(const uint32_t *table, ElfW(Sym) * symbols, const char *strings,
                                    const char *name, const ElfW(Sym) * after)
{
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + (size_t)filter_words * 2;
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
        if ((!after || &symbols[i] > after) && defines(&symbols[i], strings, name))
            return &symbols[i];
        if (chains[i - first_hashed] & 1)
            break;
    }
    return NULL;
}

// A name has an entry for each of its versions.
static ElfW(Sym) *
    find_after(const struct link_map *object, const char *name, const ElfW(Sym) * after)
{
    ElfW(Sym) *symbols = dynamic_symbols_table(object, DT_SYMTAB);
    const char *strings = dynamic_symbols_table(object, DT_STRTAB);
    const uint32_t *gnu_hash = dynamic_symbols_table(object, DT_GNU_HASH);
    if (!symbols || !strings)
        return NULL;
    if (gnu_hash)
        return find_by_gnu_hash(gnu_hash, symbols, strings, name, after);
    const uint32_t *old_hash = dynamic_symbols_table(object, DT_HASH);
    for (uint32_t i = 0; old_hash && i < old_hash[1]; i++)
        if ((!after || &symbols[i] > after) && defines(&symbols[i], strings, name))
            return &symbols[i];
    return NULL;
}

ElfW(Sym) * dynamic_symbols_find(const struct link_map *object, const char *name)
{
    return find_after(object, name, NULL);
}

const struct link_map *dynamic_symbols_owner(const char *name, const void *address)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        for (const ElfW(Sym) *symbol = NULL; (symbol = find_after(object, name, symbol));)
            if (object->l_addr + symbol->st_value == (uintptr_t)address)
                return object;
    }
    return NULL;
}

// The segment of a shared library that holds its symbol table, or null.
static const ElfW(Phdr) * segment_of_symbols(const struct link_map *object)
{
    const ElfW(Ehdr) *header = (const void *)object->l_addr;
    const ElfW(Phdr) *segments = (const void *)(object->l_addr + header->e_phoff);
    uintptr_t address = (uintptr_t)dynamic_symbols_table(object, DT_SYMTAB) - object->l_addr;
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
        uintptr_t original = (uintptr_t)redirections[i].original;
        // The loader adds the bias back, and the sum wraps round to the target.
        for (ElfW(Sym) *symbol = NULL; (symbol = find_after(object, redirections[i].name, symbol));)
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                (!original || original == object->l_addr + symbol->st_value))
                __atomic_store_n(&symbol->st_value,
                                 (uintptr_t)redirections[i].target - object->l_addr,
                                 __ATOMIC_RELAXED);
    }
    SYSTEM_CALL(SYS_mprotect, start, size, protection);
    return true;
}
