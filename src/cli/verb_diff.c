#include "base/text.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/verbs.h"
#include "profile/line_up.h"
#include "report/diff.h"

enum {
    EXIT_REGRESSION = 1
};

struct diff_settings {
    const char *fail_above;
    int processes; // auto, same, separate
};

static struct error *run_diff(const struct verb *verb, struct request *request,
                              const struct diff_settings *settings,
                              const struct string_list *operands, size_t *regressions)
{
    struct diff_options options = {.normalizes = request->normalize, .fail_above = -1};
    char *end = NULL;
    if (settings->fail_above &&
        (!((options.fail_above = strtod(settings->fail_above, &end) / 100) >= 0) ||
         end == settings->fail_above || !text_equal(end, "%")))
        return error_create("--fail-above takes a percentage such as 5%%, not '%s'",
                            settings->fail_above);
    if (request->bases.list.count || request->diff_bases.list.count || request->options.mean ||
        request->options.drop_negative)
        return error_create("diff takes no -base, -diff_base, -mean or -drop_negative");
    AUTO(inputs_destroy) struct inputs inputs = {0};
    size_t count = operands->list.count,
           first = count ? inputs_start(&inputs, request, operands->list.items, count) : 0;
    if (count - first != 2)
        return verb_usage_error(verb);

    AUTO_PROFILE struct profile *old = NULL;
    TRY(inputs_read(&inputs, request, operands->list.items + first, 1, &old));
    TRY(inputs_read(&inputs, request, operands->list.items + first + 1, 1, &inputs.profile));
    if (!request->options.merge_names)
        line_up_functions(old, inputs.profile, true);
    TRY(error_wrap(compare_pair(&inputs.profile, old, &options.pairing),
                   "cannot compare %s with %s", inputs.name, operands->list.items[first + 1]));
    if (settings->processes)
        options.pairing.shares_samples = settings->processes == 1;
    TRY(inputs_complete(&inputs, request));
    TRY(inputs_tidy(&inputs, request));

    AUTO(buffer_destroy) struct buffer text = {0}, remarks = {0};
    AUTO(view_destroy) struct view view = {0};
    request->options.errors = false; // a diff always shows its noise
    TRY(outputs_prepare(&view, &inputs, request, &remarks));
    view_shorten_names(&view);
    view.column %= options.pairing.column_count;
    TRY(error_wrap(report_diff(&view, &options, &text, regressions), "%s", inputs.name));
    console_remark(&remarks);
    return outputs_deliver(&text, request->output);
}

int verb_diff(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    struct diff_settings settings = {0};
    const struct flag flags[] = {
        {"fail-above", FLAG_TEXT, &settings.fail_above, "N%",
         "exit 1 if a row grew by more than this, and by more than noise"},
        {"processes", FLAG_CHOICE, &settings.processes, "auto|same|separate",
         "whether the two are dumps of one process"},
        {0},
    };
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(
            verb,
            (const struct flag *[]){flags, request.shaping_flags, request.reading_flags, NULL},
            arguments, false, &operands, &status))
        return status;
    size_t regressions = 0;
    status = console_conclude(run_diff(verb, &request, &settings, &operands, &regressions));
    if (!status && regressions)
        console_note("%zu row%s grew by more than %s, and by more than noise", regressions,
                     regressions == 1 ? "" : "s", settings.fail_above);
    return !status && regressions ? EXIT_REGRESSION : status;
}
