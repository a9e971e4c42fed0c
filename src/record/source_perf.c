// CPU samples from the kernel's perf events.
#include <errno.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/status.h"
#include "record/cpu_tally.h"
#include "record/cpu_time.h"
#include "record/kernel_symbols.h"
#include "record/perf_queue.h"
#include "record/perf_tasks.h"
#include "record/source_cpu.h"
#include "record/steal_ledger.h"

struct perf_source {
    struct source source;
    struct cpu_options options;
    struct perf_choice choice;
    struct perf_events events;
    struct perf_queue queue;
    struct perf_tasks tasks;
    struct kernel_symbols kernel;
    struct steal_ledger ledger;
    struct cpu_tally tally;
    struct cpu_totals totals;
    struct map event_by_thread_and_ring; // when attaching
    int64_t cpu_at_start_ns, cpu_lately_ns;
    uint64_t lost, throttles, samples, weight;
    uint64_t lost_counted;
    int64_t stolen_counted_ns;
    struct cpu_totals earlier; // what is accounted for by the windows before this one
};

// A thread that starts while we attach can inherit an event and be given one too.
static bool is_duplicate(struct perf_source *self, const struct perf_sample_head *head,
                         uint32_t ring)
{
    uint64_t key = map_key_of_pair(head->tid, ring);
    uint32_t event = (uint32_t)head->id & INT32_MAX,
             first = map_get(&self->event_by_thread_and_ring, key);
    if (first == MAP_NONE)
        map_put(&self->event_by_thread_and_ring, key, event);
    return first != MAP_NONE && first != event;
}

static enum skid skid_of(const struct perf_source *self, const struct perf_sample_head *head)
{
    if (head->header.misc & PERF_RECORD_MISC_EXACT_IP)
        return SKID_NONE;
    return self->choice.is_pmu ? SKID_UNKNOWN : SKID_ONE_INSTRUCTION;
}

static void take_sample(struct perf_source *self, const struct queued_record *record)
{
    enum {
        DEEPEST_KERNEL_STACK = 256
    };
    const struct perf_sample_head *head = (const void *)record->bytes;
    if (self->options.is_attaching && is_duplicate(self, head, record->ring))
        return;
    struct perf_sample parsed;
    perf_sample_parse(head, record->size, &parsed);
    struct perf_thread *thread =
        perf_tasks_thread(&self->tasks, (pid_t)head->pid, (pid_t)head->tid);

    uint32_t kernel_places[DEEPEST_KERNEL_STACK];
    size_t kernel_count = MIN(parsed.kernel_count, COUNT_OF(kernel_places));
    for (size_t i = 0; i < kernel_count; i++)
        kernel_places[i] = kernel_symbols_place(&self->kernel, &self->tally.recording->catalog,
                                                parsed.kernel_chain[i] - (i > 0));
    // In the midst of an exec or an exit, the user-mode registers belong to a program that is gone.
    bool has_user_part =
        parsed.has_registers &&
        (!kernel_count ||
         (parsed.stack.size &&
          address_space_tag(&thread->process->space, parsed.registers.values[REGISTER_IP]) !=
              catalog_named_place(&self->tally.recording->catalog, "[unknown code]")));
    struct cpu_sample sample = {
        .registers = has_user_part ? &parsed.registers : NULL,
        .flags = parsed.flags,
        .stack = parsed.stack,
        .chain = parsed.user_chain,
        .chain_count = parsed.user_count,
        .kernel_places = kernel_places,
        .kernel_count = kernel_count,
        .skid = skid_of(self, head),
        .exact_address = head->ip,
        .thread_name = thread->name,
        .thread_hint = head->tid,
        .tid = head->tid,
        .time_ns = (int64_t)head->time,
        .weight = head->period,
    };
    steal_ledger_hold(&self->ledger, thread->process,
                      cpu_tally_locate(&self->tally, thread->process, &sample),
                      (uint32_t)self->events.rings.items[record->ring].cpu);
    self->samples++;
    self->weight += head->period;
}

static void preview(const struct queued_record *record, void *context)
{
    perf_tasks_preview(context, (const void *)record->bytes);
}

static void take_batch(struct perf_source *self)
{
    perf_queue_refresh(&self->queue, preview, &self->tasks);
    for (struct queued_record *record; (record = perf_queue_take(&self->queue));
         perf_queue_release(&self->queue, record)) {
        const struct perf_event_header *header = (const void *)record->bytes;
        if (header->type == PERF_RECORD_SAMPLE) {
            take_sample(self, record);
        } else if (header->type == PERF_RECORD_LOST) {
            self->lost += ((const struct perf_lost *)header)->count;
            perf_tasks_note_loss(&self->tasks);
        } else {
            self->throttles += header->type == PERF_RECORD_THROTTLE;
            perf_tasks_apply(&self->tasks, header);
        }
    }
    if (self->options.is_attaching) {
        int64_t cpu_ns = cpu_time_of_process(self->tally.recording->first_pid);
        self->cpu_lately_ns = MAX(self->cpu_lately_ns, cpu_ns);
    }
}

