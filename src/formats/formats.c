#include "formats/formats.h"

#include <errno.h>
#include <strings.h>

#include "base/file.h"
#include "base/gzip.h"
#include "base/text.h"
#include "formats/folded.h"
#include "formats/limits.h"
#include "formats/perf_script.h"
#include "formats/perfetto.h"
#include "formats/pprof.h"
#include "formats/speedscope.h"

static text_reader *choose_text_reader(struct text_lines *lines)
{
    static const char *const contention[] = {"--- contentionz ",
                                             "--- mutex:", "--- contention:", NULL};
    const char *first = text_lines_take(lines), *second = text_lines_peek(lines);
    lines->next = 0;
    if (!first)
        return folded_read;
    if (text_starts_with(first, "--- heapz") ||
        (second && text_starts_with(second, "format") && strstr(second, "java")))
        return legacy_java_read;
    if (text_starts_with(first, "heap profile:"))
        return legacy_heap_read;
    if (text_starts_with(first, "heap_v2/"))
        return legacy_jemalloc_read;
    if (text_starts_with_any(first, contention))
        return legacy_contention_read;
    if (text_starts_with(first, "--- threadz") || text_starts_with(first, "--- Thread "))
        return legacy_thread_read;
    if (text_starts_with(first + strcspn(first, " "), " profile: total "))
        return legacy_count_read;
    return perf_script_detect(first) ? perf_script_read : folded_read;
}

static struct error *read_text(struct buffer *bytes, const struct read_options *options,
                               struct profile *profile)
{
    AUTO(text_lines_destroy) struct text_lines lines;
    TRY(text_lines_split(&lines, bytes));
    const char *first = text_lines_take(&lines);
    if (first && (strncasecmp(first, "<!doctype", 9) == 0 || strncasecmp(first, "<html", 5) == 0))
        return text_lines_fault(&lines,
                                "this is an HTML page, perhaps a server's error, and no profile");
    if (first && (text_starts_with(first, "{\"") || text_equal(first, "{")))
        return text_lines_fault(&lines, "this is JSON, which trueprof does not read");
    lines.next = 0;
    lines.may_skip_bad = options->skips_bad_lines;
    return choose_text_reader(&lines)(&lines, profile);
}

static struct error *read_contents(struct buffer *contents, const struct read_options *options,
                                   struct profile *profile)
{
    const char *start = buffer_text(contents);
    if (contents->size == 0)
        return error_create("it is empty");
    if (text_starts_with(start, "PERFILE2"))
        return error_create(
            "this is perf's own file; pipe `perf script -i FILE` to trueprof, and read -");
    if (text_starts_with(start, "\177ELF"))
        return error_create("this is a binary; a profile must follow it");
    if (legacy_cpu_detect(start, contents->size))
        return legacy_cpu_read(start, contents->size, profile);
    if (text_lines_detect(start, contents->size))
        return read_text(contents, options, profile);
    return error_wrap(pprof_read(start, contents->size, profile), "not a valid pprof profile");
}

// A trace's first byte is a newline, so text may look like one; but no trace is text throughout.
static bool is_trace(struct buffer *head)
{
    enum {
        STEP = 512
    };
    bool is_framed = perfetto_detect(buffer_text(head), head->size);
    for (size_t at = 0; is_framed && at < head->size; at += STEP)
        if (!text_lines_detect(head->data + at, head->size - at))
            return true;
    return false;
}

void contents_destroy(struct contents *contents)
{
    profile_destroy(contents->profile);
    trace_destroy(contents->trace);
    *contents = (struct contents){0};
}

struct error *formats_read(const char *name, struct buffer *bytes,
                           const struct read_options *options, struct contents *result)
{
    AUTO(buffer_destroy) struct buffer contents = *bytes;
    *bytes = (struct buffer){0};
    *result = (struct contents){0};
    bool was_gzipped = gzip_detect(contents.data, contents.size);
    if (was_gzipped) {
        AUTO(buffer_destroy) struct buffer packed = contents;
        contents = (struct buffer){0};
        TRY(error_wrap(gzip_inflate(packed.data, packed.size, LIMIT_INPUT_BYTES, &contents), "%s",
                       name));
    }
    const char *stage = was_gzipped ? ", inflated" : "";
    if (is_trace(&contents))
        return error_wrap(perfetto_read(&contents, -1, &result->trace), "%s%s", name, stage);
    AUTO_PROFILE struct profile *read = profile_create();
    TRY(error_wrap(read_contents(&contents, options, read), "%s%s", name, stage));
    result->profile = read;
    read = NULL;
    return NULL;
}

