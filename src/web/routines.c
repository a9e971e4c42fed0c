// The machine code of the hottest functions.
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "web/parts.h"

enum {
    MOST_ROUTINES = 100,
    MOST_INSTRUCTIONS = 200000
};

struct place {
    uint32_t location;
    double heat;
    struct code_spot spot;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->heat != b->heat ? COMPARE(b->heat, a->heat) : COMPARE(a->location, b->location);
}

// Each location's heat is its largest flat share of any column, the hottest first.
static struct place *rank_places(const struct view *view)
{
    const struct profile *profile = view->profile;
    struct place *places = NEW_ARRAY(struct place, profile->locations.count);
    for (size_t column = 0; column < profile->sample_types.count; column++) {
        AUTO_FREE double *sums = NEW_ARRAY(double, profile->locations.count);
        double total = 1;
        VECTOR_EACH (sample, &profile->samples) {
            double value = fabs((double)profile_values(profile, sample)[column]);
            total += value;
            if (sample->depth)
                sums[*profile_stack(profile, sample)] += value;
        }
        for (uint32_t i = 0; i < profile->locations.count; i++)
            places[i] =
                (struct place){.location = i, .heat = fmax(places[i].heat, sums[i] / total)};
    }
    qsort(places, profile->locations.count, sizeof *places, compare_places);
    return places;
}

static json_t *list_code(const struct view *view, const struct code_spot *spot,
                         const struct instructions *code)
{
    json_t *list = json_array();
    VECTOR_EACH (instruction, &code->list) {
        AUTO(buffer_destroy) struct buffer text = {0};
        AUTO_FREE char *address = string_format("%" PRIx64, instruction->address);
        code_format(view, spot, instruction, &text);
        json_array_append_new(list, json_pack("[s o]", address, json_of_text(buffer_text(&text))));
    }
    return list;
}

json_t *page_routines(const struct view *view, const struct node_table *table,
                      uint32_t *instructions)
{
    const struct profile *profile = view->profile;
    size_t count = profile->locations.count, first = 0;
    AUTO_FREE struct place *places = rank_places(view);
    for (struct place *place = places; place < places + count; place++)
        if (!code_find(view, &profile->locations.items[place->location], &place->spot))
            place->spot.image = NULL;

    json_t *routines = json_array();
    for (size_t i = 0; i < count && json_array_size(routines) < MOST_ROUTINES; i++) {
        const struct code_spot spot = places[i].spot;
        if (!spot.image || first > MOST_INSTRUCTIONS)
            continue;
        struct instructions code = {0};
        instructions_decode(spot.image->file, spot.routine, &code);
        for (struct place *place = places + i; place < places + count; place++) {
            if (place->spot.image != spot.image || place->spot.routine.start != spot.routine.start)
                continue;
            size_t after = VECTOR_UPPER_BOUND(&code.list, address, place->spot.address);
            for (uint32_t frame = table->first[place->location];
                 after && frame < table->first[place->location + 1]; frame++)
                instructions[frame] = (uint32_t)(first + after);
            place->spot.image = NULL;
        }
        json_int_t outermost = table->ids[table->first[places[i].location + 1] - 1];
        json_array_append_new(routines,
                              json_pack("{sI sI so}", "owner", outermost, "first",
                                        (json_int_t)first, "code", list_code(view, &spot, &code)));
        first += code.list.count;
        VECTOR_FREE(&code.list);
    }
    return routines;
}
