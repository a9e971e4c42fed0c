// What the recording verbs share: find the command, run it, write the file, exit as it did.
#pragma once

#include "cli/verbs.h"
#include "record/source.h"
#include "report/options.h"

struct recorder {
    const char *output;
    struct string_list debug_folders;
    int64_t pid; // to attach to, or 0
    uint64_t duration_ns;
    bool is_quiet;
    void *settings; // the verb's own

    // `command` is the path of what will be run, or null when attaching.
    struct error *(*create_source)(struct recorder *recorder, struct recording *recording,
                                   const char *command, struct source **source);
    // Called once the profile has names, before it is written. May be null.
    void (*finish_profile)(struct profile *profile);
    void (*summarize)(struct profile *profile, const char *path, const struct terminal *terminal,
                      struct buffer *out);
};

// The flags that set the fields above.
#define RECORDER_FLAGS(recorder)                                                                   \
    {"o", FLAG_TEXT, &(recorder).output, "FILE", "where to write the profile"},                    \
        {"output", FLAG_TEXT, &(recorder).output, "FILE", NULL},                                   \
        {"duration", FLAG_DURATION, &(recorder).duration_ns, "TIME",                               \
         "stop recording after this long"},                                                        \
        {"debug-dir", FLAG_LIST, &(recorder).debug_folders, "DIR",                                 \
         "also look here for separate debug files"},                                               \
    {                                                                                              \
        "quiet", FLAG_SWITCH, &(recorder).is_quiet, NULL, "print no summary, only any loss"        \
    }

#define RECORDER_HEAP_CLIENT "libtrueprof.so"
#define RECORDER_TIMER_CLIENT "libtrueprof-timer.so"

// The path of one of our preloaded libraries, found from that of this program.
MUST_CHECK struct error *recorder_find_client(const char *name, char **path);

// Returns the status to exit with, unless the command died of a signal, in which case so do we.
int recorder_run(const struct verb *verb, struct recorder *recorder, struct string_list *command);
