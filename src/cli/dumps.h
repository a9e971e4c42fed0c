// Writes a recording's profiles: the last, and numbered ones along the way.
//
// Naming addresses takes longer than a ring lasts, so a dump is written by a forked copy of the
// collector while the collector goes on reading.
#pragma once

#include "cli/recorder.h"
#include "formats/perfetto.h"

// Zero it and set the first two fields.
struct dumps {
    struct recorder *recorder;
    struct session *session;
    unsigned last_number;
    pid_t writer;                    // 0 if none is at work
    struct keeper of_trace, of_push; // a trace takes all dumps, and has no number
    struct perfetto_writer *trace;   // in its keeper
    bool any_failed;
};

// Starts writing the next numbered file, once the one before it is done.
void dumps_write_next(struct dumps *dumps);
// Writes the profile with which the recording ends, and its summary.
MUST_CHECK struct error *dumps_write_last(struct dumps *dumps);
