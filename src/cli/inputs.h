// From a command line's operands to one profile, ready to be reported.
#pragma once

#include "cli/request.h"
#include "enrich/binaries.h"
#include "profile/profile.h"

// All zero is empty.
struct inputs {
    struct profile *profile;
    struct binaries binaries;
    char *name;             // of the first source, for messages
    struct buffer left_out; // of the traces that profiles were made from
    bool is_quiet;          // prints no warning
};

// Takes a first operand that is a binary, and returns how many operands that was.
size_t inputs_start(struct inputs *inputs, struct request *request, const char *const *operands,
                    size_t count);
// Makes the profile that the request asks for of a source's contents; it takes a profile away.
// `dump` is 0 unless the source's name has one.
MUST_CHECK struct error *inputs_adopt(struct inputs *inputs, const struct request *request,
                                      const char *source, struct contents *contents, int64_t dump,
                                      struct profile **profile);
// Reads files, URLs or "-", and adds them up.
MUST_CHECK struct error *inputs_read(struct inputs *inputs, const struct request *request,
                                     const char *const *sources, size_t count,
                                     struct profile **sum);
// Names the profile's addresses, and prints any warning about its health.
MUST_CHECK struct error *inputs_complete(struct inputs *inputs, const struct request *request);
// All three, with the bases subtracted.
MUST_CHECK struct error *inputs_load(struct inputs *inputs, struct request *request,
                                     const char *const *operands, size_t count);

// A lone trace as it is, and anything else as the trace that its profile would be written as.
MUST_CHECK struct error *inputs_load_trace(struct request *request, const char *const *operands,
                                           size_t count, struct trace **trace);

// What reports do and a rewritten file must not: demangle, and apply drop_frames.
MUST_CHECK struct error *inputs_tidy(struct inputs *inputs, const struct request *request);
void inputs_destroy(struct inputs *inputs);
