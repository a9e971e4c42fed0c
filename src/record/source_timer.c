#include "base/clock.h"
#include "base/memory.h"
#include "record/cpu_tally.h"
#include "record/cpu_time.h"
#include "record/hub.h"
#include "record/source_cpu.h"

struct timer_source {
    struct hub hub; // which starts with the source
    struct cpu_tally tally;
    int64_t cpu_ns, earlier_cpu_ns; // up to now, and up to the start of the recording
};

static void take_record(struct hub *hub, struct client *client, const struct ring_entry *entry)
{
    _Static_assert((int)RING_CPU_REGISTERS == (int)REGISTER_COUNT, "both are in DWARF's order");
    struct ring_cpu_sample record;
    struct ring_stack_bytes bytes;
    if (entry->kind != RING_CPU_SAMPLE ||
        !ring_reader_copy(&client->ring, entry, &record, sizeof record) ||
        !ring_reader_stack(&client->ring, entry, sizeof record, &record.stack, &bytes)) {
        client->ring.corrupted = true;
        return;
    }
    struct machine_registers registers = {.known = REGISTERS_ALL};
    memcpy(registers.values, record.registers, sizeof registers.values);
    record.thread_name[sizeof record.thread_name - 1] = 0;
    struct cpu_tally *tally = &((struct timer_source *)hub)->tally;
    struct timed_sample sample =
        cpu_tally_locate(tally, client->process,
                         &(struct cpu_sample){.registers = &registers,
                                              .flags = record.flags,
                                              .stack = hub_stack_of(&bytes),
                                              .has_guessed_bounds = record.stack.is_guess,
                                              .skid = SKID_ONE_INSTRUCTION,
                                              .thread_name = record.thread_name,
                                              .thread_hint = record.stack.mirror,
                                              .tid = (uint32_t)record.tid,
                                              .time_ns = record.time_ns,
                                              .weight = record.weight_ns});
    cpu_tally_add(tally, &sample);
}

static void update(struct hub *hub, struct client *client, uint64_t lost_weight,
                   uint64_t lost_count)
{
    (void)lost_count;
    cpu_tally_add_missing(&((struct timer_source *)hub)->tally, client->process, "[lost]",
                          lost_weight);
}

static const struct hub_handler handler = {
    .record = take_record, .update = update, .lists_come_late = true};

static void read_cpu_time(struct timer_source *self)
{
    int64_t cpu_ns = cpu_time_of_process(self->hub.recording->first_pid);
    self->cpu_ns = MAX(self->cpu_ns, cpu_ns);
}

static struct error *attach(struct source *source, pid_t pid)
{
    struct timer_source *self = (struct timer_source *)source;
    TRY(hub_attach(source, pid));
    read_cpu_time(self);
    self->earlier_cpu_ns = self->cpu_ns;
    return NULL;
}

static void catch_up(struct source *source)
{
    read_cpu_time((struct timer_source *)source);
    hub_catch_up(source);
}

static void stop(struct source *source, const struct rusage *usage)
{
    struct timer_source *self = (struct timer_source *)source;
    if (usage)
        self->cpu_ns = cpu_time_used(usage);
    else
        read_cpu_time(self);
    hub_stop(source, usage);
}

static void restart(struct source *source)
{
    struct timer_source *self = (struct timer_source *)source;
    hub_restart(&self->hub);
    // What its children used is known only at the end, so that is set against all the samples.
    self->earlier_cpu_ns += (int64_t)cpu_tally_restart(&self->tally);
    self->earlier_cpu_ns = MAX(self->cpu_ns, self->earlier_cpu_ns);
}

static void export(struct source *source, struct recorded_profile *result)
{
    struct timer_source *self = (struct timer_source *)source;
    cpu_tally_export(&self->tally,
                     &(struct cpu_totals){"timer", 1, self->cpu_ns - self->earlier_cpu_ns, 0},
                     result);
}

static void destroy(struct source *source)
{
    struct timer_source *self = (struct timer_source *)source;
    hub_close(&self->hub);
    cpu_tally_destroy(&self->tally);
    free(self);
}

struct error *source_timer_create(struct recording *recording, const struct cpu_options *options,
                                  const struct client_options *client, struct source **source)
{
    struct timer_source *self = NEW(struct timer_source);
    self->tally = (struct cpu_tally){.recording = recording,
                                     .hz = options->hz,
                                     .corrects_skid = options->corrects_skid,
                                     .keeps_times = options->keeps_times};
    // Waiting in a signal handler would distort what is being measured, so a full ring drops.
    self->hub = (struct hub){
        .source = {.restart = restart, .export = export, .destroy = destroy},
        .recording = recording,
        .settings = {.interval = NS_PER_SECOND / options->hz,
                     .capacity = 2UL * RING_DEFAULT_CAPACITY,
                     .purpose = RING_FOR_CPU},
        .handler = &handler,
    };
    TRY(hub_open(&self->hub, client, source));
    (*source)->attach = client->is_attaching ? attach : NULL;
    (*source)->catch_up = catch_up;
    (*source)->stop = stop;
    return NULL;
}
