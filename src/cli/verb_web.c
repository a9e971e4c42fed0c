#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/series.h"
#include "cli/verbs.h"
#include "net/fetch.h"
#include "net/serve.h"
#include "profile/columns.h"
#include "web/page.h"

// Adding up the dumps of one process would count its heap once for each.
static bool is_one_recording(const struct series_dump *first, const struct series_dump *dump)
{
    bool is_same = false;
    if (dump->source == first->source)
        return true;
    compare_processes(first->profile, dump->profile, &is_same);
    return is_same && profile_find_sample_type(dump->profile, "inuse_space") != PROFILE_NONE;
}

// Leaves the series empty as soon as the sources prove to be of several recordings.
static struct error *read_if_one_recording(struct series *series, struct inputs *inputs,
                                           const struct request *request,
                                           const char *const *sources, size_t count)
{
    for (size_t i = 0, checked = 0; i < count; i++) {
        TRY(series_read(series, inputs, request, sources + i, 1));
        for (; checked < series->list.count; checked++) {
            if (!is_one_recording(series->list.items, &series->list.items[checked])) {
                series_destroy(series);
                return NULL;
            }
        }
    }
    return NULL;
}

static struct error *load(struct inputs *inputs, struct request *request,
                          const struct string_list *operands, struct page *page)
{
    const char *const *sources = operands->list.items;
    size_t count = operands->list.count;
    if (request->bases.list.count || request->diff_bases.list.count) {
        request->options.errors = true; // which keeps both sides
        return inputs_load(inputs, request, sources, count);
    }
    size_t first = inputs_start(inputs, request, sources, count);
    bool can_read_twice = true;
    struct stat status;
    for (size_t i = first; count - first > 1 && i < count; i++)
        can_read_twice &= stat(sources[i], &status) == 0 && S_ISREG(status.st_mode);
    AUTO(series_destroy) struct series series = {0};
    if (can_read_twice)
        TRY(read_if_one_recording(&series, inputs, request, sources + first, count - first));
    if (!series.list.count) {
        TRY(inputs_read(inputs, request, sources + first, count - first, &inputs->profile));
        return inputs_complete(inputs, request);
    }
    if (series.list.count > 1)
        TRY(series_put_in_order(&series));
    VECTOR_EACH (dump, &series.list) {
        uint32_t column = profile_find_sample_type(dump->profile, "inuse_space");
        if (column != PROFILE_NONE)
            VECTOR_PUSH(&page->timeline,
                        {(double)value_subtract(dump->time_ns, series.list.items[0].time_ns) /
                             NS_PER_SECOND,
                         columns_sum(dump->profile, column)});
    }
    const struct series_dump *last = &series.list.items[--series.list.count];
    inputs->profile = last->profile;
    free(inputs->name);
    inputs->name = fetch_public_name(last->source);
    return inputs_complete(inputs, request);
}

static struct error *make_data(struct request *request, const struct string_list *operands,
                               struct buffer *data)
{
    if (request->options.mean || request->options.divide_by != 1 || request->options.json ||
        request->options.drop_negative)
        return error_create("the page takes no -mean, -divide_by, -drop_negative or --json");
    AUTO(inputs_destroy) struct inputs inputs = {0};
    AUTO(page_destroy) struct page page = {0};
    TRY(load(&inputs, request, operands, &page));
    TRY(inputs_tidy(&inputs, request));
    page_measure(&page, inputs.profile, &request->options.subtraction);
    AUTO(view_destroy) struct view view = {0};
    AUTO(buffer_destroy) struct buffer remarks = {0};
    request->options.errors = false; // a page without intervals says why
    TRY(outputs_prepare(&view, &inputs, request, &remarks));
    page_write_data(&page, &view, path_base(inputs.name), data);
    console_remark(&remarks);
    return NULL;
}

static void open_browser(const char *url)
{
    const char *chosen = getenv("BROWSER");
    if (!chosen && !getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))
        return;
    char *words[] = {(char *)(chosen ? chosen : "xdg-open"), (char *)url, NULL};
    if (posix_spawnp(&(pid_t){0}, words[0], NULL, NULL, words, environ) != 0)
        console_note("%s could not be run, so open that address yourself", words[0]);
}

struct error *verb_web_show(struct request *request, const struct string_list *operands)
{
    if (!operands->list.count)
        return error_create("web takes a profile");
    if (request->output && request->http)
        return error_create("-http serves the page, and -o saves it; give one of them");
    AUTO(server_destroy) struct server server = {.fd = -1};
    if (!request->output)
        TRY(server_listen(&server, request->http ? request->http : ":0"));
    else if (text_ends_with(request->output, ".html") || text_ends_with(request->output, ".htm"))
        TRY(file_check_replaceable(request->output));
    else if (!text_equal(request->output, "-"))
        return error_create("the page's name must end in .html, and %s does not", request->output);
    AUTO(buffer_destroy) struct buffer data = {0}, html = {0};
    TRY(make_data(request, operands, &data));
    page_write_html(request->output ? &data : NULL, &html);
    if (request->output)
        return outputs_deliver(&html, request->output);

    const struct resource resources[] = {{"/", "text/html; charset=utf-8", &html},
                                         {"/data", "application/octet-stream", &data},
                                         {0}};
    TRY(server_start(&server, resources));
    console_note("serving %s%s; press Ctrl-C to stop", server.url,
                 server.is_on_loopback ? "" : " to anyone who can reach it, source included");
    if (!request->no_browser)
        open_browser(server.url);
    signal(SIGPIPE, SIG_IGN);
    for (;;)
        pause();
}

int verb_web(const struct verb *verb, char **arguments)
{
    AUTO(request_destroy) struct request request;
    request_start(&request);
    const struct flag flags[] = {REQUEST_WEB_FLAGS(request), {0}};
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(
            verb,
            (const struct flag *[]){flags, request.shaping_flags, request.reading_flags, NULL},
            arguments, false, &operands, &status))
        return status;
    return console_conclude(verb_web_show(&request, &operands));
}
