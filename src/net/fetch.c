#include "net/fetch.h"

#include <inttypes.h>

#include "base/text.h"
#include "net/libcurl.h"

#define INSECURE_SCHEME "https+insecure://"

bool fetch_is_url(const char *source)
{
    static const char *const schemes[] = {"http://", "https://", INSECURE_SCHEME, NULL};
    size_t authority = strcspn(source, "/?");
    const char *colon = memrchr(source, ':', authority);
    return text_starts_with_any(source, schemes) ||
           (colon && colon + 1 < source + authority &&
            colon + 1 + strspn(colon + 1, "0123456789") == source + authority);
}

static const char *authority_of(const char *source)
{
    const char *separator = strstr(source, "://");
    return separator && separator == source + strcspn(source, ":/?") ? separator + 3 : source;
}

char *fetch_public_name(const char *source)
{
    const char *authority = authority_of(source),
               *at = memrchr(authority, '@', strcspn(authority, "/?"));
    return string_format("%.*s%s", (int)(authority - source), source, at ? at + 1 : authority);
}

// Returns how long the server has been asked to profile for.
static int64_t complete_url(const char *source, int64_t seconds, struct buffer *url)
{
    const char *authority = authority_of(source), *path = authority + strcspn(authority, "/?"),
               *query = path + strcspn(path, "?");
    buffer_printf(url, "%s://%s%.*s",
                  text_starts_with(source, "https") && authority != source ? "https" : "http",
                  *authority == ':' ? "localhost" : "", (int)(path - authority), authority);
    if (query - path <= 1)
        buffer_puts(url, "/debug/pprof/profile");
    else
        buffer_append(url, path, (size_t)(query - path));
    char separator = '?';
    int64_t asked = seconds;
    for (const char *part = query; *part; part += 1 + strcspn(part + 1, "&")) {
        bool is_seconds = text_starts_with(part + 1, "seconds=");
        if (is_seconds && seconds)
            continue;
        if (is_seconds)
            asked = strtoll(part + 1 + strlen("seconds="), NULL, 10);
        buffer_printf(url, "%c%.*s", separator, (int)strcspn(part + 1, "&"), part + 1);
        separator = '&';
    }
    if (seconds)
        buffer_printf(url, "%cseconds=%" PRId64, separator, seconds);
    return asked;
}

struct error *fetch_url(const char *source, const struct fetch_options *options,
                        struct buffer *body)
{
    enum {
        LONGEST_SECONDS = 1000000
    };
    struct libcurl curl;
    TRY(libcurl_load(&curl));
    CURL *transfer = curl.create();

    AUTO(buffer_destroy) struct buffer url = {0};
    int64_t asked = complete_url(source, options->seconds, &url);
    asked = MIN(asked, LONGEST_SECONDS);
    long checks = !text_starts_with(source, INSECURE_SCHEME), status = 0;
    curl.set(transfer, CURLOPT_URL, buffer_text(&url));
    curl.set(transfer, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
    curl.set(transfer, CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(transfer, CURLOPT_MAXREDIRS, 10L);
    curl.set(transfer, CURLOPT_TIMEOUT,
             (long)(options->timeout_seconds > 0 ? options->timeout_seconds
                                                 : (asked > 0 ? asked * 3 / 2 : 60) + 5));
    curl.set(transfer, CURLOPT_SSL_VERIFYPEER, checks);
    curl.set(transfer, CURLOPT_SSL_VERIFYHOST, checks * 2);
    TRY(libcurl_finish(&curl, transfer, options->limit, body, &status));
    if (status != 200)
        return error_create("the server answered %ld: '%.*s'", status,
                            (int)MIN(strcspn(buffer_text(body), "\r\n"), (size_t)200),
                            buffer_text(body));
    return NULL;
}
