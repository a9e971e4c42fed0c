#include "cli/inputs.h"

#include <assert.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/sources.h"
#include "enrich/local_symbols.h"
#include "enrich/readable_names.h"
#include "enrich/skid.h"
#include "net/fetch.h"
#include "profile/compare.h"
#include "profile/frame_filter.h"
#include "profile/line_up.h"
#include "profile/merge.h"
#include "report/findings.h"
#include "report/view.h"

struct symbolize_mode {
    bool is_local, forces, demangles, renames;
    enum demangle_detail detail;
};

static struct error *parse_mode(const char *text, struct symbolize_mode *mode)
{
    static const char *const details[] = {[DEMANGLE_SCOPE] = "demangle=default",
                                          [DEMANGLE_TEMPLATES] = "demangle=templates",
                                          [DEMANGLE_SIGNATURE] = "demangle=full"};
    *mode = (struct symbolize_mode){.is_local = true, .demangles = true};
    AUTO_FREE char *copy = memory_copy_string(text ? text : "");
    for (char *rest = copy, *word; (word = strsep(&rest, ":"));) {
        size_t detail = 0;
        while (detail < COUNT_OF(details) && !text_equal(word, details[detail]))
            detail++;
        if (detail < COUNT_OF(details)) {
            mode->detail =
                detail == DEMANGLE_SIGNATURE ? DEMANGLE_FULL : (enum demangle_detail)detail;
            mode->renames |= detail != DEMANGLE_SCOPE;
        } else if (text_equal(word, "none") || text_equal(word, "no")) {
            *mode = (struct symbolize_mode){0};
        } else if (text_equal(word, "demangle=none")) {
            mode->demangles = false;
            mode->renames = true;
        } else if (text_equal(word, "force")) {
            mode->forces = mode->renames = true;
        } else if (text_equal(word, "remote")) {
            mode->is_local = false;
        } else if (*word && !text_equal(word, "local") && !text_equal(word, "fastlocal")) {
            return error_create("-symbolize has no mode %s", word);
        }
    }
    return NULL;
}

static bool chooses(const struct request *request, int64_t dump)
{
    return dump || request->choice.dump || request->choice.process || request->choice.heap;
}

struct error *inputs_adopt(struct inputs *inputs, const struct request *request, const char *source,
                           struct contents *contents, int64_t dump, struct profile **profile)
{
    if (contents->trace) {
        struct trace_choice choice = request->choice;
        choice.dump = dump ? dump : choice.dump;
        choice.sample_type = request->options.sample_index;
        choice.left_out = &inputs->left_out;
        inputs->left_out.size = 0;
        TRY(error_wrap(trace_make_profile(contents->trace, &choice, profile), "%s", source));
    } else if (chooses(request, dump)) {
        return error_create("%s is no trace, so --dump, --process and --heap do not apply; "
                            "-tagfocus picks a pid or a heap",
                            source);
    } else {
        *profile = contents->profile;
        contents->profile = NULL;
    }
    assert(*profile);
    // As in pprof, so that a binary has a mapping to belong to.
    if (!(*profile)->mappings.count) {
        VECTOR_PUSH(&(*profile)->mappings, {0});
        VECTOR_EACH (location, &(*profile)->locations)
            location->mapping = 0;
    }
    struct mapping *main_binary = &(*profile)->mappings.items[0];
    if (inputs->binaries.given && !main_binary->file)
        main_binary->file = profile_intern(*profile, inputs->binaries.given);
    return request->deskid
               ? error_wrap(enrich_skid_correct(*profile, &inputs->binaries), "%s", source)
               : NULL;
}

static struct error *read_one(struct inputs *inputs, const struct request *request,
                              const char *source, struct profile **profile)
{
    AUTO(contents_destroy) struct contents contents = {0};
    int64_t dump = 0;
    TRY(sources_read(request, source, &contents, &dump));
    return inputs_adopt(inputs, request, source, &contents, dump, profile);
}

size_t inputs_start(struct inputs *inputs, struct request *request, const char *const *operands,
                    size_t count)
{
    VECTOR_PUSH(&request->debug_folders.list, NULL);
    inputs->binaries.debug_folders = request->debug_folders.list.items;
    inputs->binaries.given = count > 1 && binaries_is_binary(*operands) ? *operands : NULL;
    inputs->name = fetch_public_name(operands[inputs->binaries.given != NULL]);
    return inputs->binaries.given != NULL;
}

struct error *inputs_read(struct inputs *inputs, const struct request *request,
                          const char *const *sources, size_t count, struct profile **sum)
{
    if (count == 1)
        return read_one(inputs, request, *sources, sum);
    AUTO(merger_destroy) struct merger merger = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_PROFILE struct profile *profile = NULL;
        console_progress("reading %zu of %zu", i + 1, count);
        TRY(read_one(inputs, request, sources[i], &profile));
        if (merger.sum && !request->options.merge_names)
            line_up_functions(profile, merger.sum, false);
        TRY(error_wrap(merger_add(&merger, profile), "cannot add %s to %s", sources[i],
                       sources[0]));
    }
    bool has_mixed_periods = merger.has_mixed_periods;
    *sum = merger_finish(&merger);
    if (has_mixed_periods && text_equal(profile_text(*sum, (*sum)->period_type.type), "space"))
        profile_add_comment(*sum, NOISE_MIXED_PERIODS);
    return NULL;
}

