#include "record/heap_tally.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "profile/profile.h"

// A live block is its bucket's index, above a bit for each stream that it is in.
enum {
    IN_BOTH_STREAMS = 3,
    MAX_BUCKET_INDEX = (1 << 30) - 2
};

static bool is_exact(const struct heap_tally *tally)
{
    return tally->interval == 1;
}

static double stream_probability(const struct heap_tally *tally, uint64_t size)
{
    return is_exact(tally) ? 1 : heap_probability((double)size, 2 * (double)tally->interval);
}

static uint64_t key_of(struct heap_tally *tally, uint32_t stack, uint64_t size)
{
    const uint32_t large = UINT32_C(1) << 31;
    if (size < large)
        return map_key_of_pair(stack, (uint32_t)size);
    if (map_get(&tally->large_sizes, size) == MAP_NONE)
        map_put(&tally->large_sizes, size, (uint32_t)tally->large_sizes.count);
    return map_key_of_pair(stack, large | map_get(&tally->large_sizes, size));
}

static inline uint32_t live_at_peak(const struct heap_tally *tally,
                                    const struct heap_bucket *bucket, int stream)
{
    return bucket->epoch[stream] == tally->streams[stream].epoch ? bucket->live_at_peak_of[stream]
                                                                 : bucket->live_in[1 - stream];
}

static void fold(struct heap_tally *tally, struct heap_bucket *bucket)
{
    uint32_t index = map_get(&tally->folded_by_stack, bucket->stack);
    if (index == MAP_NONE) {
        index = (uint32_t)VECTOR_PUSH(&tally->folded, {.stack = bucket->stack});
        map_put(&tally->folded_by_stack, bucket->stack, index);
    }
    double probability = heap_probability((double)bucket->size, (double)tally->interval);
    double objects = probability > 0 ? (double)bucket->allocated / probability : 0;
    tally->folded.items[index].objects += objects;
    tally->folded.items[index].bytes += objects * (double)bucket->size;
    tally->folded_buckets++;
    VECTOR_PUSH(&tally->unused_buckets,
                map_remove(&tally->bucket_by_key, key_of(tally, bucket->stack, bucket->size)));
    bucket->allocated = 0;
}

static void fold_idle_buckets(struct heap_tally *tally)
{
    VECTOR_EACH (bucket, &tally->buckets)
        if (bucket->allocated && !bucket->live && !live_at_peak(tally, bucket, 0) &&
            !live_at_peak(tally, bucket, 1))
            fold(tally, bucket);
    // If most had to stay, sweeping again soon would be wasted.
    tally->next_fold_at = tally->bucket_by_key.count * 2;
}

__attribute__((noinline)) static uint32_t add_bucket(struct heap_tally *tally, uint32_t stack,
                                                     uint64_t size)
{
    if (tally->bucket_by_key.count >= MAX(tally->max_buckets, tally->next_fold_at))
        fold_idle_buckets(tally);
    uint32_t index = tally->unused_buckets.count
                         ? tally->unused_buckets.items[--tally->unused_buckets.count]
                         : (uint32_t)VECTOR_PUSH(&tally->buckets, {0});
    if (index > MAX_BUCKET_INDEX)
        memory_exhausted();
    tally->buckets.items[index] = (struct heap_bucket){.size = size, .stack = stack};
    map_put(&tally->bucket_by_key, key_of(tally, stack, size), index);
    return index;
}

// Adds a block to its bucket if `change` is 1, or removes it if -1.
static inline void account(struct heap_tally *tally, uint32_t block, int change, double probability)
{
    struct heap_bucket *bucket = &tally->buckets.items[block >> HEAP_STREAMS];
    uint64_t weight = probability >= 1 || probability <= 0
                          ? bucket->size
                          : (uint64_t)((double)bucket->size / probability);
    for (int stream = 0; stream < HEAP_STREAMS; stream++) {
        bucket->live_at_peak_of[stream] = live_at_peak(tally, bucket, stream);
        bucket->epoch[stream] = tally->streams[stream].epoch;
    }
    bucket->live += (uint32_t)change;
    for (int stream = 0; stream < HEAP_STREAMS; stream++) {
        if (!(block >> stream & 1))
            continue;
        bucket->live_in[stream] += (uint32_t)change;
        uint64_t live_bytes = tally->streams[stream].live_bytes +=
            weight * (uint64_t)(int64_t)change;
        if (live_bytes > tally->streams[stream].peak_bytes) {
            tally->streams[stream].peak_bytes = live_bytes;
            tally->streams[stream].epoch++;
        }
    }
}

