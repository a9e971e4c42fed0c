// What a profile's health records mean, in words, each with its remedy.
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"
#include "report/options.h"

struct finding {
    char *what;
    char *remedy;
    bool is_loss; // figures are missing or wrong, and not merely coarser
};

struct findings {
    VECTOR(struct finding) list;
};

void findings_collect(struct findings *findings, const struct profile *profile);
void findings_destroy(struct findings *findings);

// One line: what it is, and its remedy.
void findings_print(const struct finding *finding, const struct terminal *terminal,
                    struct buffer *out);
// One line that names every loss, or nothing if there is none; and one for the limit of a skid
// correction that was made without flags.
void findings_print_warning(const struct profile *profile, struct buffer *out);
