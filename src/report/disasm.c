// Machine code, with each instruction's figures and source line beside it.
#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "base/text.h"
#include "report/machine_code.h"
#include "report/margin.h"
#include "report/reports.h"
#include "report/style.h"

struct spot {
    struct code_spot code;
    const char *name;
    uint32_t node;
    bool matches;
    // Of the routine and of the instruction; each only on the first spot that lies in it.
    struct figures routine, figures;
};

struct spots {
    VECTOR(struct spot) list;
    const char *problem; // with the binary of the first match that has one
};

static void spots_destroy(struct spots *spots)
{
    VECTOR_FREE(&spots->list);
}

// By any function at the address, inlined or not, or by the address itself.
static bool matches(const struct view *view, const struct location *location,
                    struct pattern *pattern, uint64_t wanted_address)
{
    for (uint32_t i = 0; i < location->line_count; i++)
        if (pattern_matches(
                pattern,
                view_text(view, profile_function_of(view->profile,
                                                    profile_line_at(view->profile, location, i))
                                    ->name)))
            return true;
    return wanted_address && location->address == wanted_address;
}

static void gather(struct graph *graph, struct pattern *pattern, uint64_t wanted_address,
                   struct spots *spots)
{
    const struct view *view = graph->view;
    const struct profile *profile = view->profile;
    AUTO_FREE bool *is_wanted = NEW_ARRAY(bool, profile->mappings.count);
    VECTOR_EACH (location, &profile->locations)
        if (location->mapping != PROFILE_NONE && matches(view, location, pattern, wanted_address))
            is_wanted[location->mapping] = true;

    AUTO(map_destroy) struct map seen = {0};
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct location *location = &profile->locations.items[i];
        uint32_t id = graph->table.ids[graph->table.first[i]];
        const struct node *node = &graph->nodes[id];
        if (location->mapping == PROFILE_NONE || !is_wanted[location->mapping] ||
            map_put(&seen, id, 0) != MAP_NONE)
            continue;
        struct spot spot = {.name = view_text(view, node_table_key(&graph->table, id)->name),
                            .node = id,
                            .matches = (node->flat || node->cum) &&
                                       matches(view, location, pattern, wanted_address)};
        if (code_find(view, location, &spot.code))
            VECTOR_PUSH(&spots->list, spot);
        else if (spot.matches && !spots->problem)
            spots->problem = spot.code.image->problem ? spot.code.image->problem
                                                      : "its binary does not say where it starts";
    }
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    if (a->code.image != b->code.image)
        return strcmp(a->code.image->path, b->code.image->path)
                   ? strcmp(a->code.image->path, b->code.image->path)
                   : COMPARE(a->code.image, b->code.image);
    return COMPARE(a->code.address, b->code.address);
}

// Where the spots that share a routine with the one at `first` end.
static size_t end_of_routine(const struct spots *spots, size_t first)
{
    const struct spot *spot = spots->list.items;
    size_t end = first;
    while (end < spots->list.count && spot[end].code.image == spot[first].code.image &&
           spot[end].code.routine.start == spot[first].code.routine.start)
        end++;
    return end;
}

static void keep_matching_routines(struct spots *spots)
{
    size_t kept = 0;
    for (size_t first = 0, end; first < spots->list.count; first = end) {
        end = end_of_routine(spots, first);
        bool any_matches = false;
        for (size_t i = first; i < end; i++)
            any_matches |= spots->list.items[i].matches;
        for (size_t i = first; any_matches && i < end; i++)
            spots->list.items[kept++] = spots->list.items[i];
    }
    spots->list.count = kept;
}

