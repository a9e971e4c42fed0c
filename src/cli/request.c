#include "cli/request.h"

#include "base/memory.h"
#include "base/text.h"

#define KEEP(table) memcpy(memory_resize(NULL, 1, sizeof(table)), table, sizeof(table))

// What the prompt can change too.
static struct flag *make_shaping_flags(struct request *request)
{
    struct report_options *options = &request->options;
    const char **filters = options->filters;
    const struct flag flags[] = {
        {"output", FLAG_TEXT, &request->output, "FILE", "write to a file; -o for short"},
        {"o", FLAG_TEXT, &request->output, "FILE", NULL},
        {"sample_index", FLAG_TEXT, &options->sample_index, "TYPE",
         "the sample type to report, by name or number"},
        {"inuse_space", FLAG_ALIAS, NULL, "sample_index=inuse_space",
         "bytes in use at the end; also -inuse_objects"},
        {"inuse_objects", FLAG_ALIAS, NULL, "sample_index=inuse_objects", NULL},
        {"alloc_space", FLAG_ALIAS, NULL, "sample_index=alloc_space",
         "bytes allocated in all; also -alloc_objects"},
        {"alloc_objects", FLAG_ALIAS, NULL, "sample_index=alloc_objects", NULL},
        {"peak_space", FLAG_ALIAS, NULL, "sample_index=peak_space",
         "bytes in use at the peak; also -peak_objects"},
        {"peak_objects", FLAG_ALIAS, NULL, "sample_index=peak_objects", NULL},
        {"contentions", FLAG_ALIAS, NULL, "sample_index=contentions",
         "waits for locks; also -total_delay and -mean_delay"},
        {"total_delay", FLAG_ALIAS, NULL, "sample_index=delay", NULL},
        {"mean_delay", FLAG_ALIAS, NULL, "mean=true sample_index=delay", NULL},
        {"mean", FLAG_SWITCH, &options->mean, NULL, "divide by the first sample type"},
        {"unit", FLAG_TEXT, &options->unit, "UNIT",
         "print values in this unit, such as bytes, MB, ms or auto"},
        {"divide_by", FLAG_REAL, &options->divide_by, "F", "divide every value"},
        {"errors", FLAG_SWITCH, &options->errors, NULL, "add a 95% interval to each figure"},
        {"json", FLAG_SWITCH, &options->json, NULL, "print JSON (top, tags, diff)"},

        {"own-code", FLAG_SWITCH, &options->own_code, NULL,
         "charge library and allocator frames to their caller"},
        {"full-names", FLAG_SWITCH, &options->full_names, NULL,
         "show names whole: parameters, template arguments, and no cut to the width"},
        {"granularity", FLAG_CHOICE, &options->granularity,
         "functions|filefunctions|files|lines|addresses",
         "what a row is; each is a flag too, as in -lines"},
        {"functions", FLAG_ALIAS, NULL, "granularity=functions", NULL},
        {"filefunctions", FLAG_ALIAS, NULL, "granularity=filefunctions", NULL},
        {"files", FLAG_ALIAS, NULL, "granularity=files", NULL},
        {"lines", FLAG_ALIAS, NULL, "granularity=lines", NULL},
        {"addresses", FLAG_ALIAS, NULL, "granularity=addresses", NULL},
        {"showcolumns", FLAG_SWITCH, &options->show_columns, NULL, "tell lines apart by column"},
        {"noinlines", FLAG_SWITCH, &options->no_inlines, NULL,
         "charge inlined functions to their caller"},

        {"sort", FLAG_CHOICE, &options->order, "flat|cum", NULL},
        {"flat", FLAG_ALIAS, NULL, "sort=flat", NULL},
        {"cum", FLAG_ALIAS, NULL, "sort=cum", "sort, or compare, by cumulative value"},
        {"nodecount", FLAG_INTEGER, &options->node_count, "N", "show at most N rows"},
        {"nodefraction", FLAG_REAL, &options->node_fraction, "F",
         "hide rows below this share of the total (0.005)"},
        {"edgefraction", FLAG_REAL, &options->edge_fraction, "F",
         "hide calls below this share (0.001)"},
        {"trim", FLAG_SWITCH, &options->trim, NULL, "-trim=false turns those three off"},
        {"drop_negative", FLAG_SWITCH, &options->drop_negative, NULL, "hide rows that got smaller"},

        {"focus", FLAG_TEXT, &filters[FILTER_FOCUS], "REGEX", "keep samples with a matching frame"},
        {"ignore", FLAG_TEXT, &filters[FILTER_IGNORE], "REGEX", "drop samples with one"},
        {"hide", FLAG_TEXT, &filters[FILTER_HIDE], "REGEX", "remove matching frames"},
        {"show", FLAG_TEXT, &filters[FILTER_SHOW], "REGEX", "remove all other frames"},
        {"show_from", FLAG_TEXT, &filters[FILTER_SHOW_FROM], "REGEX",
         "remove the callers of the outermost match"},
        {"prune_from", FLAG_TEXT, &filters[FILTER_PRUNE_FROM], "REGEX",
         "remove the callees of the innermost match"},
        {"tagfocus", FLAG_TEXT, &filters[FILTER_TAG_FOCUS], "[KEY=]SPEC",
         "keep samples by label: a regex, or a range such as 32kb:1mb"},
        {"tagignore", FLAG_TEXT, &filters[FILTER_TAG_IGNORE], "[KEY=]SPEC",
         "drop samples by label"},
        {"tagshow", FLAG_TEXT, &filters[FILTER_TAG_SHOW], "REGEX",
         "keep only labels with a matching key"},
        {"taghide", FLAG_TEXT, &filters[FILTER_TAG_HIDE], "REGEX", "remove those labels"},
        {"tagroot", FLAG_TEXT, &options->tag_root, "KEY,KEY",
         "add these labels as frames at the root"},
        {"tagleaf", FLAG_TEXT, &options->tag_leaf, "KEY,KEY", "add them at the leaf"},
        {"relative_percentages", FLAG_SWITCH, &options->relative_percentages, NULL,
         "take the total after the filters"},

        {"source_path", FLAG_TEXT, &options->source_path, "DIR:DIR",
         "where to look for source files"},
        {"trim_path", FLAG_TEXT, &options->trim_path, "DIR:DIR",
         "prefixes to drop from their paths"},
        {"intel_syntax", FLAG_SWITCH, &options->intel_syntax, NULL,
         "disassemble in Intel's syntax"},
        {"compact_labels", FLAG_SWITCH, &options->compact_labels, NULL, "leave out the header"},
        {"call_tree", FLAG_REFUSED, NULL, NULL, NULL},
        {0},
    };
    return KEEP(flags);
}

