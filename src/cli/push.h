// --push: sends each window of a recording to Grafana Pyroscope.
#pragma once

#include "cli/flags.h"
#include "cli/keeper.h"
#include "formats/pyroscope.h"
#include "net/courier.h"

struct push {
    const char *url, *spool_folder, *credentials_file;
    struct string_list labels;
    uint64_t spool_bytes;
    bool is_quiet;
    struct pyroscope_series series;
    struct courier courier;
};

#define PUSH_FLAGS(push)                                                                           \
    {"push", FLAG_TEXT, &(push).url, "URL",                                                        \
     "send each window to this Pyroscope server; files are then written only with -o"},            \
        {"label", FLAG_LIST, &(push).labels, "KEY=VALUE",                                          \
         "label what is pushed; service_name is the program's name unless given"},                 \
        {"credentials", FLAG_TEXT, &(push).credentials_file, "FILE",                               \
         "read TRUEPROF_PUSH_USER, _PASSWORD, _TOKEN and _TENANT from here, not only the "         \
         "environment"},                                                                           \
        {"spool", FLAG_TEXT, &(push).spool_folder, "DIR",                                          \
         "where windows wait for the server (~/.local/state/trueprof)"},                           \
    {                                                                                              \
        "spool-size", FLAG_SIZE, &(push).spool_bytes, "BYTES",                                     \
            "past this, the oldest windows are dropped (64MiB)"                                    \
    }

// Checks all that can be checked before recording. `kind` and `program` name the recording.
MUST_CHECK struct error *push_prepare(struct push *push, const char *kind, const char *program);
// One that takes nothing, if there is no URL.
struct keeper push_keeper(struct push *push);
void push_destroy(struct push *push);
