#include "base/clock.h"
#include "cli/recorder.h"
#include "cli/verbs.h"
#include "enrich/allocator_frames.h"
#include "formats/formats.h"
#include "record/heap_tally.h"
#include "record/source_heap.h"
#include "report/summary.h"
#include "ring/records.h"

enum {
    ON_FULL_UNSAID = -1,
    ON_FULL_BLOCK,
    ON_FULL_DROP
};

struct heap_settings {
    uint64_t interval, buffer_size, block_timeout_ns;
    int64_t max_buckets;
    int on_full;
    bool dumps_at_max, copies_stacks;
};

static void finish_profile(const struct recorder *recorder, struct profile *profile)
{
    allocator_frames_strip(profile);
    if (((const struct heap_settings *)recorder->settings)->dumps_at_max)
        profile->default_sample_type = profile_intern(profile, "peak_space");
}

static struct error *create_source(struct recorder *recorder, struct recording *recording,
                                   const char *command, struct source **source)
{
    const struct heap_settings *settings = recorder->settings;
    if (settings->interval < 1 || settings->interval > RING_MAX_INTERVAL)
        return error_create(
            "--interval must be from 1 byte, which records every allocation, to 1024GiB");
    if (settings->buffer_size < RING_MIN_CAPACITY || settings->buffer_size > RING_MAX_CAPACITY ||
        (settings->buffer_size & (settings->buffer_size - 1)))
        return error_create("--buffer-size must be a power of two from 64KiB to 1GiB");
    int64_t max_buckets = settings->max_buckets;
    if (max_buckets == INT64_MIN)
        max_buckets = settings->interval >= HEAP_COARSE_INTERVAL ? HEAP_COARSE_MAX_BUCKETS
                                                                 : HEAP_DEFAULT_MAX_BUCKETS;
    if (max_buckets < 1)
        return error_create("--max-buckets must be at least 1");
    if (settings->dumps_at_max && recorder->limits.every_ns &&
        formats_by_extension(recorder->output) == FORMAT_PERFETTO)
        return error_create("a trace holds one dump at the maximum, so leave out --every");
    TRY(recorder_check_targets(recorder, command, true));
    bool drops = settings->on_full == ON_FULL_UNSAID ? !command : settings->on_full == ON_FULL_DROP;
    AUTO_FREE char *library = NULL;
    TRY(recorder_find_client(RECORDER_HEAP_CLIENT, &library));
    struct heap_options options = {
        .client = {library, !command, recorder->forces},
        .interval_bytes = settings->interval,
        .ring_bytes = settings->buffer_size,
        .block_timeout_us = drops ? 0 : settings->block_timeout_ns / NS_PER_US,
        .max_buckets = (uint64_t)max_buckets,
        .lets_clients_walk = settings->interval < HEAP_COARSE_INTERVAL && !settings->copies_stacks,
    };
    return source_heap_create(recording, &options, source);
}

int verb_heap(const struct verb *verb, char **arguments)
{
    struct heap_settings settings = {
        .interval = 512 << 10,
        .buffer_size = RING_DEFAULT_CAPACITY,
        .block_timeout_ns = 5 * NS_PER_SECOND,
        .max_buckets = INT64_MIN,
        .on_full = ON_FULL_UNSAID,
    };
    struct recorder recorder = {
        .usual_output = "heap.pb.gz",
        .settings = &settings,
        .create_source = create_source,
        .finish_profile = finish_profile,
        .summarize = summary_print_heap,
    };
    const struct flag flags[] = {
        RECORDER_FLAGS(recorder),
        {"interval", FLAG_SIZE, &settings.interval, "BYTES",
         "mean distance between samples (512KiB); 1 takes every block"},
        {"buffer-size", FLAG_SIZE, &settings.buffer_size, "BYTES",
         "each process's buffer (8MiB); a quarter of it is the deepest stack"},
        {"on-full", FLAG_CHOICE, &settings.on_full, "block|drop",
         "what a program does when its buffer is full (block; drop when attached)"},
        {"block-timeout", FLAG_DURATION, &settings.block_timeout_ns, "TIME",
         "how long it blocks before dropping (5s)"},
        {"dump-at-max", FLAG_SWITCH, &settings.dumps_at_max, NULL,
         "have the file open on the heap's peak, and not on its end"},
        {"copy-stacks", FLAG_SWITCH, &settings.copies_stacks, NULL,
         "unwind every stack in the collector, even at intervals under 64KiB; slower"},
        {"max-buckets", FLAG_INTEGER, &settings.max_buckets, "N",
         "(stack, size) pairs kept for each process (65536; 524288 at intervals under 64KiB)"},
        {0},
    };
    AUTO(string_list_destroy) struct string_list command = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){flags, NULL}, arguments, true, &command, &status))
        return status;
    return recorder_run(verb, &recorder, &command);
}
