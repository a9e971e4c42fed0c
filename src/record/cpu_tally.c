#include "record/cpu_tally.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "binary/call_site_x86_64.h"
#include "profile/trace_profile.h"
#include "unwind/frame_chain.h"

// A place in a binary whose code can be read.
struct code_place {
    struct module *module;
    uint32_t module_id;
    uint64_t address; // in the file's own terms
};

static bool code_at(const struct catalog *catalog, uint32_t tag, struct code_place *code)
{
    const struct place *place =
        tag == ADDRESS_SPACE_HIDDEN ? NULL : catalog_get_place(catalog, tag);
    if (!place || place->module == CATALOG_NONE || place->module == CATALOG_PROVISIONAL)
        return false;
    *code = (struct code_place){catalog->modules.items[place->module], place->module, 0};
    const struct elf_file *file = code->module->image->file;
    return file && elf_file_code_address(file, place->offset, &code->address);
}

static uint32_t child_at(struct recording *recording, uint32_t parent,
                         const struct code_place *near, uint64_t address)
{
    uint64_t offset = 0;
    elf_file_code_offset(near->module->image->file, address, &offset);
    return call_tree_child(&recording->tree, parent,
                           catalog_place(&recording->catalog, near->module_id, offset));
}

static const struct unwind_frame *frame_from_leaf(const struct unwind_path *path, size_t depth)
{
    return depth < path->frames.count ? &path->frames.items[path->frames.count - 1 - depth] : NULL;
}

// Returns the corrected stack, and leaves `*is_certain` false if it could not be told.
static uint32_t correct_skid(struct recording *recording, const struct unwind_path *path,
                             const struct cpu_sample *sample, uint32_t node, bool *is_certain)
{
    struct code_place leaf, caller = {0};
    if (!code_at(&recording->catalog, frame_from_leaf(path, 0)->tag, &leaf))
        return node;
    struct evidence evidence = {sample->registers, sample->flags,
                                sample->registers->values[REGISTER_IP] - leaf.address};
    const struct unwind_frame *calling = frame_from_leaf(path, 1);
    bool has_caller = calling && code_at(&recording->catalog, calling->tag, &caller);
    struct deskid_result result = deskid_correct(
        &leaf.module->skid,
        &(struct deskid_sample){leaf.address, &evidence, has_caller ? &caller.module->skid : NULL,
                                caller.address});

    *is_certain = result.is_certain;
    uint32_t parent = recording->tree.nodes.items[node].parent;
    if (result.move == DESKID_TO_CALLER)
        return parent;
    node = child_at(recording, parent, &leaf, result.address);
    return result.move == DESKID_TO_CALLEE ? child_at(recording, node, &leaf, result.callee_address)
                                           : node;
}

// A precise address is older than the stack, which is copied at the later interrupt. If a call
// or a return lies between the two, the callers are not that address's, and are left out.
static uint32_t place_exactly(struct recording *recording, struct process *process,
                              const struct unwind_path *path, const struct cpu_sample *sample,
                              uint32_t node)
{
    uint32_t tag = address_space_tag(&process->space, sample->exact_address);
    struct code_place exact, leaf, caller;
    struct address_range range;
    if (!code_at(&recording->catalog, tag, &exact) ||
        !code_at(&recording->catalog, frame_from_leaf(path, 0)->tag, &leaf))
        return node;
    const struct unwind_frame *calling = frame_from_leaf(path, 1);
    bool fits = tag == frame_from_leaf(path, 0)->tag ||
                (exact.module == leaf.module &&
                 image_function_range(leaf.module->image, leaf.address, &range) &&
                 exact.address - range.start < range.end - range.start);
    if (fits && calling && calling->kind != UNWIND_EXPRESSION &&
        code_at(&recording->catalog, calling->tag, &caller))
        fits = call_site_precedes(caller.module->image->file, caller.address + 1);
    process->health.misfit_stacks += !fits;
    uint32_t parent = fits ? recording->tree.nodes.items[node].parent
                           : recording_named_stack(recording, "[truncated]");
    return call_tree_child(&recording->tree, parent, tag);
}

