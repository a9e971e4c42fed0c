// The things that can be made of a profile, by the names that pprof gives them.
#pragma once

#include "cli/inputs.h"
#include "formats/formats.h"
#include "report/reports.h"

enum output_trait {
    TAKES_PATTERN = 1 << 0,
    HAS_JSON = 1 << 1,
    HAS_ERRORS = 1 << 2,
    IS_PICTURE = 1 << 3, // the report is passed through Graphviz
    IS_BINARY = 1 << 4,  // and so goes to a file, named for it if need be
};

struct output {
    const char *name;
    report_function *report; // null for a file format
    unsigned traits;
    enum output_format format;
    const char *purpose;
};

// Ends with an entry that has no name.
extern const struct output outputs[];

const struct output *outputs_find(const char *name);
// The one that a file's name asks for; null if it promises something that we cannot write.
const struct output *outputs_for_file(const char *path);

// Changes the inputs' profile, and writes to the request's output or to standard output.
MUST_CHECK struct error *outputs_produce(const struct output *output, const char *pattern,
                                         struct inputs *inputs, const struct request *request);
// Sets up `view` for a report that goes to the request's output. `remarks` is for console_remark.
MUST_CHECK struct error *outputs_prepare(struct view *view, struct inputs *inputs,
                                         const struct request *request, struct buffer *remarks);
MUST_CHECK struct error *outputs_deliver(const struct buffer *bytes, const char *path);