static void count(const struct timed_sample *sample, void *tally)
{
    cpu_tally_add(tally, sample);
}

static int64_t poll_rings(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    struct steal_ledger *ledger = &self->ledger;
    take_batch(self);
    if (self->queue.held_complete_until >= (uint64_t)ledger->read_at_ns) {
        if (steal_meter_is_due(&ledger->meter, clock_now_ns(), ledger->has_surplus))
            steal_meter_read(&ledger->meter, clock_now_ns());
        steal_ledger_settle(ledger, ledger->read_at_ns, count, &self->tally);
        steal_ledger_read(ledger, clock_now_ns());
    }
    return 25 * NS_PER_MS;
}

// Counts and charged times of one moment, for take_stock once the samples have caught up.
static struct perf_counts read_counts(struct perf_source *self)
{
    struct perf_counts counts = perf_events_read(&self->events);
    VECTOR_EACH (process, &self->tally.recording->processes)
        if (!(*process)->has_ended)
            steal_ledger_watch(&self->ledger, *process);
    steal_ledger_read(&self->ledger, clock_now_ns());
    return counts;
}

// Returns through `*any_new` whether there was a thread that `opened` lacked.
static struct error *open_threads(struct perf_source *self, pid_t pid, struct map *opened,
                                  bool *any_new)
{
    AUTO(pid_list_destroy) struct pid_list tids = {0};
    status_list_threads(pid, &tids);
    if (!tids.list.count && !opened->count)
        return error_create("there is no process %d", pid);
    VECTOR_EACH (tid, &tids.list) {
        if (map_put(opened, (uint64_t)*tid, 0) != MAP_NONE)
            continue;
        *any_new = true;
        struct error *err =
            self->events.rings.count
                ? perf_events_add_thread(&self->events, *tid)
                : perf_events_open(&self->events, &self->choice, self->options.hz, *tid, false);
        if (!err) {
            perf_tasks_thread(&self->tasks, pid, *tid);
        } else if (err->system_code == ESRCH) { // the main thread may have exited before the others
            error_destroy(err);
            perf_events_close(&self->events);
        } else {
            return err;
        }
    }
    return NULL;
}

static struct error *attach(struct source *source, pid_t pid)
{
    enum {
        MOST_SCANS = 4
    };
    struct perf_source *self = (struct perf_source *)source;
    steal_meter_read(&self->ledger.meter, clock_now_ns());
    if (!self->options.is_attaching) {
        TRY(perf_events_open(&self->events, &self->choice, self->options.hz, pid, true));
        return perf_queue_start(&self->queue, &self->events);
    }
    // A thread that had no event yet may have started another meanwhile.
    AUTO(map_destroy) struct map opened = {0};
    self->cpu_at_start_ns = cpu_time_of_process(pid);
    bool any_new = true;
    for (int scans = 0; any_new && scans < MOST_SCANS; scans++) {
        any_new = false;
        TRY(open_threads(self, pid, &opened, &any_new));
    }
    if (!self->events.rings.count)
        return error_create("process %d has exited", pid);
    steal_ledger_open(&self->ledger, recording_first_process(self->tally.recording),
                      self->cpu_at_start_ns);
    return perf_queue_start(&self->queue, &self->events);
}

static void find_totals(struct perf_source *self, struct perf_counts counts,
                        const struct rusage *usage)
{
    bool hides_kernel = self->events.attributes.exclude_kernel;
    struct cpu_totals *totals = &self->totals;
    int64_t running_ns = steal_ledger_unstolen(&self->ledger, (int64_t)counts.running_ns,
                                               usage ? cpu_time_used(usage) : 0);
    *totals = (struct cpu_totals){self->choice.is_pmu ? "pmu" : "clock", 1, running_ns, 0};
    if (usage)
        totals->cpu_ns = MIN(totals->cpu_ns, cpu_time_used(usage));
    // Duplicate events count twice.
    if (self->options.is_attaching)
        totals->cpu_ns = MIN(totals->cpu_ns, self->cpu_lately_ns - self->cpu_at_start_ns);
    if (hides_kernel)
        totals->hidden_kernel_ns = usage ? cpu_time_of(&usage->ru_stime) : totals->cpu_ns;
    // Cycles are not nanoseconds: use the mean clock rate of the time that was counted.
    if (self->choice.is_pmu && counts.count)
        totals->ns_per_weight =
            (double)(hides_kernel && usage ? cpu_time_of(&usage->ru_utime) : running_ns) /
            (double)counts.count;
    if (totals->ns_per_weight <= 0)
        totals->ns_per_weight = 1;
}

