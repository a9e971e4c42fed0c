#include "base/file.h"
#include "base/gzip.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/verbs.h"
#include "enrich/local_symbols.h"
#include "formats/limits.h"
#include "formats/pprof.h"

// Anything else would lose its format by being written over.
static struct error *check_is_pprof(const char *path, bool *is_gzipped)
{
    AUTO(buffer_destroy) struct buffer bytes = {0}, inflated = {0};
    AUTO_PROFILE struct profile *profile = profile_create();
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (is_file)
        TRY(file_read(path, LIMIT_INPUT_BYTES, &bytes));
    *is_gzipped = gzip_detect(bytes.data, bytes.size);
    if (*is_gzipped)
        TRY(gzip_inflate(bytes.data, bytes.size, LIMIT_INPUT_BYTES, &inflated));
    struct buffer *contents = *is_gzipped ? &inflated : &bytes;
    struct error *err = pprof_read(buffer_text(contents), contents->size, profile);
    bool is_pprof = is_file && !err && profile->sample_types.count;
    error_destroy(err);
    return is_pprof
               ? NULL
               : error_create("%s is not a pprof file, so -o must say where the named profile goes",
                              path);
}

static struct error *symbolize(struct request *request, const struct string_list *operands,
                               bool forces)
{
    AUTO(inputs_destroy) struct inputs inputs = {0};
    size_t count = operands->list.count,
           first = count ? inputs_start(&inputs, request, operands->list.items, count) : 0;
    if (count - first != 1)
        return error_create("symbolize takes one profile, after its binary if that has moved");
    const char *source = operands->list.items[first];
    if (request->output)
        TRY(formats_check_output(request->output));
    TRY(inputs_read(&inputs, request, &source, 1, &inputs.profile));
    bool is_gzipped = true;
    if (!request->output)
        TRY(check_is_pprof(source, &is_gzipped));

    AUTO(buffer_destroy) struct buffer remarks = {0}, bytes = {0};
    size_t renamed =
        local_symbols_apply(inputs.profile, &inputs.binaries,
                            forces ? NAME_ALL_AFRESH : NAME_WHAT_LACKS_LINES, &remarks);
    console_remark(&remarks);
    if (!renamed && remarks.size)
        return error_create("no frame of %s could be named; nothing was written", inputs.name);
    if (request->output) {
        TRY(formats_write_file(inputs.profile, request->output));
    } else if (renamed) {
        TRY(formats_write(inputs.profile, is_gzipped ? FORMAT_PPROF : FORMAT_PLAIN_PPROF, 0, &bytes,
                          NULL));
        TRY(file_replace(source, bytes.data, bytes.size));
    }
    console_note("named %zu of the %zu locations in %s", renamed, inputs.profile->locations.count,
                 request->output ? request->output : source);
    return NULL;
}

int verb_symbolize(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    bool forces = false;
    const struct flag flags[] = {
        {"debug-dir", FLAG_LIST, &request.debug_folders, "DIR",
         "look here for binaries and debug files"},
        {"force", FLAG_SWITCH, &forces, NULL, "also replace the names that the profile has"},
        {"o", FLAG_TEXT, &request.output, "FILE", "write here, and not over the profile"},
        {"output", FLAG_TEXT, &request.output, "FILE", NULL},
        {0},
    };
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){flags, NULL}, arguments, false, &operands,
                    &status))
        return status;
    return console_conclude(symbolize(&request, &operands, forces));
}
