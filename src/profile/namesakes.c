#include "profile/namesakes.h"

#include "base/cleanup.h"

static int compare_namesakes(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    return a->name != b->name ? COMPARE(a->name, b->name) : COMPARE(a->entry, b->entry);
}

void namesakes_tell_apart(struct profile *profile, struct namesakes *functions,
                          namesakes_renamer *try_distinction)
{
    VECTOR_SORT(&functions->list, compare_namesakes);
    const struct namesake *items = functions->list.items;
    for (size_t first = 0, end = 0; first < functions->list.count; first = end) {
        while (end < functions->list.count && items[end].name == items[first].name)
            end++;
        int distinction = 0;
        while (end - first > 1 &&
               !try_distinction(profile, items + first, end - first, distinction))
            distinction++;
    }
    VECTOR_FREE(&functions->list);
}
