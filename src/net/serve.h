// Serves a few fixed replies over HTTP, with libmicrohttpd, which is loaded only now.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct resource {
    const char *path, *media_type;
    const struct buffer *body;
};

// Set `fd` to -1, and zero the rest.
struct server {
    int fd;
    char *host, *url;
    bool is_on_loopback;
    const struct resource *resources; // ends with one that has no path
};

// `address` is [HOST]:PORT, or PORT. With no host it is loopback, and port 0 is any free one.
MUST_CHECK struct error *server_listen(struct server *server, const char *address);
// Answers from another thread until the process ends. The server must stay where it is.
MUST_CHECK struct error *server_start(struct server *server, const struct resource *resources);
void server_destroy(struct server *server);
