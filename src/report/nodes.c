#include "report/nodes.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/path.h"
#include "report/source_files.h"

struct builder {
    const struct view *view;
    bool by_module;
    string_id *shown_file; // by function; PROFILE_NONE until needed
};

static string_id shown_file_of(struct builder *builder, uint32_t function)
{
    struct profile *profile = builder->view->profile;
    if (builder->shown_file[function] == PROFILE_NONE) {
        AUTO_FREE char *path =
            source_files_shown_path(&builder->view->options,
                                    profile_text(profile, profile->functions.items[function].file));
        builder->shown_file[function] = profile_intern(profile, path);
    }
    return builder->shown_file[function];
}

static struct node_key key_of(struct builder *builder, const struct location *location,
                              const struct line *line)
{
    const struct profile *profile = builder->view->profile;
    const struct report_options *options = &builder->view->options;
    struct node_key key = {.address = options->granularity == BY_ADDRESSES ? location->address : 0};
    if (line && options->granularity != BY_FILES)
        key.name = profile_function_of(profile, line)->name;
    if (line && options->granularity != BY_FUNCTIONS)
        key.file = shown_file_of(builder, line->function);
    if (line && options->granularity >= BY_LINES) {
        key.line = line->number;
        bool is_untouched = options->granularity == BY_ADDRESSES && !options->no_inlines;
        key.column = options->show_columns || is_untouched ? line->column : 0;
    }
    // pprof splits a file by its functions' start lines, and prints rows that look the same.
    bool keeps_split = options->granularity != BY_FILES || options->merge_names || !key.file;
    if (builder->by_module || (!key.name && keeps_split)) {
        key.module = profile_module_of(profile, location);
        key.start_line = line ? profile_function_of(profile, line)->start_line : 0;
    }
    return key;
}

void node_table_build(struct node_table *table, const struct view *view, bool by_module)
{
    const struct profile *profile = view->profile;
    AUTO_FREE string_id *shown_file =
        memory_resize(NULL, profile->functions.count, sizeof(string_id));
    memset(shown_file, 0xff, profile->functions.count * sizeof(string_id));
    struct builder builder = {view, by_module, shown_file};
    *table = (struct node_table){.first = NEW_ARRAY(uint32_t, profile->locations.count + 1)};

    VECTOR(uint32_t) ids = {0};
    VECTOR_RESERVE(&ids, profile->locations.count);
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];
        uint32_t count = MAX(location->line_count, 1);
        for (uint32_t j = view->options.no_inlines ? count - 1 : 0; j < count; j++) {
            struct node_key key =
                key_of(&builder, location,
                       location->line_count ? profile_line_at(profile, location, j) : NULL);
            VECTOR_PUSH(&ids, interner_add(&table->keys, &key, sizeof key));
        }
        table->first[i + 1] = (uint32_t)ids.count;
    }
    table->ids = ids.items;
}

void node_table_destroy(struct node_table *table)
{
    interner_destroy(&table->keys);
    free(table->first);
    free(table->ids);
}

char *node_label(const struct view *view, const struct node_key *key)
{
    struct buffer label = {0};
    if (key->address)
        buffer_printf(&label, "%016" PRIx64 " ", key->address);
    buffer_puts(&label, view_text(view, key->name));
    if (key->name && (key->line || key->file))
        buffer_putc(&label, ' ');
    buffer_puts(&label, view_text(view, key->file));
    if (key->line)
        buffer_printf(&label, ":%" PRId64, key->line);
    if (key->line && key->column)
        buffer_printf(&label, ":%" PRId64, key->column);
    if (!key->name && !key->line && !key->file) {
        if (key->module)
            buffer_printf(&label, "[%s]", path_base(view_text(view, key->module)));
        else
            buffer_puts(&label, "<unknown>");
    }
    return buffer_release(&label);
}
