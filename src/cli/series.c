#include "cli/series.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/sources.h"

static struct error *add_source(struct series *series, struct inputs *inputs,
                                const struct request *request, const char *source)
{
    AUTO(contents_destroy) struct contents contents = {0};
    AUTO(trace_times_destroy) struct trace_times times = {0};
    struct trace_choice choice = request->choice;
    choice.sample_type = request->options.sample_index;
    TRY(sources_read(request, source, &contents, &choice.dump));
    if (contents.trace)
        trace_find_dumps(contents.trace, &choice, &times);
    for (size_t i = 0; i < (choice.dump ? 1 : MAX(times.list.count, 1)); i++) {
        int64_t number = choice.dump || !times.list.count ? choice.dump : (int64_t)i + 1;
        struct series_dump *dump = VECTOR_EXTEND(&series->list, 1);
        *dump = (struct series_dump){.source = source};
        TRY(inputs_adopt(inputs, request, source, &contents, number, &dump->profile));
        dump->has_time = times.list.count || dump->profile->time_ns;
        dump->time_ns =
            times.list.count
                ? value_add(times.list.items[number - 1], contents.trace->realtime_offset)
                : value_add(dump->profile->time_ns, dump->profile->duration_ns);
    }
    return NULL;
}

struct error *series_read(struct series *series, struct inputs *inputs,
                          const struct request *request, const char *const *sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(add_source(series, inputs, request, sources[i]));
    return NULL;
}

static int compare_dumps(const void *left, const void *right)
{
    const struct series_dump *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

struct error *series_put_in_order(struct series *series)
{
    VECTOR_EACH (dump, &series->list) {
        struct stat status;
        if (dump->has_time)
            continue;
        if (stat(dump->source, &status) != 0)
            return error_create("%s does not say when it was taken", dump->source);
        dump->time_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
        if (dump == series->list.items)
            console_note("%s does not say when it was taken, so files' times are used",
                         dump->source);
    }
    VECTOR_SORT(&series->list, compare_dumps);
    for (size_t i = 1; i < series->list.count; i++) {
        const struct series_dump *dump = &series->list.items[i];
        bool is_same;
        if (dump->time_ns == dump[-1].time_ns)
            return error_create("%s and %s were taken at the same time", dump[-1].source,
                                dump->source);
        if (dump->source != dump[-1].source &&
            compare_processes(dump[-1].profile, dump->profile, &is_same) && !is_same)
            return error_create("%s and %s are of different recordings", dump[-1].source,
                                dump->source);
    }
    return NULL;
}

void series_destroy(struct series *series)
{
    VECTOR_EACH (dump, &series->list)
        profile_destroy(dump->profile);
    VECTOR_FREE(&series->list);
}
