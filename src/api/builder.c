#include "trueprof/profile.h"

#include <inttypes.h>
#include <setjmp.h>

#include "api/builder.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/limits.h"
#include "formats/pprof.h"
#include "profile/health.h"

// A library may not end its program, so running out of memory leaves the call that was under way.
static __thread jmp_buf *way_out;

static void leave_call(void)
{
    longjmp(*way_out, 1);
}

__attribute__((constructor)) static void on_load(void)
{
    memory_set_exhausted_handler(leave_call);
}

// Runs `call`, which yields an error or null, unless the builder has failed; and returns.
#define RETURN_GUARDED(builder, call)                                                              \
    do {                                                                                           \
        jmp_buf here;                                                                              \
        if (!(builder) || (builder)->failure || (builder)->is_out_of_memory)                       \
            return false;                                                                          \
        way_out = &here;                                                                           \
        if (setjmp(here))                                                                          \
            (builder)->is_out_of_memory = true;                                                    \
        else                                                                                       \
            (builder)->failure = (call);                                                           \
        way_out = NULL;                                                                            \
        return !(builder)->failure && !(builder)->is_out_of_memory;                                \
    } while (0)

static string_id intern(struct trueprof_profile *builder, const char *text)
{
    return profile_intern(builder->raw, text ? text : "");
}

static struct error *start(struct trueprof_profile *builder, int64_t period, const char *fault)
{
    builder->raw = profile_create();
    builder->raw->period = period;
    profile_add_sample_type(builder->raw, "", "");
    profile_add_sample_type(builder->raw, "", "");
    // Or viewers would look for a binary, to name the addresses from.
    VECTOR_PUSH(&builder->raw->mappings, {.limit = UINT64_MAX,
                                          .has_functions = true,
                                          .has_filenames = true,
                                          .has_line_numbers = true,
                                          .has_inline_frames = true});
    return fault ? error_create("%s", fault) : NULL;
}

static bool start_guarded(struct trueprof_profile *builder, int64_t period, const char *fault)
{
    RETURN_GUARDED(builder, start(builder, period, fault));
}

static struct trueprof_profile *create(struct trueprof_profile settings, int64_t period,
                                       const char *fault)
{
    struct trueprof_profile *builder = malloc(sizeof *builder);
    if (builder)
        *builder = settings;
    start_guarded(builder, period, fault);
    return builder;
}

struct trueprof_profile *trueprof_profile_create_cpu(int64_t period_ns)
{
    return create((struct trueprof_profile){.kind = BUILDER_CPU}, period_ns,
                  period_ns > 0 ? NULL : "the period must be above zero");
}

static struct trueprof_profile *create_heap(int64_t interval, double rate, unsigned flags,
                                            const char *fault)
{
    return create((struct trueprof_profile){.kind = BUILDER_HEAP,
                                            .rate = rate,
                                            .has_frees = !(flags & TRUEPROF_ALLOCATIONS_ONLY)},
                  interval, flags > TRUEPROF_ALLOCATIONS_ONLY ? "there is no such flag" : fault);
}

struct trueprof_profile *trueprof_profile_create_heap(uint64_t interval_bytes, unsigned flags)
{
    return create_heap((int64_t)interval_bytes, 0, flags,
                       (int64_t)interval_bytes > 0 ? NULL : "the interval must be at least 1 byte");
}

struct trueprof_profile *trueprof_profile_create_heap_at_rate(double rate, unsigned flags)
{
    return create_heap(0, rate, flags,
                       rate > 0 && rate <= 1 ? NULL : "the rate must be above 0, and at most 1");
}

void trueprof_profile_destroy(struct trueprof_profile *profile)
{
    if (!profile)
        return;
    profile_destroy(profile->raw);
    map_destroy(&profile->function_by_identity);
    map_destroy(&profile->location_by_identity);
    interner_destroy(&profile->sample_keys);
    error_destroy(profile->failure);
    error_destroy(profile->write_failure);
    free(profile);
}

