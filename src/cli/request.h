// Everything that the command line, or the prompt, can say about reading and reporting.
#pragma once

#include "cli/flags.h"
#include "formats/formats.h"
#include "profile/trace_profile.h"
#include "report/options.h"

struct request {
    struct report_options options;
    const char *output;

    struct read_options reading;
    struct trace_choice choice;
    struct string_list bases, diff_bases, debug_folders;
    const char *symbolize, *comment;
    int64_t seconds, timeout_seconds;
    bool normalize, deskid, all_frames;

    // For the pointers in `tables`, a request must stay where it is.
    struct flag *shaping_flags, *reading_flags;
};

void request_start(struct request *request);
void request_destroy(struct request *request);
