// Delivers windows of messages from a spool, on a thread of its own, so that adding one never
// waits for the network.
//
// A window is a protobuf message whose repeated field 1 holds the requests to post.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "net/post.h"
#include "net/spool.h"

// Zero it, with the spool's lock at -1, and set the first six fields.
struct courier {
    char *url;
    struct libcurl curl;
    struct credentials credentials;
    struct spool spool;
    size_t most_bytes;
    void (*warn)(const char *text);

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool has_started, is_finishing;
    size_t sent, dropped;
};

// Past `most_bytes`, the oldest windows are dropped.
void courier_add(struct courier *courier, int64_t time_ns, const struct buffer *window);
// Waits a few seconds for the spool to empty, and then holds the thread still, for the process to
// end.
void courier_finish(struct courier *courier);
void courier_destroy(struct courier *courier);