struct error *formats_read_fd(const char *name, int fd, const struct read_options *options,
                              struct contents *contents)
{
    enum {
        HEAD_SIZE = 1 << 16
    };
    AUTO(buffer_destroy) struct buffer bytes = {0};
    *contents = (struct contents){0};
    for (ssize_t got = 1; got && bytes.size < HEAD_SIZE; bytes.size += (size_t)MAX(got, 0)) {
        got = read(fd, buffer_reserve(&bytes, HEAD_SIZE), HEAD_SIZE);
        if (got < 0 && errno != EINTR)
            return error_from_errno("cannot read %s", name);
    }
    bool has_more = bytes.size >= HEAD_SIZE;
    if (is_trace(&bytes))
        return error_wrap(perfetto_read(&bytes, has_more ? fd : -1, &contents->trace), "%s", name);
    if (has_more)
        TRY(file_read_fd(fd, name, LIMIT_INPUT_BYTES, &bytes));
    return formats_read(name, &bytes, options, contents);
}

struct error *formats_make_trace(const struct profile *profile, uint32_t column,
                                 struct trace **trace, struct buffer *left_out)
{
    AUTO(buffer_destroy) struct buffer bytes = {0};
    TRY(formats_write(profile, FORMAT_PERFETTO, column, &bytes, left_out));
    return perfetto_read(&bytes, -1, trace);
}

enum output_format formats_by_extension(const char *path)
{
    static const struct {
        const char *extension;
        enum output_format format;
    } known[] = {
        {".pb", FORMAT_PLAIN_PPROF},      {".folded", FORMAT_FOLDED},
        {".collapsed", FORMAT_FOLDED},    {".json", FORMAT_SPEEDSCOPE},
        {".pftrace", FORMAT_PERFETTO},    {".perfetto-trace", FORMAT_PERFETTO},
        {".html", FORMAT_UNWRITTEN},      {".sqlite", FORMAT_UNWRITTEN},
        {".svg", FORMAT_UNWRITTEN},       {".png", FORMAT_UNWRITTEN},
        {".pdf", FORMAT_UNWRITTEN},       {".dot", FORMAT_UNWRITTEN},
        {".callgrind", FORMAT_UNWRITTEN}, {".txt", FORMAT_UNWRITTEN},
        {".gif", FORMAT_UNWRITTEN},       {".ps", FORMAT_UNWRITTEN},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_ends_with(path, known[i].extension))
            return known[i].format;
    return FORMAT_PPROF;
}

struct error *formats_write(const struct profile *profile, enum output_format format,
                            uint32_t column, struct buffer *out, struct buffer *left_out)
{
    if (format == FORMAT_PERFETTO) {
        AUTO(perfetto_writer_cleanup)
        struct perfetto_writer *writer = perfetto_writer_create(false);
        perfetto_writer_add(writer, profile, column, out, left_out);
        return NULL;
    }
    AUTO(buffer_destroy) struct buffer plain = {0};
    if (format == FORMAT_SPEEDSCOPE)
        return speedscope_write(profile, column, out);
    if (format == FORMAT_FOLDED)
        folded_write(profile, column, out);
    else
        pprof_write(profile, format == FORMAT_PPROF ? &plain : out);
    if (format == FORMAT_PPROF)
        gzip_deflate(plain.data, plain.size, out);
    return NULL;
}

struct error *formats_check_output(const char *path)
{
    if (formats_by_extension(path) == FORMAT_UNWRITTEN)
        return error_create("cannot write %s in the format that its name promises; use .pb.gz, "
                            ".pftrace, .folded or .speedscope.json",
                            path);
    return file_check_replaceable(path);
}

struct error *formats_write_file(const struct profile *profile, const char *path)
{
    AUTO(buffer_destroy) struct buffer bytes = {0};
    TRY(formats_write(profile, formats_by_extension(path), profile_default_column(profile), &bytes,
                      NULL));
    return file_replace(path, bytes.data, bytes.size);
}
