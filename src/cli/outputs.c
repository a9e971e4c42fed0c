#include "cli/outputs.h"

#include <errno.h>

#include "base/command.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "enrich/skid.h"

const struct output outputs[] = {
    {"top", report_top, HAS_JSON | HAS_ERRORS, 0, "the functions that cost most"},
    {"text", report_top, HAS_JSON | HAS_ERRORS, 0, NULL},
    {"tree", report_tree, HAS_ERRORS, 0, "each of them between its callers and callees"},
    {"peek", report_tree, TAKES_PATTERN | HAS_ERRORS, 0, "the same, for matching functions"},
    {"list", report_list, TAKES_PATTERN | HAS_ERRORS, 0, "their source"},
    {"disasm", report_disasm, TAKES_PATTERN | HAS_ERRORS, 0, "their machine code"},
    {"traces", report_traces, HAS_ERRORS, 0, "every sample"},
    {"tags", report_tags, HAS_JSON | HAS_ERRORS, 0, "totals by label"},
    {"raw", report_raw, 0, 0, "the file's entries"},
    {"comments", report_comments, 0, 0, "its comments"},
    {"callgrind", report_callgrind, 0, 0, "the call graph, for KCachegrind"},
    {"dot", report_dot, HAS_ERRORS, 0, "the call graph, for Graphviz"},
    {"svg", report_dot, IS_PICTURE | IS_BINARY | HAS_ERRORS, 0,
     "a picture of it; also -png, -pdf, -ps and -gif"},
    {"png", report_dot, IS_PICTURE | IS_BINARY | HAS_ERRORS, 0, NULL},
    {"pdf", report_dot, IS_PICTURE | IS_BINARY | HAS_ERRORS, 0, NULL},
    {"ps", report_dot, IS_PICTURE | IS_BINARY | HAS_ERRORS, 0, NULL},
    {"gif", report_dot, IS_PICTURE | IS_BINARY | HAS_ERRORS, 0, NULL},
    {"proto", NULL, IS_BINARY, FORMAT_PPROF, "a pprof file"},
    {"perfetto", NULL, IS_BINARY, FORMAT_PERFETTO, "a Perfetto trace"},
    {"folded", NULL, 0, FORMAT_FOLDED, "folded stacks, for flame graphs"},
    {"speedscope", NULL, 0, FORMAT_SPEEDSCOPE, "a file for speedscope"},
    {0},
};

const struct output *outputs_find(const char *name)
{
    for (const struct output *output = outputs; output->name; output++)
        if (text_equal(output->name, name))
            return output;
    return NULL;
}

const struct output *outputs_for_file(const char *path)
{
    const char *dot = strrchr(path_base(path), '.');
    const struct output *named = text_starts_with(path_base(path), "callgrind.")
                                     ? outputs_find("callgrind")
                                 : dot ? outputs_find(dot + 1)
                                       : NULL;
    if (named && (named->report == report_dot || named->report == report_callgrind))
        return named;
    enum output_format format = formats_by_extension(path);
    for (const struct output *output = outputs; output->name; output++)
        if (!output->report &&
            output->format == (format == FORMAT_PLAIN_PPROF ? FORMAT_PPROF : format))
            return output;
    return NULL;
}

static struct image *image_of(void *binaries, const struct profile *profile, uint32_t mapping)
{
    return binaries_image(binaries, profile, mapping);
}

static void describe(void *binaries, struct image *image, uint64_t address, struct buffer *out)
{
    binaries_describe(binaries, image, address, out);
}

static bool names_file(void *binaries, struct image *image, uint64_t address, const char *path)
{
    return binaries_names_file(binaries, image, address, path);
}

struct error *outputs_prepare(struct view *view, struct inputs *inputs,
                              const struct request *request, struct buffer *remarks)
{
    struct report_options options = request->options;
    options.terminal = request->output ? (struct terminal){0} : console_terminal(STDOUT_FILENO);
    options.remarks = remarks;
    TRY(error_wrap(view_prepare(view, inputs->profile, &options), "%s", inputs->name));
    view->code = (struct code_finder){&inputs->binaries, image_of, describe, names_file};
    return NULL;
}

