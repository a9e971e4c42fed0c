#include "record/jit_functions.h"

#include "base/clock.h"
#include "base/text.h"

enum {
    PAGE_BITS = 13,
    LARGEST_FUNCTION = 1 << 28
};

// A JVM agent announces code a little after it has started to run.
#define ANNOUNCEMENT_DELAY_NS (100 * NS_PER_MS)

struct jit_link {
    uint32_t function, older;
};

// V8 marks each of a function's tiers: JS:~f, JS:^f, JS:+f, JS:*f. Older ones say LazyCompile.
static char *without_tier(const char *name)
{
    static const char *const kinds[] = {"JS:", "LazyCompile:", "Function:", NULL};
    if (!text_starts_with_any(name, kinds))
        return string_format("%s", name);
    const char *rest = strchr(name, ':') + 1;
    return string_format("JS:%s", rest + strspn(rest, "~^+*'"));
}

// A signature, or a file and a line. A bare word such as "stub" may stand for anything.
static bool says_its_source(const char *name)
{
    const char *colon = strrchr(name, ':');
    return (strchr(name, '(') && strchr(name, ')')) || text_starts_with(name, "py::") ||
           (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")]);
}

void jit_functions_add(struct jit_functions *functions, const struct jit_announcement *announcement,
                       int64_t earliest_ns, int64_t latest_ns)
{
    struct jit_function function = {.origin = (uint32_t)functions->list.count};
    if (!announcement->size || announcement->size > LARGEST_FUNCTION || announcement->start >> 62)
        return;
    if (announcement->name) {
        AUTO_FREE char *name = without_tier(announcement->name);
        function.name = interner_add_string(&functions->names, name);
        function.is_told_by_name = says_its_source(name);
    } else {
        const struct jit_function *moved =
            jit_functions_find(functions, announcement->moved_from, INT64_MAX, &(bool){false});
        if (!moved)
            return;
        function = *moved;
    }
    function.start = announcement->start;
    function.end = announcement->start + announcement->size;
    function.earliest_ns = announcement->time_ns ? announcement->time_ns : earliest_ns;
    function.latest_ns = announcement->time_ns ? announcement->time_ns : latest_ns;
    uint32_t index = (uint32_t)VECTOR_PUSH(&functions->list, function);
    for (uint64_t page = function.start >> PAGE_BITS; page <= (function.end - 1) >> PAGE_BITS;
         page++) {
        uint32_t older =
            map_put(&functions->newest_by_page, page, (uint32_t)functions->links.count);
        VECTOR_PUSH(&functions->links, {index, older});
    }
}

static bool is_same(const struct jit_function *a, const struct jit_function *b)
{
    // A map that is written afresh repeats itself.
    return a->origin == b->origin ||
           (a->name == b->name &&
            (a->is_told_by_name || (a->start == b->start && a->end == b->end)));
}

const struct jit_function *jit_functions_find(const struct jit_functions *functions,
                                              uint64_t address, int64_t time_ns,
                                              bool *is_unannounced)
{
    const struct jit_function *found = NULL, *next_to_come = NULL;
    *is_unannounced = true;
    for (uint32_t at = map_get(&functions->newest_by_page, address >> PAGE_BITS); at != MAP_NONE;
         at = functions->links.items[at].older) {
        const struct jit_function *function =
            &functions->list.items[functions->links.items[at].function];
        if (address < function->start || address >= function->end)
            continue;
        *is_unannounced = false;
        if (time_ns && function->earliest_ns > time_ns) {
            next_to_come = function;
            continue;
        }
        if (found && !is_same(found, function))
            return NULL;
        found = function;
        if (time_ns && function->latest_ns <= time_ns)
            break;
    }
    if (found || !next_to_come)
        return found;
    // A map may be written long afterwards, as the JVM's is at exit.
    bool is_timed = next_to_come->earliest_ns == next_to_come->latest_ns;
    return !is_timed || next_to_come->earliest_ns - time_ns < ANNOUNCEMENT_DELAY_NS ? next_to_come
                                                                                    : NULL;
}

void jit_functions_destroy(struct jit_functions *functions)
{
    VECTOR_FREE(&functions->list);
    VECTOR_FREE(&functions->links);
    interner_destroy(&functions->names);
    map_destroy(&functions->newest_by_page);
}
