// Estimates what a program allocated from what was sampled.
//
// Buckets hold raw counts. Scale each once, on output: a sum of scaled samples repeats the
// rounding error, and no longer tells the block's size.
#pragma once

#include <stdint.h>

struct heap_estimate {
    int64_t objects;
    int64_t bytes;
};

// The chance that a block is sampled, when samples are a mean of `interval_bytes` apart.
// An interval of 1 takes every block, empty ones too.
double heap_probability(double size_bytes, double interval_bytes);

// Scales `samples` blocks of `size_bytes` each, every one taken with `probability`. Both results
// are truncated, as Go's are; `dither`, in [0, 1), is first added to counts so small that
// truncating would bias them.
struct heap_estimate heap_scale(double samples, uint64_t size_bytes, double probability,
                                double dither);
