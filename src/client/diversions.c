#include "client/diversions.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "client/dynamic_symbols.h"
#include "client/loader_gate.h"
#include "client/lookup.h"
#include "client/system_x86_64.h"

enum {
    MOST_DIVERSIONS = 80,
    SIEVE_SIZE = 1024
};

static struct redirection diversions[MOST_DIVERSIONS];
static const struct link_map *owners[MOST_DIVERSIONS];
static size_t count;

static void add(const struct link_map *owner, const char *name, const void *original,
                const void *hook)
{
    for (size_t i = 0; i < count; i++)
        if (owners[i] == owner && strcmp(diversions[i].name, name) == 0)
            return;
    if (original && original != hook && count < MOST_DIVERSIONS) {
        owners[count] = owner;
        diversions[count++] = (struct redirection){name, hook, original};
    }
}

void diversions_add(const char *name, const void *hook)
{
    const struct link_map *owner;
    const void *original = lookup_bound(name, &owner);
    add(owner, name, original, hook);
}

void diversions_add_in(const struct link_map *owner, const char *name, const void *hook)
{
    const ElfW(Sym) *symbol = owner ? dynamic_symbols_find(owner, name) : NULL;
    if (symbol)
        add(owner, name, (const void *)(owner->l_addr + symbol->st_value), hook);
}

bool diversions_are_taken(const char *name)
{
    const struct link_map *owner;
    struct link_map *holder;
    Dl_info info;
    const void *address = lookup_bound(name, &owner);
    return address && dladdr1(address, &info, (void **)&holder, RTLD_DL_LINKMAP) && holder != owner;
}

struct patching {
    bool sieve[SIEVE_SIZE]; // spares most slots the search
    bool has_failed;
    // Of the object in hand:
    const struct dl_phdr_info *info;
    uintptr_t read_only_start, read_only_end;
    bool is_unprotected;
};

static size_t sieve_index(const void *address)
{
    return (uintptr_t)address / 16 % SIEVE_SIZE;
}

static const ElfW(Phdr) *
    segment_of(const struct dl_phdr_info *info, uint32_t type, const void *holding)
{
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++)
        if (segment->p_type == type &&
            (!holding ||
             (uintptr_t)holding - info->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    return NULL;
}

static bool protect(const struct patching *patching, int protection)
{
    return SYSTEM_CALL(SYS_mprotect, patching->read_only_start,
                       patching->read_only_end - patching->read_only_start, protection) == 0;
}

// `name` is null if the slot's is not known.
static void patch(struct patching *patching, const void **slot, const char *name)
{
    const void *value = __atomic_load_n(slot, __ATOMIC_RELAXED);
    for (size_t i = 0; patching->sieve[sieve_index(value)] && i < count; i++) {
        if (value != diversions[i].original || (name && strcmp(name, diversions[i].name) != 0))
            continue;
        const ElfW(Phdr) *segment = segment_of(patching->info, PT_LOAD, slot);
        if (!segment || !(segment->p_flags & PF_W))
            return;
        if ((uintptr_t)slot >= patching->read_only_start &&
            (uintptr_t)slot < patching->read_only_end && !patching->is_unprotected &&
            !(patching->is_unprotected = protect(patching, PROT_READ | PROT_WRITE))) {
            patching->has_failed = true;
            return;
        }
        // The program may be storing to a pointer of its own.
        __atomic_compare_exchange_n(slot, &value, diversions[i].target, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
        return;
    }
}

static void patch_relocations(struct patching *patching, const struct link_map *object,
                              ElfW(Sxword) table_tag, ElfW(Sxword) size_tag, size_t first)
{
    const ElfW(Rela) *relocations = dynamic_symbols_table(object, table_tag);
    const ElfW(Sym) *symbols = dynamic_symbols_table(object, DT_SYMTAB);
    const char *strings = dynamic_symbols_table(object, DT_STRTAB);
    size_t end = relocations ? dynamic_symbols_number(object, size_tag) / sizeof *relocations : 0;
    for (size_t i = first; i < end; i++) {
        uintptr_t slot = object->l_addr + relocations[i].r_offset;
        if (system_relocation_holds_address(ELF64_R_TYPE(relocations[i].r_info)) && slot % 8 == 0)
            patch(patching, (const void **)slot,
                  strings + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name);
    }
}

static int patch_object(struct dl_phdr_info *info, size_t info_size, void *data)
{
    (void)info_size;
    struct patching *patching = data;
    const ElfW(Phdr) *dynamic = segment_of(info, PT_DYNAMIC, NULL),
                     *relro = segment_of(info, PT_GNU_RELRO, NULL);
    struct link_map object = {.l_addr = info->dlpi_addr,
                              .l_ld =
                                  dynamic ? (void *)(info->dlpi_addr + dynamic->p_vaddr) : NULL};
    if (!object.l_ld || object.l_ld == _DYNAMIC)
        return 0;
    uintptr_t start = relro ? info->dlpi_addr + relro->p_vaddr : 0,
              end = relro ? start + relro->p_memsz : 0;
    patching->info = info;
    patching->read_only_start = start - start % SYSTEM_PAGE_SIZE;
    patching->read_only_end = end - end % SYSTEM_PAGE_SIZE;
    patching->is_unprotected = false;
    patch_relocations(patching, &object, DT_RELA, DT_RELASZ,
                      dynamic_symbols_number(&object, DT_RELACOUNT));
    patch_relocations(patching, &object, DT_JMPREL, DT_PLTRELSZ, 0);
    // The loader keeps its pointers to the allocator in plain variables, and its frees tell us of
    // unloads.
    for (uintptr_t slot = (start + 7) & ~(uintptr_t)7;
         info->dlpi_addr == _r_debug.r_ldbase && slot + 8 <= end; slot += 8)
        patch(patching, (const void **)slot, NULL);
    if (patching->is_unprotected)
        protect(patching, PROT_READ);
    return 0;
}

// Symbols first, so that nothing is bound to an original once its slot has been looked at.
bool diversions_apply(void)
{
    struct patching patching = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && owners[end] == owners[first])
            patching.sieve[sieve_index(diversions[end++].original)] = true;
        patching.has_failed |=
            !dynamic_symbols_redirect(owners[first], diversions + first, end - first) &&
            owners[first] != _r_debug.r_map;
    }
    if (count)
        loader_gate_iterate_regardless(patch_object, &patching);
    return !patching.has_failed;
}

void diversions_undo(void)
{
    for (size_t i = 0; i < count; i++)
        diversions[i] =
            (struct redirection){diversions[i].name, diversions[i].original, diversions[i].target};
    diversions_apply();
    count = 0;
}
