#include "enrich/symbolize.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/health.h"
#include "profile/unique_names.h"
#include "symbols/symbolizer.h"

struct job {
    struct profile *profile;
    struct named_functions named;
    size_t renamed;
    bool is_renaming_in_place;
    // For the image in hand:
    struct image *image;
    struct symbolizer *symbolizer;
    bool keeps_gos_frames;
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

// Nothing is gained by trading a line for none, or a name for an offset.
static bool has_better_lines(const struct job *job, const struct location *location)
{
    const struct source_frame *physical = &job->frames.list.items[job->frames.list.count - 1];
    return location->line_count &&
           (!*physical->function->linkage_name ||
            (!physical->line &&
             profile_line_at(job->profile, location, location->line_count - 1)->number));
}

// Go's profiler leaves wrappers out, and gives a function that is inlined into one of the same
// name a location of its own. So of an inline chain, only the lines that it listed belong here.
static void keep_frames_that_go_listed(struct job *job, const struct location *location)
{
    struct source_frame *frames = job->frames.list.items;
    for (int moves = 0; moves <= 1; moves++) {
        uint32_t kept = 0;
        for (size_t i = 0; i < job->frames.list.count && kept < location->line_count; i++) {
            if (frames[i].line != profile_line_at(job->profile, location, kept)->number)
                continue;
            frames[kept] = moves ? frames[i] : frames[kept];
            kept++;
        }
        if (!kept || kept < location->line_count)
            return;
        job->frames.list.count = moves ? kept : job->frames.list.count;
    }
}

static void symbolize_location(struct job *job, struct location *location, struct mapping *mapping)
{
    struct profile *profile = job->profile;
    uint64_t offset = mapping_file_offset(mapping, location->address), address;
    if (!job->symbolizer || !image_code_address(job->image, offset, &address)) {
        if (location->line_count)
            return;
        AUTO_FREE char *name = string_format("%s+0x%" PRIx64, path_base(job->image->path), offset);
        location->line_count = 1;
        location->first_line = (uint32_t)VECTOR_PUSH(
            &profile->lines,
            {.function = add_function(job, &(struct source_function){name, "", "", 0})});
        return;
    }
    symbolizer_find(job->symbolizer, address, &job->frames);
    if (has_better_lines(job, location))
        return;
    if (job->keeps_gos_frames)
        keep_frames_that_go_listed(job, location);
    job->renamed += *job->frames.list.items[0].function->linkage_name != 0;
    location->first_line = (uint32_t)profile->lines.count;
    location->line_count = (uint32_t)job->frames.list.count;
    VECTOR_EACH (frame, &job->frames.list) {
        VECTOR_PUSH(&profile->lines, {entry_for(job, frame), frame->line, frame->column});
        if (frame->line)
            mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
    }
}

// What an earlier attempt had to say about this image no longer holds.
static void drop_remarks_on(struct profile *profile, const struct image *image)
{
    size_t kept = 0;
    VECTOR_EACH (comment, &profile->comments) {
        const char *text = profile_text(profile, *comment);
        if (!text_starts_with(text, HEALTH_NAMES_PREFIX) || !strstr(text, image->path))
            profile->comments.items[kept++] = *comment;
    }
    profile->comments.count = kept;
}

static void symbolize_image(struct job *job, struct image *const *images)
{
    struct profile *profile = job->profile;
    bool is_used = false;
    VECTOR_EACH (location, &profile->locations) {
        if (location->mapping == PROFILE_NONE || images[location->mapping] != job->image)
            continue;
        if (!is_used && (!job->image->file || image_is_readable(job->image))) {
            job->symbolizer = symbolizer_create(job->image);
            job->keeps_gos_frames = job->is_renaming_in_place && location->line_count &&
                                    image_go_table(job->image)->function_count;
        }
        is_used = true;
        symbolize_location(job, location, &profile->mappings.items[location->mapping]);
    }
    if (job->symbolizer && job->is_renaming_in_place && image_dwarf(job->image))
        drop_remarks_on(profile, job->image);
    if (is_used && job->image->problem) {
        AUTO_FREE char *comment = string_format(HEALTH_NAMES_PREFIX "%s", job->image->problem);
        profile_add_comment(profile, comment);
    }
    symbolizer_destroy(job->symbolizer);
    job->symbolizer = NULL;
    map_destroy(&job->entry_by_function);
    map_destroy(&job->entry_by_file);
}

size_t enrich_symbolize(struct profile *profile, struct image *const *images, bool have_moved)
{
    struct job job = {.profile = profile,
                      .is_renaming_in_place = !have_moved && profile->lines.count};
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
    return job.renamed;
}
