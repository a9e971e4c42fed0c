// The verbs that read profiles, and pprof's own command line.
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/prompt.h"
#include "cli/verbs.h"
#include "formats/database.h"

// With no output, it is the prompt.
static struct error *load_and_produce(const struct output *output, const char *pattern,
                                      struct request *request, const char *const *operands,
                                      size_t count)
{
    if (request->output && !text_equal(request->output, "-"))
        TRY(file_check_replaceable(request->output));
    AUTO(inputs_destroy) struct inputs inputs = {0};
    request->choice.keeps_times = output && !output->report && output->format == FORMAT_PERFETTO;
    TRY(inputs_load(&inputs, request, operands, count));
    return output ? outputs_produce(output, pattern, &inputs, request)
                  : prompt_run(&inputs, request);
}

static struct error *save_database(struct request *request, const struct string_list *operands)
{
    TRY(file_check_replaceable(request->output));
    AUTO(trace_cleanup) struct trace *trace = NULL;
    TRY(inputs_load_trace(request, operands->list.items, operands->list.count, &trace));
    AUTO(database_cleanup) sqlite3 *database = NULL;
    TRY(database_create(trace, &database));
    AUTO(buffer_destroy) struct buffer bytes = {0};
    database_serialize(database, &bytes);
    return outputs_deliver(&bytes, request->output);
}

static struct error *run_report(const struct verb *verb, struct request *request,
                                const struct string_list *operands)
{
    const struct output *output = outputs_find(verb->name);
    if (!output && request->output && text_ends_with(request->output, ".sqlite") &&
        operands->list.count)
        return save_database(request, operands);
    if (!output && request->output && text_ends_with(request->output, ".html"))
        return verb_web_show(request, operands);
    if (!output && request->output && !(output = outputs_for_file(request->output)))
        return error_create("cannot write %s in the format that its name promises; use .pb.gz, "
                            ".pb, .pftrace, .sqlite, .html, .folded, .speedscope.json, "
                            ".callgrind, .dot, .svg, .png or .pdf",
                            request->output);
    size_t skipped = output && (output->traits & TAKES_PATTERN);
    if (!output || operands->list.count <= skipped)
        return verb_usage_error(verb);
    return load_and_produce(output, skipped ? operands->list.items[0] : NULL, request,
                            operands->list.items + skipped, operands->list.count - skipped);
}

int verb_report(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb,
                    (const struct flag *[]){request.shaping_flags, request.reading_flags, NULL},
                    arguments, false, &operands, &status))
        return status;
    return console_conclude(run_report(verb, &request, &operands));
}

struct choice {
    bool is_on;
    const char *pattern;
};

static struct error *run_chosen(const struct verb *verb, const struct choice *choices,
                                bool wants_page, struct request *request,
                                const struct string_list *operands)
{
    const struct output *output = NULL;
    for (size_t i = 0; outputs[i].name; i++) {
        if (output && (choices[i].is_on || choices[i].pattern))
            return error_create("-%s and -%s exclude each other", output->name, outputs[i].name);
        output = choices[i].is_on || choices[i].pattern ? &outputs[i] : output;
    }
    if (!operands->list.count)
        return verb_usage_error(verb);
    if (wants_page || request->http)
        return output ? error_create("-%s and the page exclude each other", output->name)
                      : verb_web_show(request, operands);
    return load_and_produce(output, output ? choices[output - outputs].pattern : NULL, request,
                            operands->list.items, operands->list.count);
}

int verb_pprof(const struct verb *verb, char **arguments)
{
    size_t count = 0;
    while (outputs[count].name)
        count++;
    AUTO_FREE struct choice *choices = NEW_ARRAY(struct choice, count);
    AUTO_FREE struct flag *flags = NEW_ARRAY(struct flag, count + 1);
    for (size_t i = 0; i < count; i++)
        flags[i] = outputs[i].traits & TAKES_PATTERN
                       ? (struct flag){outputs[i].name, FLAG_TEXT, &choices[i].pattern, "REGEX",
                                       outputs[i].purpose}
                       : (struct flag){outputs[i].name, FLAG_SWITCH, &choices[i].is_on, NULL,
                                       outputs[i].purpose};
    AUTO(request_destroy) struct request request;
    request_start(&request);
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    bool wants_page = false;
    const struct flag web_flags[] = {
        {"web", FLAG_SWITCH, &wants_page, NULL, "open the page"}, REQUEST_WEB_FLAGS(request), {0}};
    if (!verb_parse(verb,
                    (const struct flag *[]){flags, web_flags, request.shaping_flags,
                                            request.reading_flags, NULL},
                    arguments, false, &operands, &status))
        return status;
    return console_conclude(run_chosen(verb, choices, wants_page, &request, &operands));
}
