#include "net/serve.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <limits.h>
#include <microhttpd.h>
#include <netdb.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

// Linking it would load a TLS library, which takes longer than a whole small report.
static struct {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_lookup_connection_value) *lookup_connection_value;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
} mhd;

// Of HOST:PORT or [HOST]:PORT. The caller frees it.
static char *host_of(const char *authority)
{
    return *authority == '['
               ? string_format("%.*s", (int)strcspn(authority + 1, "]"), authority + 1)
               : string_format("%.*s", (int)strcspn(authority, ":"), authority);
}

struct error *server_listen(struct server *server, const char *address)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    if (port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX)
        return error_create("-http takes HOST:PORT or :PORT, not '%s'", address);
    server->host = colon && colon != address ? host_of(address) : memory_copy_string("127.0.0.1");
    struct addrinfo *found;
    int fault = getaddrinfo(server->host, *port ? port : "0",
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault)
        return error_create("cannot listen on %s: %s", address, gai_strerror(fault));
    server->fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST], number[NI_MAXSERV];
    bool listens = server->fd >= 0 &&
                   setsockopt(server->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(server->fd, found->ai_addr, found->ai_addrlen) == 0 &&
                   listen(server->fd, SOMAXCONN) == 0 &&
                   getsockname(server->fd, (struct sockaddr *)&bound, &size) == 0 &&
                   getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, number,
                               sizeof number, NI_NUMERICHOST | NI_NUMERICSERV) == 0;
    struct error *err = listens ? NULL : error_from_errno("cannot listen on %s", address);
    freeaddrinfo(found);
    TRY(err);
    server->is_on_loopback = text_starts_with(host, "127.") || text_equal(host, "::1");
    server->url =
        string_format(strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, number);
    return NULL;
}

// Another site's page can reach us only under a name of that site's, which it points at us.
static bool is_our_name(const struct server *server, const char *authority)
{
    AUTO_FREE char *host = host_of(authority);
    char own[HOST_NAME_MAX + 1] = "";
    struct in6_addr numeric;
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, server->host) == 0 ||
           inet_pton(AF_INET, host, &numeric) == 1 || inet_pton(AF_INET6, host, &numeric) == 1 ||
           (!server->is_on_loopback && gethostname(own, sizeof own - 1) == 0 &&
            strcasecmp(host, own) == 0);
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status,
                             const char *media_type, const char *body, size_t size)
{
    const char *const headers[][2] = {{"Content-Type", media_type},
                                      {"Cache-Control", "no-store"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"X-Frame-Options", "DENY"},
                                      {"Cross-Origin-Resource-Policy", "same-origin"}};
    struct MHD_Response *response =
        mhd.create_response_from_buffer(size, (void *)body, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        mhd.add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return reply(connection, status, "text/plain", why, strlen(why));
}

// NOLINTBEGIN(readability-non-const-parameter): the signature is the library's
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
// NOLINTEND(readability-non-const-parameter)
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    const struct server *server = context;
    const char *host = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    if (!host || !is_our_name(server, host))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Use localhost, an address, or -http's host.\n");
    if (!text_equal(method, "GET") && !text_equal(method, "HEAD"))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
    for (const struct resource *resource = server->resources; resource->path; resource++)
        if (text_equal(path, resource->path))
            return reply(connection, MHD_HTTP_OK, resource->media_type, resource->body->data,
                         resource->body->size);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "The page is at /.\n");
}

struct error *server_start(struct server *server, const struct resource *resources)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
#define FIND(name) (mhd.name = dlsym(library, "MHD_" #name))
    if (!library || !FIND(start_daemon) || !FIND(lookup_connection_value) ||
        !FIND(create_response_from_buffer) || !FIND(add_response_header) || !FIND(queue_response) ||
        !FIND(destroy_response))
        return error_create("serving takes libmicrohttpd (Debian's libmicrohttpd12), and "
                            "-o FILE.html does not: %s",
                            dlerror());
    server->resources = resources;
    return mhd.start_daemon(MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_AUTO, 0, NULL, NULL, answer,
                            server, MHD_OPTION_LISTEN_SOCKET, server->fd,
                            MHD_OPTION_CONNECTION_TIMEOUT, 60U, MHD_OPTION_END)
               ? NULL
               : error_create("cannot serve %s", server->url);
}

void server_destroy(struct server *server)
{
    cleanup_close(&server->fd);
    free(server->host);
    free(server->url);
}
