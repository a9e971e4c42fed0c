#include "net/libcurl.h"

#include <dlfcn.h>

struct download {
    struct buffer *body;
    size_t limit;
};

struct error *libcurl_load(struct libcurl *curl)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (library)
        *curl = (struct libcurl){
            dlsym(library, "curl_easy_init"), dlsym(library, "curl_easy_setopt"),
            dlsym(library, "curl_easy_getinfo"), dlsym(library, "curl_easy_perform"),
            dlsym(library, "curl_easy_cleanup")};
    return library && curl->create && curl->set && curl->get && curl->perform && curl->destroy
               ? NULL
               : error_create("a URL takes libcurl (Debian's libcurl4): %s", dlerror());
}

static size_t take_bytes(char *bytes, size_t one, size_t size, void *context)
{
    struct download *download = context;
    if (download->body->size + size > download->limit)
        return 0;
    buffer_append(download->body, bytes, size);
    return one * size;
}

struct error *libcurl_finish(const struct libcurl *curl, CURL *transfer, size_t limit,
                             struct buffer *body, long *status)
{
    char cause[CURL_ERROR_SIZE] = "libcurl cannot be started";
    struct download download = {body, limit};
    curl->set(transfer, CURLOPT_ERRORBUFFER, cause);
    curl->set(transfer, CURLOPT_WRITEFUNCTION, take_bytes);
    curl->set(transfer, CURLOPT_WRITEDATA, &download);
    CURLcode result = curl->perform(transfer);
    *status = 0;
    curl->get(transfer, CURLINFO_RESPONSE_CODE, status);
    curl->destroy(transfer);
    if (result == CURLE_WRITE_ERROR)
        return error_create("the reply is larger than the limit of %zu MiB", limit >> 20);
    return result == CURLE_OK ? NULL : error_create("%s", cause);
}
