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

    const char *http;
    bool no_browser;

    // For the pointers in `tables`, a request must stay where it is.
    struct flag *shaping_flags, *reading_flags;
};

#define REQUEST_WEB_FLAGS(request)                                                                 \
    {"http", FLAG_TEXT, &(request).http, "[HOST]:PORT",                                            \
     "serve the page here; on loopback unless a host is given"},                                   \
    {                                                                                              \
        "no_browser", FLAG_SWITCH, &(request).no_browser, NULL, "do not open a browser"            \
    }

void request_start(struct request *request);
void request_destroy(struct request *request);
