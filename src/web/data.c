// A view as arrays that the page's script can sum without parsing them.
#include "base/memory.h"
#include "base/text.h"
#include "report/filters.h"
#include "report/findings.h"
#include "report/short_names.h"
#include "web/page.h"
#include "web/parts.h"

// Lists an array in `owner`, and returns its zeroed items, which hold until the next is added.
static void *add_array(struct buffer *arrays, json_t *owner, const char *name, size_t width,
                       size_t count)
{
    size_t offset = arrays->size;
    json_object_set_new(
        json_object_get(owner, "arrays"), name,
        json_pack("[III]", (json_int_t)width, (json_int_t)offset, (json_int_t)count));
    buffer_repeat(arrays, 0, (width * count + 8) / 8 * 8);
    return arrays->data + offset;
}

static void copy_array(struct buffer *arrays, json_t *owner, const char *name,
                       const uint32_t *items, size_t count)
{
    void *place = add_array(arrays, owner, name, sizeof *items, count);
    if (count)
        memcpy(place, items, count * sizeof *items);
}

static void add_stacks(const struct profile *profile, const struct node_table *table,
                       struct buffer *arrays, json_t *root)
{
    size_t count = profile->samples.count;
    AUTO_FREE uint32_t *starts = NEW_ARRAY(uint32_t, count), *depths = NEW_ARRAY(uint32_t, count);
    // Where each entry of the profile's pool starts, once inlined frames have their own.
    AUTO_FREE uint32_t *moved = NEW_ARRAY(uint32_t, profile->stacks.count + 1);
    const uint32_t *first = table->first, *pool = profile->stacks.items;
    for (size_t i = 0; i < profile->stacks.count; i++)
        moved[i + 1] = moved[i] + first[pool[i] + 1] - first[pool[i]];
    for (size_t i = 0; i < count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        starts[i] = moved[sample->first_location];
        depths[i] = moved[sample->first_location + sample->depth] - starts[i];
    }
    copy_array(arrays, root, "start", starts, count);
    copy_array(arrays, root, "depth", depths, count);
    bool is_narrow = first[profile->locations.count] <= UINT16_MAX;
    void *frames =
        add_array(arrays, root, "stacks", is_narrow ? 2 : 4, moved[profile->stacks.count]);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        for (uint32_t at = moved[i], frame = first[pool[i]]; at < moved[i + 1]; at++, frame++) {
            if (is_narrow)
                ((uint16_t *)frames)[at] = (uint16_t)frame;
            else
                ((uint32_t *)frames)[at] = frame;
        }
    }
}

static void add_frames(const struct view *view, const struct node_table *table,
                       struct buffer *arrays, json_t *root)
{
    size_t locations = view->profile->locations.count, count = table->first[locations];
    json_t *names = json_array();
    for (uint32_t i = 0; i < interner_count(&table->keys); i++) {
        AUTO_FREE char *name = node_label(view, node_table_key(table, i));
        json_array_append_new(names, json_of_text(name));
    }
    json_object_set_new(root, "names", names);
    copy_array(arrays, root, "frameFunction", table->ids, count);
    uint32_t *is_inlined = add_array(arrays, root, "frameIsInlined", 4, count);
    for (size_t i = 0; i < locations; i++)
        for (uint32_t frame = table->first[i]; frame + 1 < table->first[i + 1]; frame++)
            is_inlined[frame] = 1;
    AUTO_FREE uint32_t *files = NEW_ARRAY(uint32_t, count), *lines = NEW_ARRAY(uint32_t, count);
    json_object_set_new(root, "files", page_sources(view, table, files, lines));
    copy_array(arrays, root, "frameFile", files, count);
    copy_array(arrays, root, "frameLine", lines, count);
    json_object_set_new(
        root, "routines",
        page_routines(view, table, add_array(arrays, root, "frameInstruction", 4, count)));
}

// It renames the profile's functions.
static void add_short_names(const struct view *view, const struct node_table *table, json_t *root)
{
    if (!view->options.full_names)
        short_names_apply(view->profile);
    AUTO(node_table_destroy) struct node_table renamed;
    node_table_build(&renamed, view, false);
    json_t *names = json_array();
    // Nodes are numbered in the order of their first frames.
    for (uint32_t frame = 0; frame < table->first[view->profile->locations.count]; frame++) {
        if (table->ids[frame] < json_array_size(names))
            continue;
        AUTO_FREE char *name = node_label(view, node_table_key(&renamed, renamed.ids[frame]));
        json_array_append_new(names, json_of_text(name));
    }
    json_object_set_new(root, "shortNames", names);
}

static void add_labels(const struct view *view, struct buffer *arrays, json_t *root)
{
    const struct profile *profile = view->profile;
    AUTO(interner_destroy) struct interner distinct = {0};
    VECTOR(uint32_t) ids = {0};
    json_t *labels = json_array();
    uint32_t *starts = add_array(arrays, root, "labelStart", 4, profile->samples.count + 1);
    VECTOR_EACH (sample, &profile->samples) {
        for (uint32_t i = 0; i < sample->label_count; i++) {
            const struct label *label = profile_label_at(profile, sample, i);
            uint64_t key[] = {map_key_of_pair(label->key, label->text), (uint64_t)label->number};
            uint32_t id = interner_add(&distinct, key, sizeof key);
            VECTOR_PUSH(&ids, id);
            if (id < json_array_size(labels))
                continue;
            struct short_text number =
                label->text ? (struct short_text){0} : view_format_label(view, label, "auto");
            json_array_append_new(
                labels,
                json_pack("{so so sI}", "key", json_of_text(view_text(view, label->key)), "text",
                          json_of_text(label->text ? view_text(view, label->text) : number.text),
                          "number", (json_int_t)label->number));
        }
        *++starts = (uint32_t)ids.count;
    }
    copy_array(arrays, root, "labelIds", ids.items, ids.count);
    json_object_set_new(root, "labels", labels);
    VECTOR_FREE(&ids);
}

