#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/verbs.h"
#include "formats/database.h"
#include "formats/limits.h"
#include "report/query.h"

static struct error *run_query(struct request *request, const struct string_list *operands)
{
    if (operands->list.count < 2)
        return error_create("sql takes a profile and then a query, or - to read the query");
    const char *sql = operands->list.items[operands->list.count - 1];
    AUTO(buffer_destroy) struct buffer typed = {0}, text = {0};
    if (text_equal(sql, "-")) {
        TRY(file_read_fd(STDIN_FILENO, "standard input", LIMIT_INPUT_BYTES, &typed));
        sql = buffer_text(&typed);
    }
    AUTO(trace_cleanup) struct trace *trace = NULL;
    TRY(inputs_load_trace(request, operands->list.items, operands->list.count - 1, &trace));
    AUTO(database_cleanup) sqlite3 *database = NULL;
    TRY(database_create(trace, &database));
    request->options.terminal =
        request->output ? (struct terminal){0} : console_terminal(STDOUT_FILENO);
    TRY(report_query(database, sql, &request->options, &text));
    return outputs_deliver(&text, request->output);
}

int verb_sql(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    const struct flag flags[] = {
        {"json", FLAG_SWITCH, &request.options.json, NULL, "print JSON"},
        {"output", FLAG_TEXT, &request.output, "FILE", "write to a file; -o for short"},
        {"o", FLAG_TEXT, &request.output, "FILE", NULL},
        {"sample_index", FLAG_TEXT, &request.options.sample_index, "TYPE",
         "for a profile that is no trace: the values that fill the tables"},
        {0},
    };
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){flags, request.reading_flags, NULL}, arguments,
                    false, &operands, &status))
        return status;
    return console_conclude(run_query(&request, &operands));
}
