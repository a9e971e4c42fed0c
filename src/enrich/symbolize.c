#include "enrich/symbolize.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "enrich/unique_names.h"
#include "profile/health.h"
#include "symbols/symbolizer.h"

struct job {
    struct profile *profile;
    struct named_functions named;
    // For the image in hand:
    struct image *image;
    struct symbolizer *symbolizer;
    struct map entry_by_function; // by the address of a source_function
    struct map entry_by_file;     // by that entry and a file
    struct source_frames frames;
};

static uint32_t add_function(struct job *job, const struct source_function *source)
{
    struct profile *profile = job->profile;
    struct function function = {.name = profile_intern(profile, source->name),
                                .start_line = source->line};
    function.system_name = profile_intern(profile, source->linkage_name);
    function.file = profile_intern(profile, source->file);
    uint32_t entry = (uint32_t)VECTOR_PUSH(&profile->functions, function);
    VECTOR_PUSH(&job->named.list, {entry, entry, job->image->path, job->image->build_id});
    return entry;
}

// pprof keeps a line's file in its function, so a line from another file needs another entry.
static uint32_t entry_for(struct job *job, const struct source_frame *frame)
{
    struct profile *profile = job->profile;
    uint32_t declared = map_get(&job->entry_by_function, (uintptr_t)frame->function);
    if (declared == MAP_NONE) {
        declared = add_function(job, frame->function);
        map_put(&job->entry_by_function, (uintptr_t)frame->function, declared);
    }
    if (text_equal(frame->file, frame->function->file))
        return declared;

    struct function stray = profile->functions.items[declared];
    stray.file = profile_intern(profile, frame->file);
    stray.start_line = 0;
    uint32_t entry = map_get(&job->entry_by_file, map_key_of_pair(declared, stray.file));
    if (entry == MAP_NONE) {
        entry = (uint32_t)VECTOR_PUSH(&profile->functions, stray);
        map_put(&job->entry_by_file, map_key_of_pair(declared, stray.file), entry);
        VECTOR_PUSH(&job->named.list, {entry, declared, job->image->path, job->image->build_id});
    }
    return entry;
}

static void symbolize_location(struct job *job, struct location *location, struct mapping *mapping)
{
    struct profile *profile = job->profile;
    uint64_t offset = mapping_file_offset(mapping, location->address), address;
    location->first_line = (uint32_t)profile->lines.count;
    location->line_count = 1;
    if (!job->symbolizer || !image_code_address(job->image, offset, &address)) {
        AUTO_FREE char *name = string_format("%s+0x%" PRIx64, path_base(job->image->path), offset);
        VECTOR_PUSH(&profile->lines,
                    {.function = add_function(job, &(struct source_function){name, "", "", 0})});
        return;
    }
    symbolizer_find(job->symbolizer, address, &job->frames);
    location->line_count = (uint32_t)job->frames.list.count;
    VECTOR_EACH (frame, &job->frames.list) {
        VECTOR_PUSH(&profile->lines, {entry_for(job, frame), frame->line, frame->column});
        if (frame->line)
            mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
    }
}

static void symbolize_image(struct job *job, struct image *const *images)
{
    struct profile *profile = job->profile;
    bool is_used = false;
    VECTOR_EACH (location, &profile->locations) {
        if (location->mapping == PROFILE_NONE || images[location->mapping] != job->image)
            continue;
        if (!is_used && (!job->image->file || image_is_readable(job->image)))
            job->symbolizer = symbolizer_create(job->image);
        is_used = true;
        symbolize_location(job, location, &profile->mappings.items[location->mapping]);
    }
    if (is_used && job->image->problem) {
        AUTO_FREE char *comment = string_format(HEALTH_NAMES_PREFIX "%s", job->image->problem);
        profile_add_comment(profile, comment);
    }
    symbolizer_destroy(job->symbolizer);
    job->symbolizer = NULL;
    map_destroy(&job->entry_by_function);
    map_destroy(&job->entry_by_file);
}

void enrich_symbolize(struct profile *profile, struct image *const *images)
{
    struct job job = {.profile = profile};
    AUTO(map_destroy) struct map done = {0};
    for (size_t i = 0; i < profile->mappings.count; i++) {
        job.image = images[i];
        if (!job.image)
            continue;
        profile->mappings.items[i].has_functions = true;
        if (map_put(&done, (uintptr_t)job.image, 0) == MAP_NONE)
            symbolize_image(&job, images);
    }
    unique_names_apply(profile, &job.named);
    VECTOR_FREE(&job.named.list);
    VECTOR_FREE(&job.frames.list);
}
