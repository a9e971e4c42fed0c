#include "base/clock.h"
#include "base/gzip.h"
#include "base/text.h"
#include "base/wire_write.h"
#include "formats/pprof.h"
#include "formats/pyroscope.h"
#include "profile/columns.h"
#include "profile/line_up.h"
#include "profile/merge.h"

enum {
    MOST_SAMPLES = 16000,
    MOST_BYTES = 1 << 20, // half of the rate limit's burst, above which a profile never passes
    DEEPEST_STACK = 1000,
    LONGEST_NAME = 1024,
    LONGEST_VALUE = 2048,
    MOST_LABELS = 20, // of 30; we and the server add some
};

// Those that stay the same from one dump to the next. Each becomes a label of the series.
static const char *const kept_labels[] = {"process", "thread", "heap", NULL};

static void put_label(struct buffer *out, const char *name, const char *value)
{
    size_t pair = wire_begin(out, 1);
    wire_put_bytes(out, 1, name, strlen(name));
    wire_put_bytes(out, 2, value, strlen(value));
    wire_end(out, pair);
}

struct error *pyroscope_add_label(struct pyroscope_series *series, const char *pair)
{
    size_t size = strspn(pair, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.");
    if (!size || size > LONGEST_NAME || pair[size] != '=' || !pair[size + 1] ||
        strchr("0123456789.", *pair) || text_starts_with(pair, "__"))
        return error_create("--label takes KEY=VALUE, the key of letters, digits, _ and dots, and "
                            "not '%s'",
                            pair);
    AUTO_FREE char *name = string_format("%.*s", (int)size, pair);
    AUTO(buffer_destroy) struct buffer value = {0};
    text_append_utf8(&value, pair + size + 1);
    uint32_t count = interner_count(&series->names);
    if (interner_add_string(&series->names, name) < count || text_is_any(name, kept_labels))
        return error_create("the label %s is there already", name);
    if (count >= MOST_LABELS || value.size > LONGEST_VALUE)
        return error_create("Pyroscope takes up to %d labels of %d bytes", MOST_LABELS,
                            LONGEST_VALUE);
    put_label(&series->labels, name, buffer_text(&value));
    return NULL;
}

// One string that is not UTF-8 has the whole profile refused.
static void mend(struct profile *profile, string_id *id)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    text_append_utf8(&text, profile_text(profile, *id));
    *id = profile_intern(profile, buffer_text(&text));
}

// The server would cut off the leaf's end, and with it the function that spent the time.
static void cut_root(struct profile *profile, struct sample *sample, uint32_t marker)
{
    uint32_t kept = 0;
    for (size_t frames = 0; kept < sample->depth; kept++) {
        frames += profile->locations.items[profile_stack(profile, sample)[kept]].line_count;
        if (frames >= DEEPEST_STACK)
            break;
    }
    if (kept == sample->depth)
        return;
    uint32_t first = (uint32_t)profile->stacks.count;
    for (uint32_t i = 0; i < kept; i++)
        VECTOR_PUSH(&profile->stacks, profile_stack(profile, sample)[i]);
    VECTOR_PUSH(&profile->stacks, marker);
    sample->first_location = first;
    sample->depth = kept + 1;
}

// Leaves what the server stores: names, lines and text labels.
static void simplify(struct profile *profile)
{
    profile->comments.count = profile->mappings.count = 0;
    profile->default_sample_type = 0;
    uint32_t marker = profile_add_named_location(profile, "[truncated]", "");
    VECTOR_EACH (location, &profile->locations) {
        location->mapping = PROFILE_NONE;
        location->address = 0;
    }
    VECTOR_EACH (function, &profile->functions) {
        mend(profile, &function->name);
        mend(profile, &function->system_name);
        mend(profile, &function->file);
    }
    VECTOR_EACH (sample, &profile->samples) {
        uint32_t first = (uint32_t)profile->labels.count;
        for (uint32_t i = 0; i < sample->label_count; i++) {
            struct label label = *profile_label_at(profile, sample, i);
            mend(profile, &label.text);
            if (label.text && text_is_any(profile_text(profile, label.key), kept_labels))
                VECTOR_PUSH(&profile->labels, label);
        }
        sample->first_label = first;
        sample->label_count = (uint32_t)profile->labels.count - first;
        cut_root(profile, sample, marker);
    }
}

