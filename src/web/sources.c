// The lines of source around those that have samples.
//
// The page may be handed to others, and a profile can name any file. So one is read only if a
// binary's own debug information names it, or it lies in a folder that the user chose.
#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/source_files.h"
#include "web/parts.h"

struct source {
    string_id path;
    const struct location *witness; // has a line in it
    VECTOR(uint32_t) lines;
};

// Hidden files and folders are where keys are kept, and source seldom is.
static bool lies_under(const char *path, const char *folder)
{
    AUTO_FREE char *root = realpath(folder, NULL);
    size_t size = root && !text_equal(root, "/") ? strlen(root) : 0;
    return root && strncmp(path, root, size) == 0 && path[size] == '/' &&
           !strstr(path + size, "/.");
}

static bool may_show(const struct view *view, const struct source *source, const char *found)
{
    AUTO_FREE char *real = realpath(found, NULL);
    AUTO_FREE char *folders = string_format(".:%s", view->options.source_path ?: "");
    for (char *rest = folders, *folder; real && (folder = strsep(&rest, ":"));)
        if (*folder && lies_under(real, folder))
            return true;
    struct code_spot spot;
    const char *stated = view_text(view, source->path);
    AUTO_FREE char *named = realpath(stated, NULL);
    return real && named && text_equal(real, named) && code_find(view, source->witness, &spot) &&
           view->code.names_file(view->code.context, spot.image, spot.address, stated);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

// Returns how many bytes it added.
static size_t add_lines(struct source *source, const char *text, json_t *lines)
{
    enum {
        MARGIN = 12,
        LONGEST_LINE = 500
    };
    VECTOR_SORT(&source->lines, compare_numbers);
    size_t next = 0, added = 0;
    for (uint64_t number = 1; *text; number++) {
        while (next < source->lines.count && source->lines.items[next] + (uint64_t)MARGIN < number)
            next++;
        if (next == source->lines.count)
            break;
        size_t size = strcspn(text, "\n");
        if (number + MARGIN >= source->lines.items[next]) {
            AUTO_FREE char *key = string_format("%llu", (unsigned long long)number);
            AUTO_FREE char *line =
                string_format("%.*s", (int)MIN(strcspn(text, "\r\n"), (size_t)LONGEST_LINE), text);
            json_object_set_new(lines, key, json_of_text(line));
            added += strlen(line);
        }
        text += size + (text[size] == '\n');
    }
    return added;
}

static json_t *describe(const struct view *view, struct source *source, size_t *used)
{
    const size_t most_bytes = 16 << 20;
    AUTO_FREE char *shown = source_files_shown_path(&view->options, view_text(view, source->path));
    AUTO_FREE char *found = *used < most_bytes ? source_files_find(&view->options, shown) : NULL;
    AUTO(buffer_destroy) struct buffer text = {0};
    json_t *lines = json_object();
    const char *why = "";
    if (*used >= most_bytes)
        why = "The page has no room for more source; `trueprof list` shows it.";
    else if (found && !may_show(view, source, found))
        why =
            "Its text is left out: only the profile names this file. -source_path allows a folder.";
    else if (!found || !file_try_read(found, &text))
        why = "The file was not found; -source_path names folders to look in.";
    else
        *used += add_lines(source, buffer_text(&text), lines);
    return json_pack("{so ss so}", "path", json_of_text(shown), "why", why, "lines", lines);
}

json_t *page_sources(const struct view *view, const struct node_table *table, uint32_t *files,
                     uint32_t *lines)
{
    const struct profile *profile = view->profile;
    AUTO(map_destroy) struct map index_by_path = {0};
    VECTOR(struct source) sources = {0};
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];
        for (uint32_t frame = table->first[i], end = table->first[i + 1];
             location->line_count && frame < end; frame++) {
            const struct line *line =
                profile_line_at(profile, location, location->line_count - (end - frame));
            string_id path = profile_function_of(profile, line)->file;
            if (!path)
                continue;
            uint32_t index = map_get(&index_by_path, path);
            if (index == MAP_NONE) {
                index = (uint32_t)VECTOR_PUSH(&sources, {.path = path, .witness = location});
                map_put(&index_by_path, path, index);
            }
            files[frame] = index + 1;
            lines[frame] =
                line->number > 0 && line->number < INT32_MAX ? (uint32_t)line->number : 0;
            if (lines[frame] && index < sources.count)
                VECTOR_PUSH(&sources.items[index].lines, lines[frame]);
        }
    }
    json_t *list = json_array();
    size_t used = 0;
    VECTOR_EACH (source, &sources) {
        json_array_append_new(list, describe(view, source, &used));
        VECTOR_FREE(&source->lines);
    }
    VECTOR_FREE(&sources);
    return list;
}
