#include "profile/label_filter.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/labels.h"
#include "profile/units.h"

struct selector {
    bool has_key, keeps, any_matched;
    string_id key;
    bool is_range;
    double low, high;
    struct short_text unit;
    struct map unit_by_key;
    VECTOR(struct pattern *) patterns;
};

static void selector_destroy(struct selector *selector)
{
    VECTOR_EACH (pattern, &selector->patterns)
        pattern_destroy(*pattern);
    VECTOR_FREE(&selector->patterns);
    map_destroy(&selector->unit_by_key);
}

// A number and its unit. The first bound sets the unit that everything is compared in.
static bool scan_bound(const char **text, struct selector *selector, bool is_first, double *bound)
{
    char *end;
    int64_t number = strtoll(*text, &end, 10);
    if (end == *text || isspace((unsigned char)**text))
        return false;
    struct short_text unit = {""};
    for (size_t size = 0; isalpha((unsigned char)*end) && size + 1 < sizeof unit.text; size++)
        unit.text[size] = *end++;
    *text = end;
    struct quantity quantity =
        unit_convert(number, unit.text, is_first ? unit.text : selector->unit.text);
    *bound = quantity.value;
    if (is_first)
        snprintf(selector->unit.text, sizeof selector->unit.text, "%s", quantity.symbol);
    return text_equal(quantity.symbol, selector->unit.text);
}

static bool parse_range(const char *text, struct selector *selector)
{
    selector->low = -INFINITY;
    selector->high = INFINITY;
    if (*text == ':')
        return text++, scan_bound(&text, selector, true, &selector->high) && !*text;
    if (!scan_bound(&text, selector, true, &selector->low))
        return false;
    if (!*text) {
        selector->high = selector->low;
        return true;
    }
    return *text++ == ':' &&
           (!*text || (scan_bound(&text, selector, false, &selector->high) && !*text));
}

static bool label_matches(const struct profile *profile, const struct selector *selector,
                          const struct label *label, struct pattern *pattern)
{
    if ((selector->has_key && label->key != selector->key) ||
        selector->is_range == (label->text != 0))
        return false;
    if (selector->is_range) {
        struct quantity quantity = unit_convert(
            label->number, profile_text(profile, map_get(&selector->unit_by_key, label->key)),
            selector->unit.text);
        return text_equal(quantity.symbol, selector->unit.text) &&
               quantity.value >= selector->low && quantity.value <= selector->high;
    }
    if (selector->has_key)
        return pattern_matches(pattern, profile_text(profile, label->text));
    AUTO_FREE char *pair = string_format("%s:%s", profile_text(profile, label->key),
                                         profile_text(profile, label->text));
    return pattern_matches(pattern, pair);
}

// With a key, any pattern may match; without one, each must.
static bool is_selected(struct profile *profile, struct sample *sample, void *context)
{
    struct selector *selector = context;
    size_t matched = 0;
    VECTOR_EACH (pattern, &selector->patterns) {
        bool found = false;
        for (uint32_t i = 0; i < sample->label_count && !found; i++)
            found =
                label_matches(profile, selector, profile_label_at(profile, sample, i), *pattern);
        matched += found;
    }
    bool matches = selector->has_key ? matched > 0 : matched == selector->patterns.count;
    selector->any_matched |= matches;
    return matches == selector->keeps;
}

struct error *label_filter_select(struct profile *profile, const char *spec, bool keeps,
                                  bool *any_matched)
{
    AUTO(selector_destroy) struct selector selector = {.keeps = keeps};
    AUTO_FREE char *copy = memory_copy_string(spec);
    char *rest = copy, *key = strchr(copy, '=') ? strsep(&rest, "=") : "";
    selector.has_key = *key;
    selector.key = profile_find_string(profile, key);
    selector.is_range = parse_range(rest, &selector);
    labels_find_units(profile, &selector.unit_by_key);
    if (selector.is_range)
        VECTOR_PUSH(&selector.patterns, NULL);
    for (const char *text; !selector.is_range && (text = strsep(&rest, ","));) {
        struct pattern *pattern;
        TRY(pattern_compile(text, false, &pattern));
        VECTOR_PUSH(&selector.patterns, pattern);
    }
    profile_keep_samples(profile, is_selected, &selector);
    *any_matched = selector.any_matched;
    VECTOR_EACH (pattern, &selector.patterns)
        TRY(pattern_check(*pattern));
    return NULL;
}

bool label_filter_hide(struct profile *profile, struct pattern *pattern, bool keeps)
{
    AUTO(map_destroy) struct map verdict_by_key = {0};
    bool any = false;
    VECTOR_EACH (sample, &profile->samples) {
        size_t first = profile->labels.count;
        for (uint32_t i = 0; i < sample->label_count; i++) {
            struct label label = *profile_label_at(profile, sample, i);
            if (map_get(&verdict_by_key, label.key) == MAP_NONE)
                map_put(&verdict_by_key, label.key,
                        pattern_matches(pattern, profile_text(profile, label.key)));
            any |= map_get(&verdict_by_key, label.key);
            if (map_get(&verdict_by_key, label.key) == keeps)
                VECTOR_PUSH(&profile->labels, label);
        }
        sample->first_label = (uint32_t)first;
        sample->label_count = (uint32_t)(profile->labels.count - first);
    }
    return any;
}

static void join_values(const struct profile *profile, const struct sample *sample, string_id key,
                        const char *unit, struct buffer *name)
{
    name->size = 0;
    for (int numeric = 0; numeric <= 1; numeric++) {
        for (uint32_t i = 0; i < sample->label_count; i++) {
            const struct label *label = profile_label_at(profile, sample, i);
            if (label->key != key || (label->text == 0) != numeric)
                continue;
            buffer_printf(name, "%s%s", name->size ? "," : "",
                          label->text
                              ? profile_text(profile, label->text)
                              : unit_format(label->number, profile_text(profile, label->unit),
                                            label->unit ? unit : "")
                                    .text);
        }
    }
}

static bool add_frame(struct profile *profile, const char *key, bool at_root, const char *unit)
{
    AUTO(map_destroy) struct map location_by_name = {0};
    AUTO(buffer_destroy) struct buffer name = {0};
    string_id key_id = profile_find_string(profile, key);
    bool any = false;
    VECTOR_EACH (sample, &profile->samples) {
        join_values(profile, sample, key_id, unit, &name);
        any |= name.size != 0;
        string_id name_id = profile_intern(profile, buffer_text(&name));
        if (map_get(&location_by_name, name_id) == MAP_NONE)
            map_put(&location_by_name, name_id,
                    profile_add_named_location(profile, buffer_text(&name), key));
        uint32_t *stack = VECTOR_EXTEND(&profile->stacks, (size_t)sample->depth + 1);
        memcpy(stack + !at_root, profile_stack(profile, sample), sample->depth * sizeof *stack);
        stack[at_root ? sample->depth : 0] = map_get(&location_by_name, name_id);
        sample->first_location = (uint32_t)(stack - profile->stacks.items);
        sample->depth++;
    }
    return any;
}

bool label_filter_add_frames(struct profile *profile, const char *keys, bool at_root,
                             const char *unit)
{
    // The first key ends up nearest the root, so at the root it is added last.
    AUTO_FREE char *copy = memory_copy_string(keys);
    char *rest = copy, *key = strsep(&rest, ",");
    bool any = rest && at_root && label_filter_add_frames(profile, rest, at_root, unit);
    any |= *key && add_frame(profile, key, at_root, unit);
    return (rest && !at_root && label_filter_add_frames(profile, rest, at_root, unit)) || any;
}