static uint32_t user_stack(struct cpu_tally *tally, struct process *process,
                           const struct cpu_sample *sample)
{
    struct recording *recording = tally->recording;
    struct unwind_path *path = recording_path(process, sample->thread_hint);
    unwind_stack(&process->space.cache, sample->registers, &sample->stack, path);
    if (!path->is_whole && sample->chain_count)
        frame_chain_splice(&process->space.cache, sample->registers, &sample->stack, sample->chain,
                           sample->chain_count, path);
    uint32_t node = recording_add_path(recording, process, path, sample->has_guessed_bounds);

    if (sample->skid == SKID_NONE)
        return sample->kernel_count ? node : place_exactly(recording, process, path, sample, node);
    bool is_certain = false;
    if (tally->corrects_skid && sample->skid == SKID_ONE_INSTRUCTION)
        node = correct_skid(recording, path, sample, node, &is_certain);
    process->health.uncorrected_samples +=
        tally->corrects_skid && !is_certain && !sample->kernel_count;
    return node;
}

static struct cpu_row *row_for(struct cpu_tally *tally, const struct process *process,
                               uint32_t node, uint32_t name)
{
    uint64_t key[] = {(uintptr_t)process, map_key_of_pair(node, name)};
    uint32_t index = interner_add(&tally->row_keys, key, sizeof key);
    if (index == tally->rows.count)
        VECTOR_PUSH(&tally->rows, {process, node, name, 0, 0});
    return &tally->rows.items[index];
}

static void count(struct cpu_tally *tally, const struct timed_sample *sample)
{
    uint32_t node = sample->process->space.generated
                        ? recording_settle_stack(tally->recording, sample->node, sample->time_ns)
                        : sample->node;
    struct cpu_row *row = row_for(tally, sample->process, node, sample->thread_name);
    row->samples++;
    row->weight += sample->weight;
    if (tally->keeps_times) {
        size_t index = VECTOR_PUSH(&tally->timeline, *sample);
        tally->timeline.items[index].node = node;
    }
}

static void count_later(struct cpu_tally *tally, struct timed_sample sample)
{
    enum {
        MOST_WAITING = 1 << 18
    };
    if (tally->waiting.count < MOST_WAITING) {
        VECTOR_PUSH(&tally->waiting, sample);
        return;
    }
    struct timed_sample *oldest = &tally->waiting.items[tally->oldest_waiting++ % MOST_WAITING];
    count(tally, oldest);
    *oldest = sample;
}

struct timed_sample cpu_tally_locate(struct cpu_tally *tally, struct process *process,
                                     const struct cpu_sample *sample)
{
    uint32_t node = sample->registers ? user_stack(tally, process, sample) : CALL_TREE_ROOT;
    process->health.samples += !sample->registers;
    for (size_t i = sample->kernel_count; i-- > 0;)
        node = call_tree_child(&tally->recording->tree, node, sample->kernel_places[i]);
    if (node == CALL_TREE_ROOT)
        node = recording_named_stack(tally->recording, "[unknown code]");
    return (struct timed_sample){
        process,     node,           interner_add_string(&tally->thread_names, sample->thread_name),
        sample->tid, sample->weight, sample->time_ns};
}

void cpu_tally_add(struct cpu_tally *tally, const struct timed_sample *sample)
{
    if (sample->process->space.generated)
        count_later(tally, *sample);
    else
        count(tally, sample);
}

void cpu_tally_add_missing(struct cpu_tally *tally, const struct process *process,
                           const char *frame, uint64_t weight)
{
    if (weight)
        row_for(tally, process, recording_named_stack(tally->recording, frame),
                interner_add_string(&tally->thread_names, ""))
            ->weight += weight;
}

