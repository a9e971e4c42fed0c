// Turns a recording's stacks into a profile's samples, locations and mappings. Locations get
// addresses only; `images` is what naming them takes.
#pragma once

#include "profile/profile.h"
#include "record/recording.h"

struct recorded_profile {
    struct profile *profile;
    VECTOR(struct image *) images; // for each mapping; they belong to the recording
};

void recorded_profile_destroy(struct recorded_profile *recorded);

struct exporter {
    struct recording *recording;
    struct recorded_profile *result;
    struct map mapping_by_module, location_by_place, sample_by_node;
    string_id pid_key, process_key;
};

// Creates `result->profile`. Add its sample types next.
void exporter_start(struct exporter *exporter, struct recording *recording,
                    struct recorded_profile *result);
// Adds a sample with the process's labels, and returns its values, all zero.
int64_t *exporter_add_sample(struct exporter *exporter, const struct process *process,
                             uint32_t node);
// Adds every process's health record.
void exporter_finish(struct exporter *exporter);
