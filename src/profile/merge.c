#include "profile/merge.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/columns.h"
#include "profile/units.h"

// One source's entities in the sum, each found on first use. An entry is an index plus one.
struct translation {
    struct merger *merger;
    const struct profile *source;
    uint32_t *strings, *mappings, *functions, *locations;
    VECTOR(uint64_t) words; // of the keys being built
};

// Appends an entity's key to `words`. If a part of it is not in the sum yet, it matches nothing.
typedef void key_builder(struct translation *translation, uint32_t index);

static void build_mapping_key(struct translation *translation, uint32_t index)
{
    enum {
        PAGE = 4096
    };
    const struct mapping *mapping = &translation->source->mappings.items[index];
    uint64_t *key = VECTOR_EXTEND(&translation->words, 3);
    key[0] = (mapping->limit - mapping->start + PAGE - 1) / PAGE;
    key[1] = mapping->file_offset;
    key[2] = translation->strings[mapping->build_id ? mapping->build_id : mapping->file];
}

static void build_function_key(struct translation *translation, uint32_t index)
{
    const struct function *function = &translation->source->functions.items[index];
    const uint32_t *strings = translation->strings;
    uint64_t *key = VECTOR_EXTEND(&translation->words, 3);
    key[0] = map_key_of_pair(strings[function->name], strings[function->system_name]);
    key[1] = strings[function->file];
    key[2] = (uint64_t)function->start_line;
}

static void build_location_key(struct translation *translation, uint32_t index)
{
    const struct profile *source = translation->source;
    const struct location *location = &source->locations.items[index];
    bool is_mapped = location->mapping != PROFILE_NONE;
    uint64_t *key = VECTOR_EXTEND(&translation->words, 2 + 3 * (size_t)location->line_count);
    *key++ = map_key_of_pair(is_mapped ? translation->mappings[location->mapping] : PROFILE_NONE,
                             location->is_folded);
    *key++ = location->address - (is_mapped ? source->mappings.items[location->mapping].start : 0);
    for (uint32_t i = 0; i < location->line_count; i++) {
        const struct line *line = profile_line_at(source, location, i);
        *key++ = translation->functions[line->function];
        *key++ = (uint64_t)line->number;
        *key++ = (uint64_t)line->column;
    }
}

// All its parts must have been translated.
static uint32_t add_key(struct translation *translation, struct interner *keys,
                        key_builder *build_key, uint32_t index)
{
    translation->words.count = 0;
    build_key(translation, index);
    return interner_add(keys, translation->words.items,
                        translation->words.count * sizeof(uint64_t));
}

// Finds, all at once, the entities that the sum already has.
static void find_known(struct translation *translation, const struct interner *keys,
                       key_builder *build_key, size_t count, uint32_t *found)
{
    enum {
        BATCH = 512
    };
    for (size_t first = 0; interner_count(keys) && first < count; first += BATCH) {
        struct interned batch[BATCH];
        size_t size = MIN(count - first, (size_t)BATCH);
        translation->words.count = 0;
        for (size_t i = 0; i < size; i++) {
            size_t start = translation->words.count;
            build_key(translation, (uint32_t)(first + i));
            batch[i].size = (translation->words.count - start) * sizeof(uint64_t);
        }
        const char *next = (const char *)translation->words.items;
        for (size_t i = 0; i < size; next += batch[i++].size)
            batch[i].data = next;
        interner_find_many(keys, batch, size, found + first);
    }
}

static string_id translate_string(struct translation *translation, string_id id)
{
    const struct interned *text = &translation->source->strings.entries.items[id];
    if (!translation->strings[id])
        translation->strings[id] =
            interner_add(&translation->merger->sum->strings, text->data, text->size) + 1;
    return translation->strings[id] - 1;
}

static uint32_t translate_mapping(struct translation *translation, uint32_t index)
{
    if (translation->mappings[index])
        return translation->mappings[index] - 1;
    struct merger *merger = translation->merger;
    struct mapping mapping = translation->source->mappings.items[index];
    mapping.file = translate_string(translation, mapping.file);
    mapping.build_id = translate_string(translation, mapping.build_id);
    mapping.id = 0;
    uint32_t merged = add_key(translation, &merger->mapping_keys, build_mapping_key, index);
    if (merged == merger->sum->mappings.count)
        VECTOR_PUSH(&merger->sum->mappings, mapping);
    translation->mappings[index] = merged + 1;
    return merged;
}