struct error *outputs_deliver(const struct buffer *bytes, const char *path)
{
    return path && !text_equal(path, "-") ? file_replace(path, bytes->data, bytes->size)
                                          : console_print(bytes);
}

static bool is_from_go(const struct profile *profile)
{
    VECTOR_EACH (function, &profile->functions)
        if (text_ends_with(profile_text(profile, function->file), ".go"))
            return true;
    return false;
}

static struct error *draw(const char *format, struct buffer *bytes)
{
    AUTO(buffer_destroy) struct buffer graph = *bytes;
    *bytes = (struct buffer){0};
    console_progress("drawing");
    struct error *err = command_filter((const char *[]){"dot", "-T", format, NULL}, &graph, bytes);
    return err && err->system_code == ENOENT
               ? error_wrap(err, "a picture takes Graphviz (Debian's graphviz)")
               : err;
}

// As pprof does when a binary format has nowhere else to go.
static char *unused_name(const struct output *output)
{
    for (unsigned number = 1;; number++) {
        char *path = string_format("profile%03u.%s", number,
                                   output->report                      ? output->name
                                   : output->format == FORMAT_PERFETTO ? "pftrace"
                                                                       : "pb.gz");
        if (access(path, F_OK) != 0)
            return path;
        free(path);
    }
}

static struct error *make(const struct output *output, const char *pattern, struct inputs *inputs,
                          const struct request *request, struct buffer *bytes,
                          struct buffer *remarks)
{
    struct request adjusted = *request;
    bool is_rewrite = !output->report && (output->traits & IS_BINARY);
    adjusted.options.merge_names |= is_rewrite;
    if (!is_rewrite)
        TRY(inputs_tidy(inputs, request));
    AUTO(view_destroy) struct view view = {0};
    TRY(outputs_prepare(&view, inputs, &adjusted, remarks));
    if (!output->report) {
        bool is_plain = output->format == FORMAT_PPROF && request->output &&
                        formats_by_extension(request->output) == FORMAT_PLAIN_PPROF;
        view_apply_to_profile(&view);
        TRY(formats_write(inputs->profile, is_plain ? FORMAT_PLAIN_PPROF : output->format,
                          view.column, bytes, &inputs->left_out));
        if (inputs->left_out.size)
            view_remark(&view, "the new file lacks %s", buffer_text(&inputs->left_out));
        return NULL;
    }
    if ((output->report == report_list || output->report == report_disasm) &&
        enrich_skid_applies(inputs->profile) && is_from_go(inputs->profile))
        view_remark(&view, "Go's profiler blames the instruction after the slow one; --deskid, "
                           "with the binary, corrects that");
    if (!pattern && (output->traits & HAS_ERRORS))
        view_shorten_names(&view);
    TRY(output->report(&view, pattern, bytes));
    return output->traits & IS_PICTURE ? draw(output->name, bytes) : NULL;
}

struct error *outputs_produce(const struct output *output, const char *pattern,
                              struct inputs *inputs, const struct request *request)
{
    if (request->options.json && !(output->traits & HAS_JSON))
        return error_create("%s has no --json; top, tags and diff do", output->name);
    if (request->options.errors && !(output->traits & HAS_ERRORS))
        return error_create("%s has no room for --errors; the reports that print figures do",
                            output->name);
    if (request->options.subtraction.pairing.column_count && !(output->traits & HAS_ERRORS))
        return error_create("%s needs the base subtracted; start again without --errors",
                            output->name);
    AUTO(buffer_destroy) struct buffer bytes = {0}, remarks = {0};
    struct error *err = make(output, pattern, inputs, request, &bytes, &remarks);
    console_remark(&remarks);
    TRY(err);
    // pprof sends a binary format down a pipe too, but never to a terminal.
    if (request->output || !(output->traits & IS_BINARY) || !isatty(STDOUT_FILENO))
        return outputs_deliver(&bytes, request->output);
    AUTO_FREE char *path = unused_name(output);
    TRY(outputs_deliver(&bytes, path));
    console_note("wrote %s", path);
    return NULL;
}
