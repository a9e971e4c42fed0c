#include "base/memory.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/series.h"
#include "cli/verbs.h"
#include "profile/columns.h"
#include "profile/line_up.h"
#include "report/growth.h"

static int64_t bytes_in_use(const struct profile *profile)
{
    uint32_t column = profile_find_sample_type(profile, "inuse_space");
    return column == PROFILE_NONE ? 0 : columns_sum(profile, column);
}

// A program that tidies up as it exits frees what had been growing all along.
static bool is_after_shutdown(const struct series_dump *last)
{
    struct health sum;
    size_t processes = health_sum(last->profile, &sum);
    return processes && sum.disconnected == processes &&
           bytes_in_use(last->profile) < bytes_in_use(last[-1].profile);
}

static struct error *find_growth(struct request *request, const struct string_list *operands)
{
    if (!operands->list.count || request->bases.list.count || request->diff_bases.list.count)
        return error_create("growth takes several heap dumps, and no base");
    AUTO(inputs_destroy) struct inputs inputs = {0};
    AUTO(series_destroy) struct series dumps = {0};
    size_t first = inputs_start(&inputs, request, operands->list.items, operands->list.count);
    TRY(series_read(&dumps, &inputs, request, operands->list.items + first,
                    operands->list.count - first));
    if (dumps.list.count < 2)
        return error_create(
            "growth takes several dumps of one process, as `trueprof heap --every 1m` writes them");
    TRY(series_put_in_order(&dumps));
    if (dumps.list.count > 2 && is_after_shutdown(&dumps.list.items[dumps.list.count - 1])) {
        console_note("the last dump is left out, since it follows the program's exit");
        profile_destroy(dumps.list.items[--dumps.list.count].profile);
    }

    request->options.errors = request->options.full_names = true;
    request->options.sample_index = "inuse_space";
    const struct series_dump *last = &dumps.list.items[dumps.list.count - 1];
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
