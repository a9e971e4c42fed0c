#include "net/courier.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/wire_read.h"

#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)
#define LAST_WAIT_NS (5 * NS_PER_SECOND)
// Pyroscope refuses what is an hour old.
#define OLDEST_NS (NS_PER_SECOND * 55 * 60)

enum {
    MOST_ERRORS = 8 // replies of 500 to one request, which may mean that it can never be read
};

static void count_drop(struct courier *courier, const char *why)
{
    AUTO_FREE char *text =
        string_format("warning: a window was dropped (%zu so far): %s", ++courier->dropped, why);
    courier->warn(text);
}

static void drop_oldest(struct courier *courier, const char *why)
{
    spool_remove_oldest(&courier->spool);
    count_drop(courier, why);
}

// Posts the oldest window's first request, letting go of the lock meanwhile. The error is one
// that is worth another try.
static struct error *try_oldest(struct courier *courier, unsigned *errors)
{
    struct spool *spool = &courier->spool;
    int64_t time_ns = spool->entries.items[0].time_ns;
    AUTO(buffer_destroy) struct buffer window = {0};
    struct error *err = time_ns < clock_read_ns(CLOCK_REALTIME) - OLDEST_NS
                            ? error_create("it could not be sent within 55 minutes")
                            : spool_read_oldest(spool, &window);
    struct wire_source source;
    struct wire_reader rest = wire_reader_start(&source, buffer_text(&window), window.size);
    struct wire_field request;
    long status = 400;
    if (!err && !wire_next(&rest, &request))
        err = error_create("its file in %s is damaged", spool->folder);
    error_destroy(source.error);
    if (!err) {
        pthread_mutex_unlock(&courier->mutex);
        err = post_message(&courier->curl, courier->url, &courier->credentials,
                           request.contents.next, wire_remaining(&request.contents), &status);
        pthread_mutex_lock(&courier->mutex);
    }
    bool is_still_there = spool->entries.count && spool->entries.items[0].time_ns == time_ns;
    if (err && (!status || status == 408 || status == 429 || status > 500 ||
                (status == 500 && ++*errors < MOST_ERRORS)))
        return err;
    *errors = 0;
    // What has been sent must not be sent again, after a restart either.
    if (!err && is_still_there && wire_remaining(&rest))
        err = spool_put(spool, time_ns, rest.next, wire_remaining(&rest));
    else if (!err && is_still_there)
        spool_remove_oldest(spool);
    if (!err && !wire_remaining(&rest)) {
        courier->sent++;
        courier->dropped -= !is_still_there; // the spool overflowed as it was being sent
    }
    if (err && is_still_there)
        drop_oldest(courier, err->message);
    error_destroy(err);
    return NULL;
}

static bool wait_until(struct courier *courier, int64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    return pthread_cond_clockwait(&courier->changed, &courier->mutex, CLOCK_MONOTONIC, &deadline) ==
           0;
}

static void *deliver(void *context)
{
    struct courier *courier = context;
    unsigned errors = 0;
    pthread_mutex_lock(&courier->mutex);
    for (int64_t pause_ns = 0;;) {
        while (!courier->spool.entries.count)
            pthread_cond_wait(&courier->changed, &courier->mutex);
        struct error *err = try_oldest(courier, &errors);
        pthread_cond_broadcast(&courier->changed);
        if (err && !pause_ns) {
            AUTO_FREE char *text = string_format("cannot push, so windows wait in %s: %s",
                                                 courier->spool.folder, err->message);
            courier->warn(text);
        }
        pause_ns = !err ? 0 : pause_ns ? MIN(2 * pause_ns, LONGEST_PAUSE_NS) : FIRST_PAUSE_NS;
        error_destroy(err);
        // From half of the pause to all of it, so that a fleet does not come back at one instant.
        int64_t now = clock_now_ns(), deadline = now + pause_ns / 2 + now * 37 % (pause_ns / 2 + 1);
        for (bool was_finishing = courier->is_finishing;
             pause_ns && was_finishing == courier->is_finishing && wait_until(courier, deadline);)
            continue;
        if (courier->is_finishing)
            pause_ns = MIN(pause_ns, FIRST_PAUSE_NS);
    }
    return NULL;
}

void courier_add(struct courier *courier, int64_t time_ns, const struct buffer *window)
{
    pthread_mutex_lock(&courier->mutex);
    if (!courier->has_started && pthread_create(&(pthread_t){0}, NULL, deliver, courier) != 0)
        memory_exhausted();
    courier->has_started = true;
    struct spool *spool = &courier->spool;
    while (window->size <= courier->most_bytes &&
           spool_size(spool) + window->size > courier->most_bytes)
        drop_oldest(courier, "the spool is full");
    struct error *err = window->size > courier->most_bytes
                            ? error_create("it is larger than the spool")
                            : spool_put(spool, time_ns, window->data, window->size);
    if (err)
        count_drop(courier, err->message);
    error_destroy(err);
    pthread_cond_broadcast(&courier->changed);
    pthread_mutex_unlock(&courier->mutex);
}

void courier_finish(struct courier *courier)
{
    pthread_mutex_lock(&courier->mutex);
    courier->is_finishing = true;
    pthread_cond_broadcast(&courier->changed);
    int64_t deadline = clock_now_ns() + LAST_WAIT_NS;
    while (courier->has_started && courier->spool.entries.count && wait_until(courier, deadline))
        continue;
}

void courier_destroy(struct courier *courier)
{
    free(courier->url);
    credentials_destroy(&courier->credentials);
    spool_destroy(&courier->spool);
}