static void find_figures(const struct graph *graph, struct spots *spots)
{
    struct spot *spot = spots->list.items;
    AUTO_FREE uint32_t *routine_of = figures_new_groups(graph),
                       *instruction_of = figures_new_groups(graph);
    struct instructions code = {0};
    for (size_t first = 0, end; first < spots->list.count; first = end) {
        end = end_of_routine(spots, first);
        instructions_decode(spot[first].code.image->file, spot[first].code.routine, &code);
        for (size_t i = first, leader = first; i < end; i++) {
            if (instructions_find(&code, spot[i].code.address) !=
                instructions_find(&code, spot[leader].code.address))
                leader = i;
            routine_of[spot[i].node] = (uint32_t)first;
            instruction_of[spot[i].node] = (uint32_t)leader;
        }
    }
    VECTOR_FREE(&code.list);
    AUTO_FREE struct figures *by_routine = figures_by_group(graph, routine_of, spots->list.count),
                             *by_instruction =
                                 figures_by_group(graph, instruction_of, spots->list.count);
    for (size_t i = 0; i < spots->list.count; i++) {
        spot[i].routine = by_routine[i];
        spot[i].figures = by_instruction[i];
    }
}

static void print_instructions(const struct view *view, const struct spot *spot,
                               const struct spot *end, struct buffer *out)
{
    enum {
        COMMENT_COLUMN = 44
    };
    const struct spot routine = *spot;
    struct instructions code = {0};
    instructions_decode(routine.code.image->file, routine.code.routine, &code);
    AUTO(buffer_destroy) struct buffer text = {0}, position = {0}, previous_position = {0};
    VECTOR_EACH (instruction, &code.list) {
        const struct spot *leader = spot;
        while (spot < end && spot->code.address < instruction->address + instruction->size)
            spot++;
        struct figures sum = leader < spot ? leader->figures : (struct figures){0};
        text.size = position.size = 0;
        code_format(view, &routine.code, instruction, &text);
        view->code.describe(view->code.context, routine.code.image, instruction->address,
                            &position);
        // An instruction with samples always says where it is from; the others, when that changes.
        if (position.size &&
            (sum.cum || !text_equal(buffer_text(&position), buffer_text(&previous_position)))) {
            buffer_repeat(&text, ' ', text.size < COMMENT_COLUMN ? COMMENT_COLUMN - text.size : 1);
            buffer_printf(&text, ";%s", buffer_text(&position));
        }
        previous_position.size = 0;
        buffer_append(&previous_position, position.data, position.size);

        margin_print(view, &sum, out);
        buffer_printf(out, " %10" PRIx64 ": ", instruction->address);
        style_append_name(out, &view->options.terminal, buffer_text(&text),
                          margin_width(view) + 13);
        buffer_printf(out, "%s\n", style_code(&view->options.terminal, STYLE_PLAIN));
    }
    VECTOR_FREE(&code.list);
}

struct error *report_disasm(struct view *view, const char *argument, struct buffer *out)
{
    AUTO_PATTERN struct pattern *pattern = NULL;
    TRY(pattern_compile(argument, false, &pattern));
    view->options.granularity = BY_ADDRESSES;
    view->options.no_inlines = true;
    view->options.trim = false;
    AUTO(graph_destroy) struct graph graph;
    graph_build(&graph, view, true);
    AUTO(spots_destroy) struct spots spots = {0};
    gather(&graph, pattern, text_starts_with(argument, "0x") ? strtoull(argument, NULL, 16) : 0,
           &spots);
    VECTOR_SORT(&spots.list, compare_spots);

    keep_matching_routines(&spots);
    find_figures(&graph, &spots);

    buffer_printf(out, "Total: %s\n", view_format(view, view->total).text);
    for (size_t first = 0, end; first < spots.list.count; first = end) {
        const struct spot *spot = spots.list.items;
        end = end_of_routine(&spots, first);
        margin_print_heading(view, spot[first].name, &spot[first].routine, out);
        print_instructions(view, spot + first, spot + end, out);
    }
    if (spots.problem && !spots.list.count)
        return error_create("cannot disassemble %s: %s", argument, spots.problem);
    if (spots.problem)
        view_remark(view, "some matches could not be disassembled: %s", spots.problem);
    return spots.list.count
               ? pattern_check(pattern)
               : error_create("no function with samples and a binary matches %s", argument);
}