// What the kernel charged beyond what the samples stand for cannot be placed in any one process.
static void add_gap(struct cpu_tally *tally, const struct cpu_totals *totals, struct process *first)
{
    double accounted = 0, sampled = 0, samples = 0;
    VECTOR_EACH (row, &tally->rows) {
        accounted += (double)row->weight * totals->ns_per_weight;
        sampled += row->samples ? (double)row->weight * totals->ns_per_weight : 0;
        samples += (double)row->samples;
    }
    double gap = fmax((double)totals->cpu_ns - accounted, 0),
           in_kernel = fmin(gap, (double)totals->hidden_kernel_ns);
    first->health.achieved_hz = sampled ? (uint64_t)llround(samples / sampled * NS_PER_SECOND) : 0;
    first->health.unsampled_kernel_ns = (uint64_t)in_kernel;
    first->health.unsampled_ns = (uint64_t)(gap - in_kernel);
    cpu_tally_add_missing(tally, first, "[kernel, not sampled]",
                          (uint64_t)(in_kernel / totals->ns_per_weight));
    cpu_tally_add_missing(tally, first, "[not sampled]",
                          (uint64_t)((gap - in_kernel) / totals->ns_per_weight));
}

static void export_row(struct exporter *exporter, const struct cpu_tally *tally,
                       const struct cpu_totals *totals, const struct cpu_row *row)
{
    int64_t *values = exporter_add_sample(exporter, row->process, row->node);
    values[0] = (int64_t)row->samples;
    values[1] = llround((double)row->weight * totals->ns_per_weight);
    profile_add_text_label(exporter->result->profile, "thread",
                           interner_get(&tally->thread_names, row->thread_name));
}

void cpu_tally_export(struct cpu_tally *tally, const struct cpu_totals *totals,
                      struct recorded_profile *result)
{
    struct process *first = recording_first_process(tally->recording);
    VECTOR_EACH (sample, &tally->waiting)
        count(tally, sample);
    tally->waiting.count = tally->oldest_waiting = 0;
    add_gap(tally, totals, first);
    first->health.requested_hz = tally->hz;
    VECTOR_EACH (process, &tally->recording->processes) {
        snprintf((*process)->health.source, HEALTH_TEXT_SIZE, "%s", totals->source);
        (*process)->health.skid_corrected = tally->corrects_skid;
    }

    struct exporter exporter;
    exporter_start(&exporter, tally->recording, result);
    struct profile *profile = result->profile;
    profile_add_sample_type(profile, "samples", "count");
    profile_add_sample_type(profile, "cpu", "nanoseconds");
    profile->period_type = profile->sample_types.items[1];
    profile->period = NS_PER_SECOND / (int64_t)tally->hz;
    VECTOR_EACH (row, &tally->rows)
        if (!tally->keeps_times || !row->samples)
            export_row(&exporter, tally, totals, row);
    VECTOR_EACH (sample, &tally->timeline) {
        export_row(&exporter, tally, totals,
                   &(struct cpu_row){sample->process, sample->node, sample->thread_name, 1,
                                     sample->weight});
        profile_add_number_label(profile, TRACE_TIME_LABEL,
                                 sample->time_ns - tally->recording->start_monotonic_ns,
                                 "nanoseconds");
        profile_add_number_label(profile, TRACE_TID_LABEL, sample->tid, "");
    }
    exporter_finish(&exporter);
}

uint64_t cpu_tally_restart(struct cpu_tally *tally)
{
    uint64_t weight = 0;
    VECTOR_EACH (row, &tally->rows)
        weight += row->weight;
    VECTOR_EACH (sample, &tally->waiting)
        weight += sample->weight;
    interner_destroy(&tally->row_keys);
    tally->timeline.count = tally->rows.count = tally->waiting.count = tally->oldest_waiting = 0;
    return weight;
}

void cpu_tally_destroy(struct cpu_tally *tally)
{
    interner_destroy(&tally->thread_names);
    interner_destroy(&tally->row_keys);
    VECTOR_FREE(&tally->rows);
    VECTOR_FREE(&tally->waiting);
    VECTOR_FREE(&tally->timeline);
}
