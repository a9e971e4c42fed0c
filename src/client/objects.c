#include "client/objects.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "client/channel.h"
#include "client/loader_gate.h"
#include "client/settings.h"

enum {
    LIST_CAPACITY = 1 << 20
};

struct object_list {
    size_t size;
    struct ring_objects record; // the objects follow
};

// One list is current, and the other is being built under the loader's lock.
static struct object_list *current, *spare;
static uint64_t generation;
static const struct link_map *last_map; // null if it may have been freed
static void (*watch_map)(const struct link_map *map);
static bool loader_may_be_locked; // or is not to be asked again for another reason
static bool shares_file;

void objects_start(void (*watch)(const struct link_map *map))
{
    watch_map = watch;
    if (current)
        return;
    current = system_map(LIST_CAPACITY, -1);
    spare = system_map(LIST_CAPACITY, -1);
    loader_may_be_locked = !current || !spare;
}

bool objects_changed(void)
{
    return !loader_may_be_locked &&
           (!last_map || __atomic_load_n(&last_map->l_next, __ATOMIC_RELAXED));
}

void objects_note_unload(void)
{
    last_map = NULL;
}

void objects_after_fork(void)
{
    loader_gate_reset();
    if (objects_changed() && !__libc_single_threaded)
        loader_may_be_locked = true;
}

bool objects_send(void)
{
    if (LIKELY(client_channel->objects_sent == generation))
        return true;
    void *record = ring_reserve(&client_channel->writer, RING_MAIN, current->size);
    if (!record)
        return false;
    memcpy(record, &current->record, current->size);
    // First, so that a write which is abandoned ends all walking and does not mislead it.
    client_channel->lists_sent++;
    atomic_signal_fence(memory_order_seq_cst);
    ring_commit(&client_channel->writer, RING_MAIN, RING_OBJECTS, current->size);
    client_channel->objects_sent = generation;
    return true;
}

static void find_build_id(const unsigned char *notes, const ElfW(Phdr) * segment,
                          struct ring_object *object)
{
    size_t mask = segment->p_align == 8 ? 7 : 3;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + offset);
        size_t contents = (offset + sizeof *note + note->n_namesz + mask) & ~mask;
        offset = (contents + note->n_descsz + mask) & ~mask;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            contents + note->n_descsz <= segment->p_filesz &&
            note->n_descsz <= RING_MAX_BUILD_ID_SIZE && memcmp(note + 1, "GNU", 4) == 0) {
            object->build_id_size = (uint8_t)note->n_descsz;
            memcpy(object->build_id, notes + contents, note->n_descsz);
        }
    }
}

// Tools that edit ELF files can leave a note's header pointing at nothing.
static bool is_loaded(const struct dl_phdr_info *info, const ElfW(Phdr) * notes)
{
    for (const ElfW(Phdr) *load = info->dlpi_phdr; load < info->dlpi_phdr + info->dlpi_phnum;
         load++)
        if (load->p_type == PT_LOAD && (load->p_flags & PF_R) && notes->p_vaddr >= load->p_vaddr &&
            notes->p_vaddr + notes->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}

static void describe_build_id(const struct dl_phdr_info *info, struct ring_object *object)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE && is_loaded(info, segment))
            find_build_id((const void *)(info->dlpi_addr + segment->p_vaddr), segment, object);
    }
}

static enum ring_object_role role_of(const struct dl_phdr_info *info,
                                     const struct ring_object *object)
{
    if (!shares_file && (uintptr_t)objects_send - object->start < object->end - object->start)
        return RING_OBJECT_CLIENT;
    if ((uintptr_t)info->dlpi_phdr - getauxval(AT_SYSINFO_EHDR) < SYSTEM_PAGE_SIZE)
        return RING_OBJECT_VDSO;
    return *info->dlpi_name ? RING_OBJECT_LIBRARY : RING_OBJECT_EXECUTABLE;
}

// Returns the path's length. There is room for twice PATH_MAX.
static size_t describe_path(const char *name, struct ring_object *object)
{
    if (object->role == RING_OBJECT_EXECUTABLE) {
        // A program started as an argument of the loader has no interpreter of its own.
        long size = getauxval(AT_BASE)
                        ? SYSTEM_CALL(SYS_readlink, "/proc/thread-self/exe", object->path, PATH_MAX)
                        : -1;
        if (size > 0)
            return (size_t)size;
        name = (const char *)getauxval(AT_EXECFN);
    }
    if (!name)
        return 0;
    if (*name != '/' && object->role != RING_OBJECT_VDSO) {
        long size = SYSTEM_CALL(SYS_getcwd, object->path, PATH_MAX);
        if (size > 0) {
            object->path[size - 1] = '/';
            object->folder_size = (uint32_t)size;
        }
    }
    size_t name_size = strnlen(name, PATH_MAX);
    memcpy(object->path + object->folder_size, name, name_size);
    return object->folder_size + name_size;
}

static void add_segment(const struct dl_phdr_info *info, const ElfW(Phdr) * segment)
{
    size_t limit = ring_max_record_size(client_settings.capacity);
    limit = limit < LIST_CAPACITY / 2 ? limit : LIST_CAPACITY / 2;
    struct ring_object *object = (void *)((char *)&spare->record + spare->size);
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    *object = (struct ring_object){
        .start = start, .end = start + segment->p_memsz, .file_offset = segment->p_offset};
    describe_build_id(info, object);
    object->role = (uint8_t)role_of(info, object);
    size_t path_size = describe_path(info->dlpi_name, object);
    memset(object->path + path_size, 0, 8);
    object->size = (uint16_t)((sizeof *object + path_size + 8) & ~(size_t)7);
    if (spare->size + object->size <= limit)
        spare->size += object->size;
}

static int add_object(struct dl_phdr_info *info, size_t info_size, void *unused)
{
    (void)info_size, (void)unused;
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD && (info->dlpi_phdr[i].p_flags & PF_X))
            add_segment(info, &info->dlpi_phdr[i]);
    return 0;
}

static void publish(const struct link_map *last)
{
    if (!channel_lock())
        return;
    for (const struct link_map *map = last; map && watch_map; map = map->l_prev)
        watch_map(map);
    struct object_list *built = spare;
    spare = current;
    current = built;
    generation++;
    last_map = last;
    channel_unlock();
}

struct listing {
    const struct link_map *map;
    bool covers_earlier_samples;
};

// The loader's lock is held throughout, so its list can be walked in step with the calls.
static int visit(struct dl_phdr_info *info, size_t info_size, void *data)
{
    struct listing *listing = data;
    if (!listing->map)
        *spare = (struct object_list){sizeof spare->record,
                                      {.covers_earlier_samples = listing->covers_earlier_samples}};
    listing->map = listing->map ? listing->map->l_next : _r_debug.r_map;
    add_object(info, info_size, NULL);
    if (listing->map->l_next)
        return 0;
    publish(listing->map);
    return 1;
}

void objects_refresh(bool covers_earlier_samples)
{
    if (!loader_may_be_locked)
        loader_gate_iterate(visit, &(struct listing){NULL, covers_earlier_samples});
}

void objects_list_once(void)
{
    if (loader_may_be_locked)
        return;
    spare->size = sizeof spare->record;
    loader_gate_iterate(add_object, NULL);
    publish(NULL);
    loader_may_be_locked = true;
}

void objects_share_file_with_program(void)
{
    shares_file = true;
}