static inline void release(struct heap_tally *tally, uint32_t block)
{
    if (block != MAP_NONE)
        account(tally, block, -1,
                stream_probability(tally, tally->buckets.items[block >> HEAP_STREAMS].size));
}

// Each stream would have taken the block with probability q, and at least one did: so both did
// with probability q / (2 - q). A block so large that it is always sampled is always in both.
static uint32_t choose_streams(struct heap_tally *tally, double q)
{
    if (q >= 1)
        return IN_BOTH_STREAMS;
    uint64_t bits = random_next(&tally->random);
    return random_unit(bits) < q / (2 - q) ? IN_BOTH_STREAMS : 1U << (bits & 1);
}

void heap_tally_allocate(struct heap_tally *tally, uint64_t address, uint64_t size, uint32_t stack)
{
    uint32_t index = map_get(&tally->bucket_by_key, key_of(tally, stack, size));
    if (index == MAP_NONE)
        index = add_bucket(tally, stack, size);
    tally->buckets.items[index].allocated++;
    double probability = stream_probability(tally, size);
    uint32_t block = index << HEAP_STREAMS | choose_streams(tally, probability);
    release(tally, map_put(&tally->block_by_address, address, block));
    account(tally, block, 1, probability);
}

void heap_tally_free(struct heap_tally *tally, uint64_t address)
{
    release(tally, map_remove(&tally->block_by_address, address));
}

void heap_tally_move(struct heap_tally *tally, uint64_t from, uint64_t to)
{
    uint32_t block = map_remove(&tally->block_by_address, from);
    if (block != MAP_NONE)
        release(tally, map_put(&tally->block_by_address, to, block));
}

void heap_tally_seal(struct heap_tally *tally)
{
    map_destroy(&tally->bucket_by_key);
    map_destroy(&tally->large_sizes);
    map_destroy(&tally->block_by_address);
    map_destroy(&tally->folded_by_stack);
    VECTOR_FREE(&tally->unused_buckets);
}

void heap_tally_destroy(struct heap_tally *tally)
{
    heap_tally_seal(tally);
    VECTOR_FREE(&tally->buckets);
    VECTOR_FREE(&tally->folded);
}

static double samples_at_peak(const struct heap_tally *tally, const struct heap_bucket *bucket)
{
    double sum = 0;
    for (int stream = 0; stream < HEAP_STREAMS; stream++) {
        // A stream that is still at its maximum saw no more than that the heap kept growing.
        // Its last sample is an arbitrary moment, and the present a better one.
        bool is_now = !is_exact(tally) &&
                      tally->streams[stream].live_bytes == tally->streams[stream].peak_bytes;
        sum += is_now ? bucket->live_in[1 - stream] : live_at_peak(tally, bucket, stream);
    }
    return sum / HEAP_STREAMS;
}

bool heap_tally_next_row(const struct heap_tally *tally, uint64_t salt, size_t *cursor,
                         struct heap_row *row)
{
    while (*cursor < tally->buckets.count) {
        const struct heap_bucket *bucket = &tally->buckets.items[(*cursor)++];
        if (!bucket->allocated)
            continue;
        uint64_t size = bucket->size;
        double probability = heap_probability((double)size, (double)tally->interval);
        double dither = random_unit(hash_pair(hash_pair(salt, bucket->stack), size));
        *row = (struct heap_row){
            .stack = bucket->stack,
            .has_size = true,
            .size = size,
            .allocated = heap_scale((double)bucket->allocated, size, probability, dither),
            .in_use = heap_scale(bucket->live, size, probability, dither),
            .peak = heap_scale(samples_at_peak(tally, bucket), size,
                               stream_probability(tally, size), dither),
        };
        return true;
    }
    if (*cursor - tally->buckets.count >= tally->folded.count)
        return false;
    const struct heap_folded *folded = &tally->folded.items[(*cursor)++ - tally->buckets.count];
    *row = (struct heap_row){
        .stack = folded->stack,
        .allocated = {value_from_double(folded->objects + 0.5), value_from_double(folded->bytes)}};
    return true;
}