static void take_stock(struct perf_source *self, struct perf_counts counts,
                       const struct rusage *usage)
{
    steal_meter_read(&self->ledger.meter, clock_now_ns());
    steal_ledger_settle(&self->ledger, INT64_MAX, count, &self->tally);
    find_totals(self, counts, usage);
    struct process *first = recording_first_process(self->tally.recording);
    if (!first)
        return;
    // A record of loss is written only when a later record fits.
    uint64_t lost = MAX(MAX(self->lost, counts.lost), self->lost_counted) - self->lost_counted;
    self->lost_counted += lost;
    first->health.lost_samples += lost;
    first->health.stolen_ns += (uint64_t)(self->ledger.meter.stolen_ns - self->stolen_counted_ns);
    self->stolen_counted_ns = self->ledger.meter.stolen_ns;
    first->health.throttled = self->throttles;
    first->health.shrunk_ring_bytes = self->events.was_shrunk ? self->events.ring_size : 0;
    uint64_t mean_weight =
        self->samples ? self->weight / self->samples : NS_PER_SECOND / self->options.hz;
    cpu_tally_add_missing(&self->tally, first, "[lost]", lost * mean_weight);
}

// The samples must be no older than the counts, or the difference would look like time unsampled.
static void catch_up(struct source *source)
{
    enum {
        NAP_US = 2000,
        MOST_NAPS = 500
    };
    struct perf_source *self = (struct perf_source *)source;
    struct perf_counts counts = read_counts(self);
    uint64_t now_ns = (uint64_t)clock_now_ns();
    for (int naps = 0; self->queue.complete_until < now_ns && naps < MOST_NAPS; naps++)
        usleep(NAP_US);
    take_batch(self);
    take_stock(self, counts, NULL);
}

static void restart(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    int64_t sampled_ns =
                (int64_t)((double)cpu_tally_restart(&self->tally) * self->totals.ns_per_weight),
            gap_ns = MAX(self->totals.cpu_ns - self->earlier.cpu_ns - sampled_ns, 0);
    self->earlier.cpu_ns += sampled_ns + gap_ns;
    self->earlier.hidden_kernel_ns += self->totals.hidden_kernel_ns ? gap_ns : 0;
    self->throttles = 0;
}

static void stop(struct source *source, const struct rusage *usage)
{
    struct perf_source *self = (struct perf_source *)source;
    perf_events_stop(&self->events);
    struct perf_counts counts = read_counts(self);
    perf_queue_stop(&self->queue);
    take_batch(self);
    take_batch(self);
    perf_events_close(&self->events);
    take_stock(self, counts, usage);
}

static void export(struct source *source, struct recorded_profile *result)
{
    struct perf_source *self = (struct perf_source *)source;
    struct cpu_totals totals = self->totals;
    totals.cpu_ns -= self->earlier.cpu_ns;
    totals.hidden_kernel_ns -= MIN(self->earlier.hidden_kernel_ns, totals.hidden_kernel_ns);
    cpu_tally_export(&self->tally, &totals, result);
}

static void destroy(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    perf_queue_destroy(&self->queue);
    perf_events_close(&self->events);
    perf_tasks_destroy(&self->tasks);
    kernel_symbols_destroy(&self->kernel);
    steal_ledger_destroy(&self->ledger);
    cpu_tally_destroy(&self->tally);
    map_destroy(&self->event_by_thread_and_ring);
    free(self);
}

struct error *source_perf_create(struct recording *recording, const struct cpu_options *options,
                                 enum cpu_source_kind kind, struct source **source)
{
    struct perf_choice choice;
    TRY(perf_choose(perf_open, kind, options->hz, &choice));
    struct perf_source *self = NEW(struct perf_source);
    self->source = (struct source){.fd = -1,
                                   .attach = attach,
                                   .poll = poll_rings,
                                   .catch_up = catch_up,
                                   .restart = restart,
                                   .stop = stop,
                                   .export = export,
                                   .destroy = destroy};
    self->options = *options;
    self->choice = choice;
    self->tasks.recording = recording;
    self->ledger = (struct steal_ledger){.read_charged_ns = cpu_time_of_process,
                                         .tick_ns = cpu_time_tick(),
                                         .period_ns = NS_PER_SECOND / (int64_t)options->hz,
                                         .weighs_time = !choice.is_pmu};
    self->tally = (struct cpu_tally){.recording = recording,
                                     .hz = options->hz,
                                     .corrects_skid = options->corrects_skid,
                                     .keeps_times = options->keeps_times};
    *source = &self->source;
    return NULL;
}