// Returns whether any is negative.
static bool add_values(const struct profile *profile, uint32_t column, struct buffer *arrays,
                       json_t *owner, const char *name)
{
    double *values = add_array(arrays, owner, name, 8, profile->samples.count);
    bool any_negative = false;
    VECTOR_EACH (sample, &profile->samples) {
        *values = (double)profile_values(profile, sample)[column];
        any_negative |= *values++ < 0;
    }
    return any_negative;
}

static json_t *describe_column(const struct page *page, const struct view *view, uint32_t column,
                               struct buffer *arrays)
{
    const struct profile *profile = view->profile;
    size_t count = profile->samples.count;
    uint32_t paired = view->options.subtraction.pairing.column_count;
    AUTO(noise_model_destroy) struct noise_model model = {0};
    struct error *err = view_model_noise(view, column, page->scales.items[column], &model);
    struct noise whole = page->wholes.items[column];
    json_t *owner =
        json_pack("{so so s{} s[ff] sf so}", "type",
                  json_of_text(view_text(view, profile->sample_types.items[column].type)), "unit",
                  json_of_text(view_text(view, profile->sample_types.items[column].unit)), "arrays",
                  "whole", whole.uncertain, whole.variance, "eventSize", model.event_size,
                  "whyNoNoise", json_of_text(err ? err->message : ""));
    bool is_signed = add_values(profile, column + 2 * paired, arrays, owner, "values");
    json_object_set_new(owner, "isSigned", json_boolean(is_signed || paired));
    if (paired)
        add_values(profile, column + paired, arrays, owner, "old");
    for (int part = 0; !err && part < 2; part++) {
        double *numbers = add_array(arrays, owner, part ? "variance" : "uncertain", 8, count);
        for (size_t i = 0; i < count; i++)
            numbers[i] = part ? model.samples[i].variance : model.samples[i].uncertain;
    }
    error_destroy(err);
    return owner;
}

static void add_words(struct view *view, json_t *root)
{
    AUTO(findings_destroy) struct findings findings;
    findings_collect(&findings, view->profile);
    json_t *list = json_array(), *header = json_array();
    VECTOR_EACH (finding, &findings.list)
        json_array_append_new(list,
                              json_pack("{so so sb}", "what", json_of_text(finding->what), "remedy",
                                        json_of_text(finding->remedy), "isLoss", finding->is_loss));
    AUTO(buffer_destroy) struct buffer text = {0};
    view->hides_health = true;
    view_print_header(view, &text);
    filters_print(&view->options, &text);
    for (char *rest = (char *)buffer_text(&text), *line; (line = strsep(&rest, "\n")) && rest;)
        json_array_append_new(header, json_of_text(line));
    json_object_set_new(root, "findings", list);
    json_object_set_new(root, "header", header);
}

void page_measure(struct page *page, const struct profile *profile,
                  const struct subtraction *subtraction)
{
    for (uint32_t i = 0; i < profile->sample_types.count; i++) {
        AUTO(noise_model_destroy) struct noise_model model = {0};
        error_destroy(noise_model_build(&model, profile, i, 0, profile->period));
        VECTOR_PUSH(&page->wholes, model.whole);
        VECTOR_PUSH(&page->scales,
                    subtraction->normalizes && i < subtraction->pairing.column_count
                        ? compare_normalizing_scale(profile, &subtraction->pairing, i)
                        : 1);
    }
}

void page_write_data(const struct page *page, struct view *view, const char *title,
                     struct buffer *out)
{
    enum {
        THRESHOLDS = 24
    };
    const struct profile *profile = view->profile;
    size_t count = view->options.subtraction.pairing.column_count ?: profile->sample_types.count;
    json_t *columns = json_array(), *timeline = json_array(), *thresholds = json_array(),
           *root = json_pack("{so sI s{} so so so}", "title", json_of_text(title), "firstColumn",
                             (json_int_t)(view->column % count), "arrays", "columns", columns,
                             "timeline", timeline, "thresholds", thresholds);
    AUTO(buffer_destroy) struct buffer arrays = {0};
    AUTO(node_table_destroy) struct node_table table;
    node_table_build(&table, view, false);
    add_stacks(profile, &table, &arrays, root);
    add_frames(view, &table, &arrays, root);
    add_short_names(view, &table, root);
    add_labels(view, &arrays, root);
    add_words(view, root);
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(columns, describe_column(page, view, i, &arrays));
    VECTOR_EACH (point, &page->timeline)
        json_array_append_new(timeline,
                              json_pack("[fI]", point->seconds, (json_int_t)point->bytes));
    for (int i = 0; i < THRESHOLDS; i++)
        json_array_append_new(thresholds, json_real(noise_threshold((size_t)1 << i)));

    buffer_repeat(out, 0, sizeof(uint64_t));
    json_append_and_release(out, root, JSON_COMPACT);
    buffer_repeat(out, ' ', 8 - out->size % 8);
    memcpy(out->data, &(uint64_t){out->size - sizeof(uint64_t)}, sizeof(uint64_t));
    buffer_append(out, arrays.data, arrays.size);
}

void page_destroy(struct page *page)
{
    VECTOR_FREE(&page->timeline);
    VECTOR_FREE(&page->wholes);
    VECTOR_FREE(&page->scales);
}
