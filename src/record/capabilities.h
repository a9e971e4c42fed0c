// What this machine lets this user record, found by trying.
#pragma once

#include <stdbool.h>

#include "base/vector.h"

struct capability {
    const char *topic;
    bool is_available;
    char *detail; // with the way to allow more, if there is one
};

struct capabilities {
    VECTOR(struct capability) list;
    const char *cpu_source; // the one that would be chosen
};

// Takes over `detail`.
void capabilities_add(struct capabilities *capabilities, const char *topic, bool is_available,
                      char *detail);
// Adds what concerns attaching and the CPU sources.
void capabilities_probe(struct capabilities *capabilities);
void capabilities_destroy(struct capabilities *capabilities);
