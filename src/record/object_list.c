#include "record/object_list.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "record/proc.h"

static struct mapped_code map_object(struct process *process, const struct ring_object *object)
{
    AUTO(buffer_destroy) struct buffer build_id = {0};
    text_append_hex(&build_id, object->build_id, object->build_id_size);
    AUTO_FREE char *path = proc_living_path(object->path);
    struct code_range range = {
        .start = object->start,
        .end = object->end,
        .file_offset = object->file_offset,
        .path = object->role == RING_OBJECT_VDSO ? "[vdso]" : path,
        .build_id = buffer_text(&build_id),
        .is_client = object->role == RING_OBJECT_CLIENT,
    };
    struct mapped_code code = address_space_map(&process->space, &range);
    if (object->role == RING_OBJECT_EXECUTABLE)
        process->executable = code.module;
    return code;
}

// In whole pages, as /proc gives them: a sliver left behind would hide the next object there.
static void unmap_object(struct process *process, const struct mapped_code *code)
{
    uint64_t mask = (uint64_t)getpagesize() - 1;
    address_space_unmap(&process->space, code->start & ~mask, (code->end + mask) & ~mask);
}

// Null if no sound object starts at `offset`.
static const struct ring_object *object_at(const unsigned char *bytes, size_t size, size_t offset)
{
    const struct ring_object *object = (const void *)(bytes + offset);
    if (size - offset <= sizeof *object || object->size <= sizeof *object || object->size % 8 ||
        object->size > size - offset || bytes[offset + object->size - 1] != 0 ||
        object->build_id_size > RING_MAX_BUILD_ID_SIZE ||
        object->folder_size > strlen(object->path))
        return NULL;
    return object;
}

// An object is the same one if only the working directory has changed.
static void describe(const struct ring_object *object, struct buffer *description)
{
    description->size = 0;
    buffer_append(description, object, offsetof(struct ring_object, size));
    buffer_append(description, object->build_id, object->build_id_size);
    buffer_puts(description, object->path + object->folder_size);
}

bool object_list_apply(struct object_list *list, struct process *process,
                       const struct ring_entry *entry)
{
    size_t size = entry->size;
    AUTO_FREE unsigned char *bytes = memcpy(memory_resize(NULL, size, 1), entry->data, size);
    AUTO(buffer_destroy) struct buffer description = {0};
    AUTO(object_list_destroy) struct object_list old = *list;
    *list = (struct object_list){0};

    VECTOR(const struct ring_object *) objects = {0};
    size_t offset = sizeof(struct ring_objects);
    for (const struct ring_object *object;
         offset < size && (object = object_at(bytes, size, offset)); offset += object->size) {
        describe(object, &description);
        if (interner_add(&list->descriptions, description.data, description.size) == objects.count)
            VECTOR_PUSH(&objects, object);
    }
    // Departures first: a newcomer may have taken the same addresses.
    for (size_t i = 0; i < old.ranges.count; i++) {
        const struct interned *known = &old.descriptions.entries.items[i];
        if (interner_find(&list->descriptions, known->data, known->size) == INTERNER_NONE)
            unmap_object(process, &old.ranges.items[i]);
    }
    for (size_t i = 0; i < objects.count; i++) {
        const struct interned *listed = &list->descriptions.entries.items[i];
        uint32_t before = interner_find(&old.descriptions, listed->data, listed->size);
        VECTOR_PUSH(&list->ranges, before < old.ranges.count
                                       ? old.ranges.items[before]
                                       : map_object(process, objects.items[i]));
    }
    VECTOR_FREE(&objects);
    return offset == size;
}

void object_list_destroy(struct object_list *list)
{
    interner_destroy(&list->descriptions);
    VECTOR_FREE(&list->ranges);
}
