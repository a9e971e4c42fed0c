// A libFuzzer target for one reader, chosen by -DTEXT_READER=NAME or -DBINARY_READER=NAME.
// -DTRACE_READER is Perfetto's. With none it takes any input, as the command line does. What is
// read is then reported on.
#include "formats/folded.h"
#include "formats/formats.h"
#include "formats/perf_script.h"
#include "formats/perfetto.h"
#include "formats/pprof.h"
#include "profile/frame_filter.h"
#include "profile/trace_profile.h"
#include "report/reports.h"

static struct error *read_input(struct buffer *bytes, struct profile **profile)
{
#if defined(TEXT_READER)
    // A reader is only ever given text whose first line has its signature.
    struct buffer text = {0};
    buffer_puts(&text, SIGNATURE);
    buffer_append(&text, bytes->data, bytes->size);
    AUTO(text_lines_destroy) struct text_lines lines;
    TRY(text_lines_split(&lines, &text));
    return TEXT_READER(&lines, *profile = profile_create());
#elif defined(BINARY_READER)
    return BINARY_READER(buffer_text(bytes), bytes->size, *profile = profile_create());
#else
    AUTO(contents_destroy) struct contents contents = {0};
#if defined(TRACE_READER)
    TRY(perfetto_read(bytes, -1, &contents.trace));
#else
    TRY(formats_read("input", bytes, &(struct read_options){0}, &contents));
#endif
    *profile = contents.profile;
    contents.profile = NULL;
    return contents.trace ? trace_make_profile(contents.trace, &(struct trace_choice){0}, profile)
                          : NULL;
#endif
}

// What we write must always read back.
static void check_rewriting(const struct profile *profile)
{
    AUTO(buffer_destroy) struct buffer bytes = {0};
    AUTO_PROFILE struct profile *again = profile_create();
    pprof_write(profile, &bytes);
    if (pprof_read(bytes.data, bytes.size, again) || again->samples.count != profile->samples.count)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static report_function *const reports[] = {report_top,      report_tree, report_tags,
                                               report_traces,   report_raw,  report_dot,
                                               report_callgrind};
    AUTO(buffer_destroy) struct buffer bytes = {0}, text = {0};
    buffer_append(&bytes, data, size);
    AUTO_PROFILE struct profile *profile = NULL;
    struct error *err = read_input(&bytes, &profile);
    AUTO(view_destroy) struct view view = {0};
    struct report_options options = REPORT_DEFAULTS;
    options.errors = size % 3 == 0;
    if (!err)
        check_rewriting(profile);
    err = err ? err : frame_filter_drop_uninteresting(profile);
    err = err ? err : view_prepare(&view, profile, &options);
    error_destroy(err ? err : reports[size % COUNT_OF(reports)](&view, NULL, &text));
    return 0;
}