static uint32_t translate_function(struct translation *translation, uint32_t index)
{
    if (translation->functions[index])
        return translation->functions[index] - 1;
    struct merger *merger = translation->merger;
    struct function function = translation->source->functions.items[index];
    function.name = translate_string(translation, function.name);
    function.system_name = translate_string(translation, function.system_name);
    function.file = translate_string(translation, function.file);
    uint32_t merged = add_key(translation, &merger->function_keys, build_function_key, index);
    if (merged == merger->sum->functions.count)
        VECTOR_PUSH(&merger->sum->functions, function);
    translation->functions[index] = merged + 1;
    return merged;
}

__attribute__((noinline)) static uint32_t add_location(struct translation *translation,
                                                       uint32_t index)
{
    struct profile *sum = translation->merger->sum;
    const struct location *original = &translation->source->locations.items[index];
    struct location location = *original;
    location.id = 0;
    location.first_line = (uint32_t)sum->lines.count;
    if (location.mapping != PROFILE_NONE) {
        location.mapping = translate_mapping(translation, original->mapping);
        location.address += sum->mappings.items[location.mapping].start -
                            translation->source->mappings.items[original->mapping].start;
    }
    for (uint32_t i = 0; i < location.line_count; i++) {
        struct line line = *profile_line_at(translation->source, original, i);
        line.function = translate_function(translation, line.function);
        VECTOR_PUSH(&sum->lines, line);
    }
    uint32_t merged =
        add_key(translation, &translation->merger->location_keys, build_location_key, index);
    if (merged == sum->locations.count)
        VECTOR_PUSH(&sum->locations, location);
    else
        sum->lines.count = location.first_line;
    translation->locations[index] = merged + 1;
    return merged;
}

// Appends the sample's labels to the sum's pool, by key; one key's values stay in order.
static uint64_t push_labels(struct translation *translation, const struct sample *sample)
{
    struct profile *sum = translation->merger->sum;
    struct label *labels = VECTOR_EXTEND(&sum->labels, sample->label_count);
    uint64_t hash = 0;
    for (uint32_t i = 0; i < sample->label_count; i++) {
        struct label label = *profile_label_at(translation->source, sample, i);
        label.key = translate_string(translation, label.key);
        label.text = translate_string(translation, label.text);
        label.unit = translate_string(translation, label.unit);
        uint32_t at = i;
        for (; at && labels[at - 1].key > label.key; at--)
            labels[at] = labels[at - 1];
        labels[at] = label;
        hash += hash_pair(map_key_of_pair(label.key, label.text), (uint64_t)label.number);
    }
    return hash;
}

static bool is_same_sample(const struct profile *sum, const struct sample *a,
                           const struct sample *b)
{
    if (a->depth != b->depth || a->label_count != b->label_count ||
        memcmp(profile_stack(sum, a), profile_stack(sum, b), a->depth * sizeof(uint32_t)) != 0)
        return false;
    for (uint32_t i = 0; i < a->label_count; i++) {
        const struct label *x = profile_label_at(sum, a, i), *y = profile_label_at(sum, b, i);
        if (x->key != y->key || x->text != y->text || x->number != y->number || x->unit != y->unit)
            return false;
    }
    return true;
}

