#include "base/file.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/verbs.h"
#include "enrich/skid.h"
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

static struct image *image_of(void *binaries, const struct profile *profile, uint32_t mapping)
{
    return binaries_image(binaries, profile, mapping);
}

static void describe(void *binaries, struct image *image, uint64_t address, struct buffer *out)
{
    binaries_describe(binaries, image, address, out);
}

static struct error *run(const struct verb *verb, const struct string_list *operands,
                         const struct report_options *options, bool deskid, const char *output)
{
    const char **next = operands->list.items;
    size_t left = operands->list.count;
    const char *pattern = verb->takes_pattern && left ? (left--, *next++) : NULL;
    AUTO(binaries_destroy)
    struct binaries binaries = {.given = left > 1 && binaries_is_binary(*next) ? (left--, *next++)
                                                                               : NULL};
    if (left != 1 || (!verb->report && !output))
        return error_create("usage: trueprof %s %s", verb->name, verb->usage);
    AUTO_PROFILE struct profile *profile = NULL;
    TRY(load(*next, &profile));
    if (deskid)
        TRY(error_wrap(enrich_skid_correct(profile, &binaries), "%s", *next));
    if (!verb->report)
        return formats_write_file(profile, output);
    AUTO(buffer_destroy) struct buffer warning = {0}, text = {0};
    findings_print_warning(profile, &warning);
    console_remark(&warning);
    struct view view;
    TRY(error_wrap(view_prepare(&view, profile, options), "%s", *next));
    view.code = &(struct code_finder){&binaries, image_of, describe};
    TRY(verb->report(&view, pattern, &text));
    return console_print(&text);
}

int verb_report(const struct verb *verb, char **arguments)
{
    struct report_options options = REPORT_DEFAULTS;
    options.terminal = console_terminal(STDOUT_FILENO);
    bool deskid = false;
    const char *output = NULL;
    const struct flag flags[] = {
        {"deskid", FLAG_SWITCH, &deskid, NULL, "correct another tool's timer profile for skid"},
        {"o", FLAG_TEXT, &output, "FILE", "where convert writes"},
        {"source_path", FLAG_TEXT, &options.source_path, "DIR:DIR",
         "where to look for source files"},
        {"trim_path", FLAG_TEXT, &options.trim_path, "DIR:DIR",
         "prefixes to drop from their paths"},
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
    return console_conclude(run(verb, &operands, &options, deskid, output));
}