// Rounding can take an estimate down by one, and the server drops a sample that has a negative.
static bool keep_positive(struct profile *profile, struct sample *sample, void *unused)
{
    (void)unused;
    bool any = false;
    for (int64_t *value = profile_values(profile, sample),
                 *end = value + profile->sample_types.count;
         value < end; value++) {
        *value = MAX(*value, 0);
        any |= *value > 0;
    }
    return any;
}

struct range {
    size_t next, from, to;
};

static bool keep_range(struct profile *profile, struct sample *sample, void *context)
{
    (void)profile, (void)sample;
    struct range *range = context;
    range->next++;
    return range->next > range->from && range->next <= range->to;
}

static void put_request(const struct pyroscope_series *series, const char *metric,
                        const struct buffer *plain, struct buffer *out)
{
    size_t request = wire_begin(out, 1), one_series = wire_begin(out, 1);
    put_label(out, "__name__", metric);
    put_label(out, "__delta__", "false"); // the values are of this window already
    buffer_append(out, series->labels.data, series->labels.size);
    size_t sample = wire_begin(out, 2), file = wire_begin(out, 1);
    gzip_deflate(plain->data, plain->size, out);
    const size_t open[] = {file, sample, one_series, request};
    for (size_t i = 0; i < COUNT_OF(open); i++)
        wire_end(out, open[i]);
}

// Each part has a millisecond of its own, lest a store take two of them for copies of one.
static struct error *write_parts(const struct pyroscope_series *series, const char *metric,
                                 struct profile *window, struct buffer *out)
{
    size_t count = MOST_SAMPLES, from = 0;
    do {
        AUTO_PROFILE struct profile *chosen = profile_copy(window);
        profile_keep_samples(chosen, keep_range, &(struct range){0, from, from + count});
        AUTO(merger_destroy) struct merger merger = {0};
        TRY(merger_add(&merger, chosen));
        AUTO_PROFILE struct profile *part = merger_finish(&merger);
        AUTO(buffer_destroy) struct buffer plain = {0};
        pprof_write(part, &plain);
        if (plain.size > MOST_BYTES && part->samples.count > 1) {
            count = part->samples.count / 2;
            continue;
        }
        put_request(series, metric, &plain, out);
        window->time_ns += NS_PER_MS;
        from += count;
    } while (from < window->samples.count);
    return NULL;
}

struct error *pyroscope_write_window(struct pyroscope_series *series, struct profile *profile,
                                     struct buffer *out, int64_t *time_ns)
{
    static const uint32_t of_heaps[] = {0, 1, 2, 3};
    bool is_heap = profile_find_sample_type(profile, "alloc_space") == 1 &&
                   profile_find_sample_type(profile, "inuse_space") == 3;
    if (is_heap)
        columns_select(profile, of_heaps, COUNT_OF(of_heaps));
    simplify(profile);
    AUTO_PROFILE struct profile *earlier = series->earlier;
    series->earlier = is_heap ? profile_copy(profile) : NULL;
    int64_t end_ns = profile->time_ns + profile->duration_ns;
    *time_ns = earlier ? earlier->time_ns + earlier->duration_ns : profile->time_ns;
    AUTO(merger_destroy) struct merger merger = {0};
    if (earlier) {
        line_up_functions(earlier, profile, true);
        for (uint32_t column = 0; column < COUNT_OF(of_heaps); column++)
            columns_scale(earlier, column, column < 2 ? -1 : 0);
        TRY(merger_add(&merger, earlier));
    }
    TRY(merger_add(&merger, profile));
    AUTO_PROFILE struct profile *window = merger_finish(&merger);
    profile_keep_samples(window, keep_positive, NULL);
    window->time_ns = *time_ns;
    window->duration_ns = end_ns - *time_ns;
    return write_parts(series, is_heap ? "memory" : "process_cpu", window, out);
}

void pyroscope_series_destroy(struct pyroscope_series *series)
{
    interner_destroy(&series->names);
    buffer_destroy(&series->labels);
    profile_destroy(series->earlier);
}