static void warn_of_losses(const struct profile *profile)
{
    AUTO(buffer_destroy) struct buffer warning = {0};
    findings_print_warning(profile, &warning);
    console_remark(&warning);
}

struct error *inputs_complete(struct inputs *inputs, const struct request *request)
{
    assert(inputs->profile);
    struct symbolize_mode mode;
    TRY(parse_mode(request->symbolize, &mode));
    AUTO(buffer_destroy) struct buffer remarks = {0};
    if (inputs->profile->locations.count > 100000)
        console_progress("naming addresses");
    enum naming naming =
        *inputs->binaries.debug_folders ? NAME_WHAT_LACKS_LINES : NAME_WHAT_HAS_NONE;
    if (mode.is_local)
        local_symbols_apply(inputs->profile, &inputs->binaries,
                            mode.forces ? NAME_ALL_AFRESH : naming, &remarks);
    if (request->comment)
        profile_add_comment(inputs->profile, request->comment);
    if (inputs->is_quiet)
        return NULL;
    warn_of_losses(inputs->profile);
    console_remark(&remarks);
    return NULL;
}

static struct error *subtract(struct inputs *inputs, struct request *request, struct profile *base,
                              bool keeps_base)
{
    if (!request->options.merge_names)
        line_up_functions(base, inputs->profile, true);
    if (!request->options.errors)
        return compare_subtract(&inputs->profile, base, keeps_base, request->normalize);
    struct subtraction *subtraction = &request->options.subtraction;
    *subtraction =
        (struct subtraction){.normalizes = request->normalize, .is_relative_to_base = keeps_base};
    TRY(compare_pair(&inputs->profile, base, &subtraction->pairing));
    compare_add_changes(inputs->profile, &subtraction->pairing, request->normalize);
    return NULL;
}

struct error *inputs_load(struct inputs *inputs, struct request *request,
                          const char *const *operands, size_t count)
{
    bool keeps_base = request->diff_bases.list.count;
    const struct string_list *bases = keeps_base ? &request->diff_bases : &request->bases;
    if (keeps_base && request->bases.list.count)
        return error_create("-base and -diff_base exclude each other");
    if (request->normalize && !bases->list.count)
        return error_create("-normalize needs -base or -diff_base");
    size_t skipped = inputs_start(inputs, request, operands, count);
    TRY(inputs_read(inputs, request, operands + skipped, count - skipped, &inputs->profile));
    if (bases->list.count) {
        AUTO_PROFILE struct profile *base = NULL;
        TRY(inputs_read(inputs, request, bases->list.items, bases->list.count, &base));
        TRY(error_wrap(subtract(inputs, request, base, keeps_base), "cannot subtract %s from %s",
                       bases->list.items[0], inputs->name));
    }
    return inputs_complete(inputs, request);
}

struct error *inputs_load_trace(struct request *request, const char *const *operands, size_t count,
                                struct trace **trace)
{
    AUTO(inputs_destroy) struct inputs inputs = {0};
    AUTO(contents_destroy) struct contents contents = {0};
    int64_t dump = 0;
    request->choice.keeps_times = true;
    if (count > 1 || request->bases.list.count || request->diff_bases.list.count) {
        TRY(inputs_load(&inputs, request, operands, count));
    } else {
        inputs_start(&inputs, request, operands, count);
        TRY(sources_read(request, *operands, &contents, &dump));
        if (contents.trace && !chooses(request, dump)) {
            inputs.profile = profile_create();
            trace_add_health(contents.trace, &request->choice, inputs.profile);
            warn_of_losses(inputs.profile);
            *trace = contents.trace;
            contents.trace = NULL;
            return NULL;
        }
        TRY(inputs_adopt(&inputs, request, *operands, &contents, dump, &inputs.profile));
        TRY(inputs_complete(&inputs, request));
    }
    AUTO(view_destroy) struct view view = {0};
    request->options.merge_names = true;
    TRY(error_wrap(view_prepare(&view, inputs.profile, &request->options), "%s", inputs.name));
    view_apply_to_profile(&view);
    return formats_make_trace(inputs.profile, view.column, trace, NULL);
}

struct error *inputs_tidy(struct inputs *inputs, const struct request *request)
{
    struct symbolize_mode mode;
    TRY(parse_mode(request->symbolize, &mode));
    if (mode.demangles)
        readable_names_apply(inputs->profile,
                             request->options.full_names ? DEMANGLE_FULL : mode.detail,
                             !request->options.merge_names, mode.renames);
    VECTOR_EACH (function, &inputs->profile->functions)
        if (!mode.demangles && mode.renames && function->system_name)
            function->name = function->system_name;
    return request->all_frames
               ? NULL
               : error_wrap(frame_filter_drop_uninteresting(inputs->profile), "%s", inputs->name);
}

void inputs_destroy(struct inputs *inputs)
{
    profile_destroy(inputs->profile);
    binaries_destroy(&inputs->binaries);
    buffer_destroy(&inputs->left_out);
    free(inputs->name);
}