static void add_sample(struct translation *translation, const struct sample *sample)
{
    struct merger *merger = translation->merger;
    struct profile *sum = merger->sum;
    struct sample added = {(uint32_t)sum->stacks.count, sample->depth, (uint32_t)sum->labels.count,
                           sample->label_count};
    uint32_t *stack = VECTOR_EXTEND(&sum->stacks, sample->depth);
    const uint32_t *original = profile_stack(translation->source, sample);
    for (uint32_t i = 0; i < sample->depth; i++)
        stack[i] = translation->locations[original[i]] ? translation->locations[original[i]] - 1
                                                       : add_location(translation, original[i]);

    // Samples whose hashes collide take the next free ones.
    uint64_t hash =
        hash_bytes(stack, sample->depth * sizeof *stack) + push_labels(translation, sample);
    uint32_t index;
    while ((index = map_get(&merger->sample_by_hash, hash)) != MAP_NONE &&
           !is_same_sample(sum, &sum->samples.items[index], &added))
        hash++;
    if (index == MAP_NONE) {
        index = (uint32_t)sum->samples.count;
        *profile_add_sample(sum, added.first_location) = added;
        map_put(&merger->sample_by_hash, hash, index);
    } else {
        sum->stacks.count = added.first_location;
        sum->labels.count = added.first_label;
    }
    int64_t *values = profile_values(sum, &sum->samples.items[index]);
    for (size_t i = 0; i < sum->sample_types.count; i++)
        values[i] = value_add(values[i], profile_values(translation->source, sample)[i]);
}

static void add_header(struct translation *translation, bool is_first)
{
    struct profile *sum = translation->merger->sum;
    const struct profile *source = translation->source;
    if (is_first) {
        VECTOR_EACH (type, &source->sample_types)
            profile_add_sample_type(sum, profile_text(source, type->type),
                                    profile_text(source, type->unit));
        sum->period_type.type = translate_string(translation, source->period_type.type);
        sum->period_type.unit = translate_string(translation, source->period_type.unit);
        sum->drop_frames = translate_string(translation, source->drop_frames);
        sum->keep_frames = translate_string(translation, source->keep_frames);
    }
    translation->merger->has_mixed_periods |= !is_first && sum->period != source->period;
    sum->period = is_first ? source->period : MAX(sum->period, source->period);
    if (!sum->time_ns || (source->time_ns && source->time_ns < sum->time_ns))
        sum->time_ns = source->time_ns;
    sum->duration_ns = value_add(sum->duration_ns, source->duration_ns);
    if (!sum->default_sample_type)
        sum->default_sample_type = translate_string(translation, source->default_sample_type);
    if (!sum->doc_url)
        sum->doc_url = translate_string(translation, source->doc_url);

    AUTO(map_destroy) struct map seen = {0};
    VECTOR_EACH (comment, &sum->comments)
        map_put(&seen, *comment, 0);
    VECTOR_EACH (comment, &source->comments)
        if (map_put(&seen, translate_string(translation, *comment), 0) == MAP_NONE)
            VECTOR_PUSH(&sum->comments, translate_string(translation, *comment));
}

static bool is_zero(const struct profile *profile, const struct sample *sample)
{
    for (size_t i = 0; i < profile->sample_types.count; i++)
        if (profile_values(profile, sample)[i])
            return false;
    return true;
}

static void add_aligned(struct merger *merger, const struct profile *source)
{
    bool is_first = !merger->sum;
    if (is_first)
        merger->sum = profile_create();
    AUTO_FREE uint32_t *strings = NEW_ARRAY(uint32_t, interner_count(&source->strings));
    AUTO_FREE uint32_t *mappings = NEW_ARRAY(uint32_t, source->mappings.count);
    AUTO_FREE uint32_t *functions = NEW_ARRAY(uint32_t, source->functions.count);
    AUTO_FREE uint32_t *locations = NEW_ARRAY(uint32_t, source->locations.count);
    struct translation translation = {merger, source, strings, mappings, functions, locations, {0}};
    interner_find_many(&merger->sum->strings, source->strings.entries.items,
                       interner_count(&source->strings), strings);
    find_known(&translation, &merger->mapping_keys, build_mapping_key, source->mappings.count,
               mappings);
    find_known(&translation, &merger->function_keys, build_function_key, source->functions.count,
               functions);
    find_known(&translation, &merger->location_keys, build_location_key, source->locations.count,
               locations);
    add_header(&translation, is_first);
    if (!merger->sum->mappings.count && source->mappings.count)
        translate_mapping(&translation, 0);
    VECTOR_EACH (sample, &source->samples)
        if (!is_zero(source, sample))
            add_sample(&translation, sample);
    VECTOR_FREE(&translation.words);
}

