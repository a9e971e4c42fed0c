// What the recording verbs share: find the command, run it, write the file, exit as it did.
#pragma once

#include "cli/push.h"
#include "cli/verbs.h"
#include "record/proc.h"
#include "record/session.h"
#include "report/options.h"

struct recorder {
    const char *output, *usual_output;
    bool writes_files; // and does not only push
    struct push push;
    struct string_list debug_folders;
    int64_t pid;             // to attach to, or 0
    const char *name;        // of the processes to attach to, or null
    struct pid_list targets; // what those two come to
    struct session_limits limits;
    bool is_quiet, forces;
    bool has_windows; // with --every, each file holds only the time since the last
    void *settings;   // the verb's own

    // `command` is the path of what will be run, or null when attaching.
    struct error *(*create_source)(struct recorder *recorder, struct recording *recording,
                                   const char *command, struct source **source);
    // Called once the profile has names, before it is written. May be null.
    void (*finish_profile)(const struct recorder *recorder, struct profile *profile);
    void (*summarize)(struct profile *profile, const char *path, const struct terminal *terminal,
                      struct buffer *out);
};

// The flags that set the fields above.
#define RECORDER_FLAGS(recorder)                                                                   \
    {"o", FLAG_TEXT, &(recorder).output, "FILE", "where to write the profile"},                    \
        {"output", FLAG_TEXT, &(recorder).output, "FILE", NULL},                                   \
        {"p", FLAG_INTEGER, &(recorder).pid, "PID",                                                \
         "attach to a running process, until it exits or Ctrl-C"},                                 \
        {"pid", FLAG_INTEGER, &(recorder).pid, "PID", NULL},                                       \
        {"name", FLAG_TEXT, &(recorder).name, "NAME", "attach to what runs under this name"},      \
        {"delay", FLAG_DURATION, &(recorder).limits.delay_ns, "TIME",                              \
         "start recording after this long"},                                                       \
        {"duration", FLAG_DURATION, &(recorder).limits.duration_ns, "TIME",                        \
         "stop recording after this long"},                                                        \
        {"every", FLAG_DURATION, &(recorder).limits.every_ns, "TIME",                              \
         "write a numbered file, or add to a .pftrace, this often; SIGUSR1 does so at once"},      \
        {"max-memory", FLAG_SIZE, &(recorder).limits.memory_bytes, "BYTES",                        \
         "stop once trueprof itself holds this much"},                                             \
        {"max-cpu", FLAG_DURATION, &(recorder).limits.cpu_ns, "TIME",                              \
         "stop once trueprof itself has used this much CPU"},                                      \
        {"force", FLAG_SWITCH, &(recorder).forces, NULL,                                           \
         "go ahead though little will be seen, or a seccomp filter cannot be checked"},            \
        {"debug-dir", FLAG_LIST, &(recorder).debug_folders, "DIR",                                 \
         "also look here for separate debug files"},                                               \
        {"quiet", FLAG_SWITCH, &(recorder).is_quiet, NULL, "print no summary, only any loss"},     \
        PUSH_FLAGS((recorder).push)

#define RECORDER_HEAP_CLIENT "libtrueprof.so"
#define RECORDER_TIMER_CLIENT "libtrueprof-timer.so"

// The path of one of our preloaded libraries, found from that of this program.
MUST_CHECK struct error *recorder_find_client(const char *name, char **path);

// Fails if our client would see nothing of the command, or with null of the targets.
MUST_CHECK struct error *recorder_check_targets(const struct recorder *recorder,
                                                const char *command, bool for_heap);

// Returns the status to exit with, unless the command died of a signal, in which case so do we.
int recorder_run(const struct verb *verb, struct recorder *recorder, struct string_list *command);