static struct error *add_function(struct trueprof_profile *builder, uint64_t identity,
                                  const char *name, const char *linkage_name, const char *file,
                                  int64_t start_line)
{
    if (map_get(&builder->function_by_identity, identity) != MAP_NONE)
        return NULL;
    name = name && *name ? name : linkage_name;
    struct function function = {.name =
                                    intern(builder, name && *name ? name : "[unknown function]"),
                                .start_line = MAX(start_line, 0)};
    function.system_name = intern(builder, linkage_name);
    function.file = intern(builder, file);
    map_put(&builder->function_by_identity, identity,
            (uint32_t)VECTOR_PUSH(&builder->raw->functions, function));
    return NULL;
}

bool trueprof_profile_add_function(struct trueprof_profile *profile, uint64_t identity,
                                   const char *name, const char *linkage_name, const char *file,
                                   int64_t start_line)
{
    RETURN_GUARDED(profile, add_function(profile, identity, name, linkage_name, file, start_line));
}

bool trueprof_profile_has_location(const struct trueprof_profile *profile, uint64_t identity)
{
    return profile && map_get(&profile->location_by_identity, identity) != MAP_NONE;
}

static struct error *add_location(struct trueprof_profile *builder, uint64_t identity,
                                  uint64_t address, const struct trueprof_line *lines, size_t count)
{
    struct profile *raw = builder->raw;
    if (trueprof_profile_has_location(builder, identity))
        return NULL;
    if (!count || count > LIMIT_STACK_DEPTH)
        return error_create("location %" PRIu64 " has %zu lines", identity, count);
    struct location location = {address, 0, (uint32_t)raw->lines.count, (uint32_t)count, false, 0};
    for (size_t i = 0; i < count; i++) {
        uint32_t function = map_get(&builder->function_by_identity, lines[i].function);
        if (function == MAP_NONE)
            return error_create("location %" PRIu64 " is in function %" PRIu64
                                ", which was not added",
                                identity, lines[i].function);
        VECTOR_PUSH(&raw->lines, {function, MAX(lines[i].line, 0), 0});
    }
    map_put(&builder->location_by_identity, identity,
            (uint32_t)VECTOR_PUSH(&raw->locations, location));
    return NULL;
}

bool trueprof_profile_add_location(struct trueprof_profile *profile, uint64_t identity,
                                   uint64_t address, const struct trueprof_line *lines,
                                   size_t line_count)
{
    RETURN_GUARDED(profile, add_location(profile, identity, address, lines, line_count));
}

// Adds a sample with no values. `size` is null for a CPU sample.
static struct error *add_stack(struct trueprof_profile *builder, const struct trueprof_stack *stack,
                               const uint64_t *size)
{
    struct profile *raw = builder->raw;
    if (stack->depth > LIMIT_STACK_DEPTH)
        return error_create(LIMIT_STACK_DEPTH_CAUSE);
    size_t first = raw->stacks.count;
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t location = map_get(&builder->location_by_identity, stack->locations[i]);
        if (location == MAP_NONE)
            return error_create("a stack has location %" PRIu64 ", which was not added",
                                stack->locations[i]);
        VECTOR_PUSH(&raw->stacks, location);
    }
    profile_add_sample(raw, first);
    for (size_t i = 0; i < stack->label_count; i++) {
        const struct trueprof_label *label = &stack->labels[i];
        if (!label->key || !*label->key || (size && text_equal(label->key, "bytes")))
            return error_create(
                "a label needs a key, and in a heap profile `bytes` is the builder's");
        if (label->text)
            profile_add_text_label(raw, label->key, label->text);
        else
            profile_add_number_label(raw, label->key, label->number,
                                     label->unit ? label->unit : "");
    }
    if (size)
        profile_add_number_label(raw, "bytes", (int64_t)*size, "bytes");
    return NULL;
}

// Takes the newest sample back if an earlier one is like it. Returns the values of the one that
// stays.
static int64_t *intern_newest_sample(struct trueprof_profile *builder)
{
    struct profile *raw = builder->raw;
    struct sample newest = raw->samples.items[raw->samples.count - 1];
    AUTO(buffer_destroy) struct buffer key = {0};
    buffer_append(&key, &newest.depth, sizeof newest.depth);
    buffer_append(&key, profile_stack(raw, &newest), newest.depth * sizeof(uint32_t));
    for (uint32_t i = 0; i < newest.label_count; i++) {
        const struct label *label = profile_label_at(raw, &newest, i);
        int64_t words[] = {label->key, label->text, label->unit, label->number};
        buffer_append(&key, words, sizeof words);
    }
    uint32_t index = interner_add(&builder->sample_keys, key.data, key.size);
    if (index + 1 < raw->samples.count) {
        raw->samples.count--;
        raw->values.count -= raw->sample_types.count;
        raw->stacks.count = newest.first_location;
        raw->labels.count = newest.first_label;
    }
    return profile_values(raw, &raw->samples.items[index]);
}