// How many of the finer unit each of the two is, or false if they measure different things.
static bool find_ratios(const char *first, const char *second, double ratios[2])
{
    const struct unit *a = unit_find(first), *b = unit_find(second);
    ratios[0] = ratios[1] = 1;
    if (!a || !b || a->family != b->family)
        return text_equal(first, second);
    ratios[a->factor > b->factor ? 0 : 1] = MAX(a->factor, b->factor) / MIN(a->factor, b->factor);
    return true;
}

static struct error *align_periods(struct profile *first, struct profile *second)
{
    const char *type = profile_text(first, first->period_type.type),
               *other_type = profile_text(second, second->period_type.type);
    const char *unit = profile_text(first, first->period_type.unit),
               *other_unit = profile_text(second, second->period_type.unit);
    double ratios[2];
    if (*type && *other_type &&
        (!text_equal(type, other_type) || !find_ratios(unit, other_unit, ratios)))
        return error_create("one was sampled by %s in %s, and the other by %s in %s", type, unit,
                            other_type, other_unit);
    if (*type && *other_type && ratios[0] != ratios[1]) {
        struct profile *coarser = ratios[0] > ratios[1] ? first : second;
        coarser->period = value_from_double((double)coarser->period * MAX(ratios[0], ratios[1]));
        coarser->period_type.unit = profile_intern(coarser, coarser == first ? other_unit : unit);
    }
    return NULL;
}

struct error *merge_align_types(struct profile *first, struct profile *second)
{
    AUTO_FREE uint32_t *ours = NEW_ARRAY(uint32_t, first->sample_types.count);
    AUTO_FREE uint32_t *theirs = NEW_ARRAY(uint32_t, first->sample_types.count);
    size_t count = 0;
    for (uint32_t i = 0; i < first->sample_types.count; i++) {
        const char *name = profile_text(first, first->sample_types.items[i].type);
        bool is_in_step =
            i < second->sample_types.count &&
            text_equal(name, profile_text(second, second->sample_types.items[i].type));
        ours[count] = i;
        theirs[count] = is_in_step ? i : profile_find_sample_type(second, name);
        count += theirs[count] != PROFILE_NONE;
    }
    if (!count)
        return error_create("the profiles have no sample type in common");
    columns_select(first, ours, count);
    columns_select(second, theirs, count);

    for (uint32_t i = 0; i < count; i++) {
        struct value_type *a = &first->sample_types.items[i], *b = &second->sample_types.items[i];
        double ratios[2];
        if (!find_ratios(profile_text(first, a->unit), profile_text(second, b->unit), ratios))
            return error_create("%s is in %s in one profile and in %s in the other",
                                profile_text(first, a->type), profile_text(first, a->unit),
                                profile_text(second, b->unit));
        columns_scale(first, i, ratios[0]);
        columns_scale(second, i, ratios[1]);
        if (ratios[0] > ratios[1])
            a->unit = profile_intern(first, profile_text(second, b->unit));
        else
            b->unit = profile_intern(second, profile_text(first, a->unit));
    }
    return align_periods(first, second);
}

struct error *merger_add(struct merger *merger, struct profile *source)
{
    if (merger->sum)
        TRY(merge_align_types(merger->sum, source));
    add_aligned(merger, source);
    return NULL;
}

struct profile *merger_finish(struct merger *merger)
{
    struct profile *sum = merger->sum;
    merger->sum = NULL;
    merger_destroy(merger);
    // Samples that cancelled out must take their locations with them.
    VECTOR_EACH (sample, &sum->samples) {
        if (is_zero(sum, sample)) {
            struct merger again = {0};
            add_aligned(&again, sum);
            profile_destroy(sum);
            return merger_finish(&again);
        }
    }
    return sum;
}

void merger_destroy(struct merger *merger)
{
    profile_cleanup(&merger->sum);
    merger->sum = NULL;
    interner_destroy(&merger->mapping_keys);
    interner_destroy(&merger->function_keys);
    interner_destroy(&merger->location_keys);
    map_destroy(&merger->sample_by_hash);
}
