#include "cli/push.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/console.h"
#include "net/fetch.h"

static void warn(const char *text)
{
    console_note("%s", text);
}

static struct error *set_url(struct push *push)
{
    AUTO_FREE char *public = fetch_public_name(push->url);
    if (!text_equal(public, push->url))
        return error_create(
            "anyone can read a command line, so credentials go in TRUEPROF_PUSH_USER "
            "and TRUEPROF_PUSH_PASSWORD, or in a --credentials file");
    if ((!text_starts_with(public, "http://") && !text_starts_with(public, "https://")) ||
        strpbrk(public, "?# "))
        return error_create("--push takes a server's URL, such as http://localhost:4040, not '%s'",
                            public);
    static const char *const ends[] = {"/", PYROSCOPE_PUSH_PATH, "/ingest"};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (text_ends_with(public, ends[i]))
    public[strlen(public) - strlen(ends[i])] = 0;
    push->courier.url = string_format("%s" PYROSCOPE_PUSH_PATH, public);
    return NULL;
}

// Its name follows from the destination, so that what one run leaves goes nowhere else.
static struct error *open_spool(struct push *push, const char *kind)
{
    const char *systemd = getenv("STATE_DIRECTORY"), *state = getenv("XDG_STATE_HOME"),
               *home = getenv("HOME");
    if (!push->spool_folder && !systemd && !state && !home)
        return error_create("there is no home folder, so --spool must name one");
    AUTO_FREE char *folder = push->spool_folder || systemd
                                 ? memory_copy_string(push->spool_folder ?: systemd)
                             : state ? string_format("%s/trueprof", state)
                                     : string_format("%s/.local/state/trueprof", home);
    AUTO_FREE char *destination =
        string_format("%s %s", push->courier.url, push->courier.credentials.tenant ?: "");
    uint64_t hash = 0xcbf29ce484222325; // FNV-1a, which no release will change
    for (const char *next = destination; *next; next++)
        hash = (hash ^ (unsigned char)*next) * 0x100000001b3;
    AUTO_FREE char *stem = string_format("%s/%s-%016" PRIx64, folder, kind, hash);
    return spool_open(&push->courier.spool, stem);
}

struct error *push_prepare(struct push *push, const char *kind, const char *program)
{
    push->courier = (struct courier){.spool.lock = -1,
                                     .most_bytes = push->spool_bytes ?: 64 << 20,
                                     .warn = warn,
                                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                                     .changed = PTHREAD_COND_INITIALIZER};
    if (!push->url)
        return push->labels.list.count || push->credentials_file || push->spool_folder ||
                       push->spool_bytes
                   ? error_create("--label, --credentials, --spool and --spool-size go with --push")
                   : NULL;
    TRY(set_url(push));
    VECTOR_EACH (label, &push->labels.list)
        TRY(pyroscope_add_label(&push->series, *label));
    AUTO_FREE char *service = string_format("service_name=%s", program);
    if (interner_find(&push->series.names, service, strcspn(service, "=")) == INTERNER_NONE)
        TRY(pyroscope_add_label(&push->series, service));
    TRY(credentials_read(&push->courier.credentials, push->credentials_file));
    TRY(libcurl_load(&push->courier.curl));
    return open_spool(push, kind);
}

static struct error *take(void *context, struct profile *profile)
{
    struct push *push = context;
    AUTO(buffer_destroy) struct buffer window = {0};
    int64_t time_ns;
    TRY(pyroscope_write_window(&push->series, profile, &window, &time_ns));
    courier_add(&push->courier, time_ns, &window);
    return NULL;
}

static struct error *finish(void *context)
{
    struct push *push = context;
    struct courier *courier = &push->courier;
    courier_finish(courier);
    size_t waiting = courier->spool.entries.count;
    AUTO_FREE char *account =
        string_format("windows pushed: %zu, dropped: %zu, waiting for the next run: %zu",
                      courier->sent, courier->dropped, waiting);
    if (courier->dropped)
        return error_create("%s", account);
    if (waiting || !push->is_quiet)
        console_note("%s", account);
    return NULL;
}

struct keeper push_keeper(struct push *push)
{
    return (struct keeper){.take = push->url ? take : NULL, .finish = finish, .context = push};
}

void push_destroy(struct push *push)
{
    string_list_destroy(&push->labels);
    pyroscope_series_destroy(&push->series);
    courier_destroy(&push->courier);
}
