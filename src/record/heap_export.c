#include "record/heap_export.h"

#include <stdio.h>

#include "profile/noise.h"
#include "record/preflight.h"

enum column {
    ALLOC_OBJECTS,
    ALLOC_SPACE,
    INUSE_OBJECTS,
    INUSE_SPACE,
    PEAK_OBJECTS,
    PEAK_SPACE
};

// Memory that bypasses malloc shows only as a gap between the heap and what was resident.
static void note_unseen_memory(const struct recording *recording, struct process *process,
                               struct heap_estimate peak)
{
    enum {
        BLOCK_OVERHEAD = 24,
        NOISE_IN_INTERVALS = 8,
        SMALLEST_GAP = 32 << 20
    };
    const struct process_heaps *heaps = process->tally;
    uint64_t seen = (uint64_t)(peak.bytes + peak.objects * BLOCK_OVERHEAD + heaps->lost.bytes);
    // Otherwise its resident memory is mostly its parent's, or older than the recording.
    if (process->is_fork || !process->health.from_startup ||
        heaps->peak_private_bytes <
            2 * seen + NOISE_IN_INTERVALS * heaps->of_malloc.interval + SMALLEST_GAP)
        return;
    process->health.unseen_bytes = heaps->peak_private_bytes - (uint64_t)peak.bytes;
    struct image *image = process->executable == CATALOG_NONE
                              ? NULL
                              : recording->catalog.modules.items[process->executable]->image;
    const char *other =
        image && image_is_readable(image) ? preflight_other_allocator(image->file) : NULL;
    snprintf(process->health.other_allocator, HEALTH_TEXT_SIZE, "%s", other ? other : "");
}

static void export_row(struct exporter *exporter, const struct process *process,
                       const struct heap_row *row)
{
    int64_t *values = exporter_add_sample(exporter, process, row->stack);
    values[ALLOC_OBJECTS] = row->allocated.objects;
    values[ALLOC_SPACE] = row->allocated.bytes;
    // An exec released whatever the previous program held.
    values[INUSE_OBJECTS] = process->was_replaced ? 0 : row->in_use.objects;
    values[INUSE_SPACE] = process->was_replaced ? 0 : row->in_use.bytes;
    values[PEAK_OBJECTS] = row->peak.objects;
    values[PEAK_SPACE] = row->peak.bytes;
    if (row->has_size)
        profile_add_number_label(exporter->result->profile, "bytes", (int64_t)row->size, "bytes");
    if (process->exited_early)
        profile_add_text_label(exporter->result->profile, "exited", "true");
}

// Adds to `*peak`. An empty name gives no label.
static void export_tally(struct exporter *exporter, struct process *process,
                         const struct heap_tally *tally, const char *name,
                         struct heap_estimate *peak)
{
    struct profile *profile = exporter->result->profile;
    struct heap_row row;
    for (size_t cursor = 0; heap_tally_next_row(tally, process->health.start_ns, &cursor, &row);) {
        export_row(exporter, process, &row);
        profile_add_text_label(profile, "heap", name);
        if ((int64_t)tally->interval != profile->period)
            profile_add_number_label(profile, NOISE_INTERVAL_LABEL, (int64_t)tally->interval,
                                     "bytes");
        peak->objects += row.peak.objects;
        peak->bytes += row.peak.bytes;
    }
    process->health.folded_buckets += tally->folded_buckets;
}

static void export_process(struct exporter *exporter, struct process *process, bool names_heaps)
{
    const struct process_heaps *heaps = process->tally;
    struct heap_estimate peak = {0, 0};
    process->health.folded_buckets = process->health.named_heaps = 0;
    export_tally(exporter, process, &heaps->of_malloc, names_heaps ? "malloc" : "", &peak);
    VECTOR_EACH (heap, &heaps->named) {
        if (*heap)
            export_tally(exporter, process, &(*heap)->tally, (*heap)->name, &peak);
        process->health.named_heaps += *heap != NULL;
    }
    if (heaps->lost.bytes || heaps->lost.objects)
        export_row(exporter, process,
                   &(struct heap_row){.stack = recording_named_stack(exporter->recording, "[lost]"),
                                      .allocated = heaps->lost});
    note_unseen_memory(exporter->recording, process, peak);
}

void heap_export(struct recording *recording, uint64_t interval, struct recorded_profile *result)
{
    static const char *const types[] = {"alloc_objects", "alloc_space",  "inuse_objects",
                                        "inuse_space",   "peak_objects", "peak_space"};
    struct exporter exporter;
    exporter_start(&exporter, recording, result);
    struct profile *profile = result->profile;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        profile_add_sample_type(profile, types[i], i % 2 ? "bytes" : "count");
    profile->default_sample_type = profile_intern(profile, "inuse_space");
    profile->period_type.type = profile_intern(profile, "space");
    profile->period_type.unit = profile_intern(profile, "bytes");
    profile->period = (int64_t)interval;
    bool names_heaps = false;
    VECTOR_EACH (process, &recording->processes)
        names_heaps |=
            (*process)->tally && ((struct process_heaps *)(*process)->tally)->named.count;
    VECTOR_EACH (process, &recording->processes)
        if ((*process)->tally)
            export_process(&exporter, *process, names_heaps);
    exporter_finish(&exporter);
}
