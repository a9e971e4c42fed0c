#include "cli/console.h"
#include "cli/recorder.h"
#include "cli/verbs.h"
#include "formats/formats.h"
#include "record/source_cpu.h"
#include "report/summary.h"

struct cpu_settings {
    int64_t hz;
    int kind;
    bool no_deskid;
};

static struct error *create_timer_source(const struct recorder *recorder,
                                         struct recording *recording,
                                         const struct cpu_options *options, const char *command,
                                         struct source **source)
{
    TRY(recorder_check_targets(recorder, command, false));
    AUTO_FREE char *library = NULL;
    TRY(recorder_find_client(RECORDER_TIMER_CLIENT, &library));
    return source_timer_create(
        recording, options, &(struct client_options){library, !command, recorder->forces}, source);
}

static struct error *create_source(struct recorder *recorder, struct recording *recording,
                                   const char *command, struct source **source)
{
    enum {
        HIGHEST_HZ = 20000
    };
    const struct cpu_settings *settings = recorder->settings;
    if (settings->hz < 1 || settings->hz > HIGHEST_HZ)
        return error_create("--hz must be from 1 to %d", HIGHEST_HZ);
    if (recorder->targets.list.count > 1)
        return error_create("%zu processes are called %s; choose one with -p, such as %d",
                            recorder->targets.list.count, recorder->name,
                            recorder->targets.list.items[0]);
    struct cpu_options options = {(uint64_t)settings->hz, !settings->no_deskid, command == NULL,
                                  formats_by_extension(recorder->output) == FORMAT_PERFETTO};
    if (settings->kind == CPU_SOURCE_TIMER)
        return create_timer_source(recorder, recording, &options, command, source);

    struct error *refusal =
        source_perf_create(recording, &options, (enum cpu_source_kind)settings->kind, source);
    if (!refusal || settings->kind != CPU_SOURCE_AUTO)
        return refusal;
    struct error *err =
        error_wrap(create_timer_source(recorder, recording, &options, command, source),
                   "%s. Nor will timers do", refusal->message);
    error_destroy(refusal);
    return err;
}

int verb_cpu(const struct verb *verb, char **arguments)
{
    struct cpu_settings settings = {.hz = 999};
    struct recorder recorder = {
        .usual_output = "cpu.pb.gz",
        .has_windows = true,
        .settings = &settings,
        .create_source = create_source,
        .summarize = summary_print_cpu,
    };
    const struct flag flags[] = {
        RECORDER_FLAGS(recorder),
        {"hz", FLAG_INTEGER, &settings.hz, "N", "samples for each second of CPU time (999)"},
        {"source", FLAG_CHOICE, &settings.kind, "auto|pmu|clock|timer",
         "where samples come from; see `trueprof doctor`"},
        {"no-deskid", FLAG_SWITCH, &settings.no_deskid, NULL,
         "leave samples where the interrupt found them"},
        {0},
    };
    AUTO(string_list_destroy) struct string_list command = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){flags, NULL}, arguments, true, &command, &status))
        return status;
    return recorder_run(verb, &recorder, &command);
}
