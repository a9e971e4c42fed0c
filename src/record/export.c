#include "record/export.h"

#include "record/generated_code.h"

enum {
    PAGE = 4096
};

void recorded_profile_destroy(struct recorded_profile *recorded)
{
    profile_destroy(recorded->profile);
    VECTOR_FREE(&recorded->images);
}

static uint32_t mapping_of(struct exporter *exporter, uint32_t module_id)
{
    uint32_t index = map_get(&exporter->mapping_by_module, module_id);
    if (index != MAP_NONE)
        return index;
    struct profile *profile = exporter->result->profile;
    const struct module *module = exporter->recording->catalog.modules.items[module_id];
    struct mapping mapping = {.file_offset = module->lowest_offset / PAGE * PAGE};
    mapping.start = module->first_bias + mapping.file_offset;
    mapping.file = profile_intern(profile, module->image->path);
    mapping.build_id = profile_intern(profile, module->image->build_id);
    VECTOR_PUSH(&exporter->result->images, module->image);
    index = (uint32_t)VECTOR_PUSH(&profile->mappings, mapping);
    map_put(&exporter->mapping_by_module, module_id, index);
    return index;
}

static uint32_t location_of(struct exporter *exporter, uint32_t place_id)
{
    uint32_t index = map_get(&exporter->location_by_place, place_id);
    if (index != MAP_NONE)
        return index;
    struct profile *profile = exporter->result->profile;
    struct catalog *catalog = &exporter->recording->catalog;
    const struct place *place = catalog_get_place(catalog, place_id);
    if (place->module == CATALOG_PROVISIONAL) {
        index = location_of(exporter, generated_code_settle(catalog, place_id, 0));
    } else if (place->module == CATALOG_NONE) {
        index = profile_add_named_location(profile, interner_get(&catalog->names, place->name), "");
    } else {
        uint64_t address = catalog->modules.items[place->module]->first_bias + place->offset;
        index = (uint32_t)VECTOR_PUSH(
            &profile->locations,
            {.address = address, .mapping = mapping_of(exporter, place->module)});
    }
    map_put(&exporter->location_by_place, place_id, index);
    return index;
}

void exporter_start(struct exporter *exporter, struct recording *recording,
                    struct recorded_profile *result)
{
    struct profile *profile = profile_create();
    *result = (struct recorded_profile){.profile = profile};
    *exporter = (struct exporter){.recording = recording, .result = result};
    exporter->pid_key = profile_intern(profile, "pid");
    exporter->process_key = profile_intern(profile, "process");
    profile->time_ns = recording->start_ns;
    profile->duration_ns = recording->duration_ns;

    // The first mapping is the main binary.
    const struct process *first = recording_first_process(recording);
    if (first && first->executable != CATALOG_NONE)
        mapping_of(exporter, first->executable);
}

int64_t *exporter_add_sample(struct exporter *exporter, const struct process *process,
                             uint32_t node)
{
    struct profile *profile = exporter->result->profile;
    const struct call_tree *tree = &exporter->recording->tree;
    size_t first = profile->stacks.count;
    uint32_t twin = map_get(&exporter->sample_by_node, node);
    if (twin == MAP_NONE) {
        map_put(&exporter->sample_by_node, node, (uint32_t)profile->samples.count);
        for (; node != CALL_TREE_ROOT; node = tree->nodes.items[node].parent)
            VECTOR_PUSH(&profile->stacks, location_of(exporter, tree->nodes.items[node].place));
    }
    struct sample *sample = profile_add_sample(profile, first);
    if (twin != MAP_NONE) {
        sample->first_location = profile->samples.items[twin].first_location;
        sample->depth = profile->samples.items[twin].depth;
    }
    profile_add_label(profile, (struct label){.key = exporter->pid_key, .number = process->pid});
    string_id name = profile_intern(profile, process->health.process);
    if (name)
        profile_add_label(profile, (struct label){.key = exporter->process_key, .text = name});
    return profile_values(profile, sample);
}

void exporter_finish(struct exporter *exporter)
{
    // Only now: a module that is made up grows as its places are settled.
    const struct catalog *catalog = &exporter->recording->catalog;
    for (uint32_t id = 0; id < catalog->modules.count; id++) {
        const struct module *module = catalog->modules.items[id];
        uint32_t index = map_get(&exporter->mapping_by_module, id);
        if (index != MAP_NONE)
            exporter->result->profile->mappings.items[index].limit =
                module->first_bias + (module->highest_offset + PAGE - 1) / PAGE * PAGE;
    }
    // The moment between a fork and its exec is a process too, but seldom one worth a line.
    VECTOR_EACH (process, &exporter->recording->processes) {
        const struct health *health = &(*process)->health;
        bool is_first = *process == recording_first_process(exporter->recording);
        if ((!(*process)->is_fork && !(*process)->is_forgotten) || is_first || health->samples ||
            health->lost_samples || health->not_recorded || health->buffer_corrupted ||
            health->rejected_concurrent)
            health_add_to_profile(health, exporter->result->profile);
    }
    map_destroy(&exporter->mapping_by_module);
    map_destroy(&exporter->location_by_place);
    map_destroy(&exporter->sample_by_node);
}
