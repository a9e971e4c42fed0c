// Heap samples from the preloaded client.
#pragma once

#include "record/source.h"

struct heap_options {
    struct client_options client;
    uint64_t interval_bytes;
    uint64_t ring_bytes; // a power of two
    uint64_t block_timeout_us;
    uint64_t max_buckets;
    bool lets_clients_walk;
};

MUST_CHECK struct error *source_heap_create(struct recording *recording,
                                            const struct heap_options *options,
                                            struct source **source);
