#include "enrich/skid.h"

#include "base/memory.h"
#include "base/text.h"
#include "deskid/deskid.h"
#include "enrich/symbolize.h"
#include "profile/health.h"

struct job {
    struct profile *profile;
    struct deskid_table *tables; // by mapping; with no image if there is no binary
    bool *has_moved;             // by mapping
    uint64_t lowered_by;         // what the producer took off each leaf
    struct map location_by_address;
};

static bool is_cpu(const struct profile *profile)
{
    return text_equal(profile_text(profile, profile->period_type.type), "cpu") ||
           profile_find_sample_type(profile, "cpu") != PROFILE_NONE ||
           profile_find_sample_type(profile, "cpu-clock") != PROFILE_NONE;
}

bool enrich_skid_applies(const struct profile *profile)
{
    struct health sum;
    health_sum(profile, &sum);
    return is_cpu(profile) && !sum.skid_corrected && !text_equal(sum.source, "pmu");
}

// The table for a location, and its address in that file's terms; or null.
static struct deskid_table *locate(const struct job *job, uint32_t index, uint64_t *address)
{
    const struct location *location = &job->profile->locations.items[index];
    if (location->mapping == PROFILE_NONE || !job->tables[location->mapping].image)
        return NULL;
    struct deskid_table *table = &job->tables[location->mapping];
    uint64_t offset =
        mapping_file_offset(&job->profile->mappings.items[location->mapping], location->address);
    return elf_file_code_address(table->image->file, offset, address) ? table : NULL;
}

// Some producers move the leaf back by a byte, as they do return addresses. Instructions start
// at all the leaves if they did not, and one byte after all of them if they did.
static uint64_t find_lowering(const struct job *job)
{
    long votes = 0;
    VECTOR_EACH (sample, &job->profile->samples) {
        uint64_t address;
        struct deskid_table *table =
            sample->depth ? locate(job, *profile_stack(job->profile, sample), &address) : NULL;
        bool is_known;
        if (table)
            votes += deskid_is_boundary(table, address + 1, &is_known) -
                     deskid_is_boundary(table, address, &is_known);
    }
    return votes > 0;
}

// A location in the same mapping as `like`, at another address in the file.
static uint32_t moved(struct job *job, uint32_t like, uint64_t from, uint64_t to)
{
    struct location location = job->profile->locations.items[like];
    location.address += to - from;
    location.id = 0;
    job->has_moved[location.mapping] = true;
    uint64_t key = hash_pair(location.mapping, location.address);
    uint32_t index = map_get(&job->location_by_address, key);
    if (index == MAP_NONE || job->profile->locations.items[index].address != location.address) {
        index = (uint32_t)VECTOR_PUSH(&job->profile->locations, location);
        map_put(&job->location_by_address, key, index);
    }
    return index;
}

// Returns whether its predecessor could be told.
static bool correct_sample(struct job *job, struct sample *sample)
{
    struct profile *profile = job->profile;
    uint64_t address, call_address = 0;
    uint32_t leaf = sample->depth ? *profile_stack(profile, sample) : PROFILE_NONE;
    struct deskid_table *table = sample->depth ? locate(job, leaf, &address) : NULL;
    if (!table)
        return false;
    struct deskid_table *caller =
        sample->depth > 1 ? locate(job, profile_stack(profile, sample)[1], &call_address) : NULL;
    // Whether or not a return address was lowered, the byte before it is in its call.
    struct deskid_result result = deskid_correct(
        table, &(struct deskid_sample){address + job->lowered_by, NULL, caller, call_address - 1});

    size_t first = profile->stacks.count;
    if (result.move == DESKID_TO_CALLEE)
        VECTOR_PUSH(&profile->stacks, moved(job, leaf, address, result.callee_address));
    if (result.move != DESKID_TO_CALLER)
        VECTOR_PUSH(&profile->stacks,
                    result.address == address ? leaf : moved(job, leaf, address, result.address));
    for (uint32_t i = 1; i < sample->depth; i++)
        VECTOR_PUSH(&profile->stacks, profile_stack(profile, sample)[i]);
    sample->first_location = (uint32_t)first;
    sample->depth = (uint32_t)(profile->stacks.count - first);
    return result.is_certain;
}

// Where a profile has lines and the binary has none, naming afresh would lose them, and not
// doing so would leave the moved samples on their old lines.
static struct error *find_tables(struct job *job, struct binaries *binaries)
{
    const struct profile *profile = job->profile;
    struct error *first_problem = NULL;
    bool any = false;
    for (uint32_t i = 0; i < profile->mappings.count; i++) {
        struct image *image = binaries_image(binaries, profile, i);
        bool is_usable =
            image->file && (!profile->mappings.items[i].has_line_numbers || image_dwarf(image));
        job->tables[i].image = is_usable ? image : NULL;
        any |= is_usable;
        if (!is_usable && i == 0)
            first_problem = image->file ? error_create("%s has no debug information", image->path)
                                        : error_create("%s", image->problem);
    }
    if (!any && !first_problem)
        first_problem = error_create("the profile has no addresses");
    return error_wrap(first_problem, "cannot correct for skid");
}

struct error *enrich_skid_correct(struct profile *profile, struct binaries *binaries)
{
    if (!is_cpu(profile))
        return error_create("only a profile of CPU time has skid to correct");
    if (!enrich_skid_applies(profile))
        return NULL;
    size_t count = profile->mappings.count;
    AUTO_FREE struct deskid_table *tables = NEW_ARRAY(struct deskid_table, count);
    AUTO_FREE bool *has_moved = NEW_ARRAY(bool, count);
    struct job job = {.profile = profile, .tables = tables, .has_moved = has_moved};
    TRY(find_tables(&job, binaries));
    job.lowered_by = find_lowering(&job);

    struct health health = {
        .start_ns = (uint64_t)profile->time_ns, .skid_corrected = 1, .corrected_without_flags = 1};
    uint32_t counts = profile_find_sample_type(profile, "samples");
    struct health recorded;
    health_sum(profile, &recorded);
    VECTOR_EACH (sample, &profile->samples) {
        uint64_t samples = counts == PROFILE_NONE
                               ? 1
                               : (uint64_t)value_abs(profile_values(profile, sample)[counts]);
        health.samples += recorded.samples ? 0 : samples;
        health.uncorrected_samples += correct_sample(&job, sample) ? 0 : samples;
    }
    health_add_to_profile(&health, profile);

    AUTO_FREE struct image **images = NEW_ARRAY(struct image *, count);
    for (size_t i = 0; i < count; i++) {
        images[i] = has_moved[i] ? tables[i].image : NULL;
        deskid_table_destroy(&tables[i]);
    }
    enrich_symbolize(profile, images, true);
    map_destroy(&job.location_by_address);
    return NULL;
}
