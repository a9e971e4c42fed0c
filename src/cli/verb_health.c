#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/verbs.h"
#include "report/health_report.h"

enum {
    EXIT_DATA_LOST = 3
};

static struct error *explain(struct request *request, const struct string_list *operands,
                             bool *has_loss)
{
    if (!operands->list.count)
        return error_create("health takes a profile");
    AUTO(inputs_destroy) struct inputs inputs = {0};
    size_t first = inputs_start(&inputs, request, operands->list.items, operands->list.count);
    TRY(inputs_read(&inputs, request, operands->list.items + first, operands->list.count - first,
                    &inputs.profile));
    AUTO(buffer_destroy) struct buffer text = {0};
    request->options.terminal = console_terminal(STDOUT_FILENO);
    *has_loss = report_health(inputs.profile, &request->options, &text);
    return console_print(&text);
}

int verb_health(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    request.reading.skips_bad_lines = true;
    const struct flag flags[] = {
        {"json", FLAG_SWITCH, &request.options.json, NULL, "print JSON"},
        {"dump", FLAG_INTEGER, &request.choice.dump, "N", "of a trace, take this dump"},
        {"process", FLAG_TEXT, &request.choice.process, "PID|NAME", "of a trace, take one process"},
        {0}};
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){flags, NULL}, arguments, false, &operands,
                    &status))
        return status;
    bool has_loss = false;
    status = console_conclude(explain(&request, &operands, &has_loss));
    return !status && has_loss ? EXIT_DATA_LOST : status;
}
