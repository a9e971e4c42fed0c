#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "formats/formats.h"
#include "formats/limits.h"
#include "report/findings.h"

static struct error *load(const char *path, struct profile **profile)
{
    AUTO(buffer_destroy) struct buffer bytes = {0};
    if (text_equal(path, "-")) {
        path = "standard input";
        TRY(file_read_fd(STDIN_FILENO, path, LIMIT_INPUT_BYTES, &bytes));
    } else {
        TRY(file_read(path, LIMIT_INPUT_BYTES, &bytes));
    }
    return formats_read(path, &bytes, profile);
}

static struct error *run(const struct verb *verb, const struct string_list *operands,
                         const struct report_options *options)
{
    if (operands->list.count != 1)
        return error_create("usage: trueprof %s %s", verb->name, verb->usage);
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(load(operands->list.items[0], &profile));
    AUTO(buffer_destroy) struct buffer warning = {0}, text = {0};
    findings_print_warning(profile, &warning);
    console_remark(&warning);
    struct view view;
    TRY(error_wrap(view_prepare(&view, profile, options), "%s", operands->list.items[0]));
    TRY(verb->report(&view, NULL, &text));
    return console_print(&text);
}

int verb_report(const struct verb *verb, char **arguments)
{
    struct report_options options = REPORT_DEFAULTS;
    options.terminal = console_terminal(STDOUT_FILENO);
    const struct flag flags[] = {
        {"sample_index", FLAG_TEXT, &options.sample_index, "TYPE",
         "the sample type to report, by name or number"},
        {"inuse_space", FLAG_ALIAS, NULL, "sample_index=inuse_space", "bytes in use at the end"},
        {"inuse_objects", FLAG_ALIAS, NULL, "sample_index=inuse_objects",
         "blocks in use at the end"},
        {"alloc_space", FLAG_ALIAS, NULL, "sample_index=alloc_space", "bytes allocated in all"},
        {"alloc_objects", FLAG_ALIAS, NULL, "sample_index=alloc_objects",
         "blocks allocated in all"},
        {"peak_space", FLAG_ALIAS, NULL, "sample_index=peak_space",
         "bytes in use when the heap was largest"},
        {"peak_objects", FLAG_ALIAS, NULL, "sample_index=peak_objects",
         "blocks in use when the heap was largest"},
        {"own-code", FLAG_SWITCH, &options.own_code, NULL,
         "charge library and allocator frames to their caller"},
        {"granularity", FLAG_CHOICE, &options.granularity,
         "functions|filefunctions|files|lines|addresses", "what a row is"},
        {"lines", FLAG_ALIAS, NULL, "granularity=lines", "a row for each source line"},
        {"noinlines", FLAG_SWITCH, &options.no_inlines, NULL,
         "charge inlined functions to their caller"},
        {"merge-names", FLAG_SWITCH, &options.merge_names, NULL,
         "merge what prints alike, as pprof does"},
        {"unit", FLAG_TEXT, &options.unit, "UNIT",
         "print values in this unit, such as bytes, MB, ms or auto"},
        {"cum", FLAG_SWITCH, &options.by_cum, NULL, "sort by cumulative value"},
        {"nodecount", FLAG_INTEGER, &options.node_count, "N", "show at most N rows"},
        {"nodefraction", FLAG_REAL, &options.node_fraction, "F",
         "hide rows below this share of the total (0.005)"},
        {"json", FLAG_SWITCH, &options.json, NULL, "print JSON"},
        {0},
    };
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){flags, NULL}, arguments, false, &operands,
                    &status))
        return status;
    return console_conclude(run(verb, &operands, &options));
}