static struct flag *make_reading_flags(struct request *request)
{
    const struct flag flags[] = {
        {"base", FLAG_LIST, &request->bases, "PROFILE", "subtract this profile"},
        {"diff_base", FLAG_LIST, &request->diff_bases, "PROFILE",
         "the same, with percentages of its total"},
        {"normalize", FLAG_SWITCH, &request->normalize, NULL, "first scale to the base's total"},
        {"merge-names", FLAG_SWITCH, &request->options.merge_names, NULL,
         "merge functions and tags that print alike, as pprof does"},
        {"deskid", FLAG_SWITCH, &request->deskid, NULL,
         "correct another tool's timer profile for skid"},
        {"symbolize", FLAG_TEXT, &request->symbolize, "HOW",
         "none, local, force, demangle=none|templates|full; joined by :"},
        {"debug-dir", FLAG_LIST, &request->debug_folders, "DIR",
         "also look here for binaries and debug files"},
        {"all_frames", FLAG_SWITCH, &request->all_frames, NULL,
         "ignore the profile's own drop_frames"},
        {"skip-bad-lines", FLAG_SWITCH, &request->reading.skips_bad_lines, NULL,
         "count the lines of folded stacks that are no stacks, and go on"},
        {"dump", FLAG_INTEGER, &request->choice.dump, "N",
         "of a trace, take this dump and not the last; also written TRACE@N"},
        {"process", FLAG_TEXT, &request->choice.process, "PID|NAME",
         "of a trace, take one process"},
        {"heap", FLAG_TEXT, &request->choice.heap, "NAME", "of a trace, take one heap"},
        {"add_comment", FLAG_TEXT, &request->comment, "TEXT", "add a comment to the profile"},
        {"seconds", FLAG_INTEGER, &request->seconds, "N", "how long a URL should profile for"},
        {"timeout", FLAG_INTEGER, &request->timeout_seconds, "N", "seconds to wait for a URL"},
        {"buildid", FLAG_REFUSED, NULL, NULL, NULL},
        {"tools", FLAG_REFUSED, NULL, NULL, NULL},
        {"tls_cert", FLAG_REFUSED, NULL, NULL, NULL},
        {"tls_key", FLAG_REFUSED, NULL, NULL, NULL},
        {"tls_ca", FLAG_REFUSED, NULL, NULL, NULL},
        {"weblist", FLAG_REFUSED, NULL, NULL, NULL},
        {"eog", FLAG_REFUSED, NULL, NULL, NULL},
        {"evince", FLAG_REFUSED, NULL, NULL, NULL},
        {"gv", FLAG_REFUSED, NULL, NULL, NULL},
        {"kcachegrind", FLAG_REFUSED, NULL, NULL, NULL},
        {"topproto", FLAG_REFUSED, NULL, NULL, NULL},
        {0},
    };
    return KEEP(flags);
}

void request_start(struct request *request)
{
    *request = (struct request){.options = REPORT_DEFAULTS};
    request->shaping_flags = make_shaping_flags(request);
    request->reading_flags = make_reading_flags(request);
}

void request_destroy(struct request *request)
{
    string_list_destroy(&request->bases);
    string_list_destroy(&request->diff_bases);
    string_list_destroy(&request->debug_folders);
    free(request->shaping_flags);
    free(request->reading_flags);
}