static struct error *add_samples(struct trueprof_profile *builder,
                                 const struct trueprof_stack *stack, const uint64_t *size,
                                 uint64_t taken, uint64_t live)
{
    if (builder->kind != (size ? BUILDER_HEAP : BUILDER_CPU))
        return error_create("this is not a %s profile", size ? "heap" : "CPU");
    if (live > taken)
        return error_create("more blocks are live than were allocated");
    if (size && (*size > INT64_MAX || (!*size && builder->raw->period > 1)))
        return error_create("a block of %" PRIu64 " bytes cannot have been sampled", *size);
    if (!taken)
        return NULL;
    TRY(add_stack(builder, stack, size));
    int64_t *values = intern_newest_sample(builder);
    if (__builtin_add_overflow(values[RAW_TAKEN], taken, &values[RAW_TAKEN]))
        return error_create("a stack has more samples than 63 bits can count");
    values[RAW_LIVE] += (int64_t)live;
    return NULL;
}

bool trueprof_profile_add_cpu_samples(struct trueprof_profile *profile,
                                      const struct trueprof_stack *stack, uint64_t count)
{
    RETURN_GUARDED(profile, add_samples(profile, stack, NULL, count, 0));
}

bool trueprof_profile_add_heap_samples(struct trueprof_profile *profile,
                                       const struct trueprof_stack *stack, uint64_t size_bytes,
                                       uint64_t allocated, uint64_t live)
{
    RETURN_GUARDED(profile, add_samples(profile, stack, &size_bytes, allocated, live));
}

bool trueprof_profile_set_time(struct trueprof_profile *profile, int64_t start_ns,
                               int64_t duration_ns)
{
    RETURN_GUARDED(
        profile, (profile->raw->time_ns = start_ns, profile->raw->duration_ns = duration_ns, NULL));
}

bool trueprof_profile_set_frame_filters(struct trueprof_profile *profile, const char *drop_frames,
                                        const char *keep_frames)
{
    RETURN_GUARDED(profile, (profile->raw->drop_frames = intern(profile, drop_frames),
                             profile->raw->keep_frames = intern(profile, keep_frames), NULL));
}

bool trueprof_profile_add_comment(struct trueprof_profile *profile, const char *text)
{
    RETURN_GUARDED(profile, (profile_add_comment(profile->raw, text ? text : ""), NULL));
}

bool trueprof_profile_note_overrun(struct trueprof_profile *profile)
{
    struct health health = {.pid = (uint64_t)getpid(), .client_error = 1, .buffer_overran = 1};
    RETURN_GUARDED(profile, (health_add_to_profile(&health, profile->raw), NULL));
}

static struct error *write_file(const struct trueprof_profile *builder, const char *path)
{
    AUTO_PROFILE struct profile *profile = builder_finish(builder);
    AUTO(buffer_destroy) struct buffer plain = {0}, packed = {0};
    pprof_write(profile, &plain);
    gzip_deflate(plain.data, plain.size, &packed);
    return path ? file_replace(path, packed.data, packed.size) : error_create("the path is null");
}

static bool write_guarded(struct trueprof_profile *builder, const char *path)
{
    RETURN_GUARDED(builder, (error_destroy(builder->write_failure), builder->write_failure = NULL,
                             builder->write_failure = write_file(builder, path), NULL));
}

bool trueprof_profile_write(struct trueprof_profile *profile, const char *path)
{
    return write_guarded(profile, path) && !profile->write_failure;
}

const char *trueprof_profile_error(const struct trueprof_profile *profile)
{
    if (!profile || profile->is_out_of_memory)
        return "out of memory";
    const struct error *err = profile->failure ? profile->failure : profile->write_failure;
    return err ? err->message : NULL;
}
