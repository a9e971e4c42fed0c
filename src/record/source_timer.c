#include "base/clock.h"
#include "base/memory.h"
#include "record/cpu_tally.h"
#include "record/hub.h"
#include "record/source_cpu.h"

struct timer_source {
    struct source source;
    struct hub hub;
    struct cpu_tally tally;
    int64_t cpu_ns;
};

static void take_record(void *context, struct client *client, const struct ring_entry *entry)
{
    _Static_assert((int)RING_CPU_REGISTERS == (int)REGISTER_COUNT, "both are in DWARF's order");
    struct timer_source *self = context;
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
    cpu_tally_add(
        &self->tally, client->process,
        &(struct cpu_sample){.registers = &registers,
                             .flags = record.flags,
                             .stack = {bytes.data, bytes.address, bytes.size, bytes.unchanged},
                             .skid = SKID_ONE_INSTRUCTION,
                             .thread_name = record.thread_name,
                             .thread_hint = record.stack.mirror,
                             .time_ns = record.time_ns,
                             .weight = record.weight_ns});
}

static void end_client(void *context, struct client *client)
{
    struct timer_source *self = context;
    cpu_tally_add_missing(&self->tally, client->process, "[lost]", client->lost_weight);
}

static const struct hub_handler handler = {
    .record = take_record, .end = end_client, .lists_come_late = true};

static int64_t poll_rings(struct source *source)
{
    return hub_poll(&((struct timer_source *)source)->hub);
}

static void stop(struct source *source, const struct rusage *usage)
{
    struct timer_source *self = (struct timer_source *)source;
    self->cpu_ns =
        usage ? cpu_time_used(usage) : cpu_time_of_process(self->hub.recording->first_pid);
    hub_stop(&self->hub, usage);
}

static void export(struct source *source, struct recorded_profile *result)
{
    struct timer_source *self = (struct timer_source *)source;
    cpu_tally_export(&self->tally, &(struct cpu_totals){"timer", 1, self->cpu_ns, 0}, result);
}

static void destroy(struct source *source)
{
    struct timer_source *self = (struct timer_source *)source;
    hub_close(&self->hub);
    cpu_tally_destroy(&self->tally);
    environment_destroy(&source->environment);
    free(self);
}

struct error *source_timer_create(struct recording *recording, const struct cpu_options *options,
                                  const char *client_library, struct source **source)
{
    struct timer_source *self = NEW(struct timer_source);
    self->source =
        (struct source){.poll = poll_rings, .stop = stop, .export = export, .destroy = destroy};
    self->tally = (struct cpu_tally){
        .recording = recording, .hz = options->hz, .corrects_skid = options->corrects_skid};
    // Waiting in a signal handler would distort what is being measured, so a full ring drops.
    self->hub = (struct hub){
        .recording = recording,
        .settings = {.interval = NS_PER_SECOND / options->hz,
                     .capacity = 2UL * RING_DEFAULT_CAPACITY},
        .handler = &handler,
        .context = self,
    };
    struct error *err = hub_open(&self->hub, client_library, &self->source);
    if (err)
        destroy(&self->source);
    *source = err ? NULL : &self->source;
    return err;
}
