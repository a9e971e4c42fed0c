#include "cli/console.h"
#include "cli/recorder.h"
#include "cli/verbs.h"
#include "record/preflight.h"
#include "record/source_cpu.h"
#include "report/summary.h"

struct cpu_settings {
    int64_t hz;
    int kind;
    bool no_deskid;
};

static struct error *create_timer_source(struct recording *recording,
                                         const struct cpu_options *options, const char *command,
                                         struct source **source)
{
    if (!command)
        return error_create(
            "the timer source cannot attach to a running process; start it under trueprof");
    TRY(preflight_check(command, false));
    AUTO_FREE char *library = NULL;
    TRY(recorder_find_client(RECORDER_TIMER_CLIENT, &library));
    return source_timer_create(recording, options, library, source);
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
    struct cpu_options options = {(uint64_t)settings->hz, !settings->no_deskid, command == NULL};
    if (settings->kind == CPU_SOURCE_TIMER)
        return create_timer_source(recording, &options, command, source);

    struct error *refusal =
        source_perf_create(recording, &options, (enum cpu_source_kind)settings->kind, source);
    if (!refusal || settings->kind != CPU_SOURCE_AUTO)
        return refusal;
    struct error *err = error_wrap(create_timer_source(recording, &options, command, source),
                                   "%s. Nor will timers do", refusal->message);
    error_destroy(refusal);
    return err;
}

int verb_cpu(const struct verb *verb, char **arguments)
{
    struct cpu_settings settings = {.hz = 999};
    struct recorder recorder = {
        .output = "cpu.pb.gz",
        .settings = &settings,
        .create_source = create_source,
        .summarize = summary_print_cpu,
    };
    const struct flag flags[] = {
        RECORDER_FLAGS(recorder),
        {"p", FLAG_INTEGER, &recorder.pid, "PID",
         "attach to a running process, until it exits or Ctrl-C"},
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
