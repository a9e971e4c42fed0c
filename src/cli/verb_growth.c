#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/sources.h"
#include "cli/verbs.h"
#include "profile/line_up.h"
#include "report/growth.h"

struct dump {
    struct profile *profile;
    const char *source;
    int64_t time_ns;
};

struct dumps {
    VECTOR(struct dump) list;
};

static void dumps_destroy(struct dumps *dumps)
{
    VECTOR_EACH (dump, &dumps->list)
        profile_destroy(dump->profile);
    VECTOR_FREE(&dumps->list);
}

static struct error *add_dump(struct dumps *dumps, const char *source, struct profile *profile)
{
    struct stat status;
    int64_t time_ns = value_add(profile->time_ns, profile->duration_ns);
    if (!profile->time_ns && stat(source, &status) == 0) {
        time_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
        if (!dumps->list.count)
            console_note("%s does not say when it was taken, so files' times are used", source);
    }
    VECTOR_PUSH(&dumps->list, {profile, source, time_ns});
    return time_ns ? NULL : error_create("%s does not say when it was taken", source);
}

// A trace gives all of its dumps, unless one is asked for.
static struct error *add_source(struct dumps *dumps, struct inputs *inputs,
                                const struct request *request, const char *source)
{
    AUTO(contents_destroy) struct contents contents = {0};
    AUTO(trace_times_destroy) struct trace_times times = {0};
    int64_t only = request->choice.dump;
    struct profile *profile = NULL;
    TRY(sources_read(request, source, &contents, &only));
    if (contents.trace)
        trace_find_dumps(contents.trace, &request->choice, &times);
    for (size_t i = 0; i < (only ? 1 : MAX(times.list.count, 1)); i++) {
        int64_t number = only || !times.list.count ? only : (int64_t)i + 1;
        struct error *err = inputs_adopt(inputs, request, source, &contents, number, &profile);
        if (err)
            profile_destroy(profile);
        TRY(err);
        if (times.list.count)
            VECTOR_PUSH(&dumps->list,
                        {profile, source,
                         value_add(times.list.items[number - 1], contents.trace->realtime_offset)});
        else
            TRY(add_dump(dumps, source, profile));
        profile = NULL;
    }
    return NULL;
}

static int compare_dumps(const void *left, const void *right)
{
    const struct dump *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns);
}

static struct error *put_in_order(struct dumps *dumps)
{
    if (dumps->list.count < 2)
        return error_create(
            "growth takes several dumps of one process, as `trueprof heap --every 1m` writes them");
    VECTOR_SORT(&dumps->list, compare_dumps);
    for (const struct dump *dump = dumps->list.items + 1;
         dump < dumps->list.items + dumps->list.count; dump++) {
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

static struct error *find_growth(struct request *request, const struct string_list *operands)
{
    if (!operands->list.count || request->bases.list.count || request->diff_bases.list.count)
        return error_create("growth takes several heap dumps, and no base");
    AUTO(inputs_destroy) struct inputs inputs = {0};
    AUTO(dumps_destroy) struct dumps dumps = {0};
    for (size_t i = inputs_start(&inputs, request, operands->list.items, operands->list.count);
         i < operands->list.count; i++)
        TRY(add_source(&dumps, &inputs, request, operands->list.items[i]));
    TRY(put_in_order(&dumps));

    request->options.errors = request->options.full_names = true;
    request->options.sample_index = "inuse_space";
    const struct dump *last = &dumps.list.items[dumps.list.count - 1];
    AUTO(growth_destroy) struct growth growth = {0};
    AUTO(buffer_destroy) struct buffer text = {0}, remarks = {0};
    VECTOR_EACH (dump, &dumps.list) {
        if (dump != last)
            line_up_functions(dump->profile, last->profile, true);
        profile_destroy(inputs.profile);
        inputs.profile = dump->profile;
        dump->profile = NULL;
        free(inputs.name);
        inputs.name = memory_copy_string(dump->source);
        inputs.is_quiet = dump != last; // the last one's losses include the others'
        TRY(inputs_complete(&inputs, request));
        TRY(inputs_tidy(&inputs, request));
        AUTO(view_destroy) struct view view = {0};
        TRY(outputs_prepare(&view, &inputs, request, dump == last ? &remarks : NULL));
        growth_add_dump(&growth, &view, dump->time_ns - dumps.list.items[0].time_ns);
        if (dump == last)
            growth_print(&growth, &view, &text);
    }
    console_remark(&remarks);
    return outputs_deliver(&text, request->output);
}

int verb_growth(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb,
                    (const struct flag *[]){request.shaping_flags, request.reading_flags, NULL},
                    arguments, false, &operands, &status))
        return status;
    return console_conclude(find_growth(&request, &operands));
}
