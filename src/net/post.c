#include "net/post.h"

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

static const char *const names[] = {"TRUEPROF_PUSH_USER", "TRUEPROF_PUSH_PASSWORD",
                                    "TRUEPROF_PUSH_TOKEN", "TRUEPROF_PUSH_TENANT"};

static struct error *assign(struct credentials *credentials, size_t index, const char *value)
{
    char **fields[] = {&credentials->user, &credentials->password, &credentials->token,
                       &credentials->tenant};
    for (const char *next = value; *next; next++)
        if ((unsigned char)*next < ' ')
            return error_create("%s has a control character in it", names[index]);
    free(*fields[index]);
    *fields[index] = *value ? memory_copy_string(value) : NULL;
    return NULL;
}

static struct error *read_file(struct credentials *credentials, const char *path)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    TRY(file_read(path, 1 << 20, &text));
    size_t number = 0;
    for (char *rest = (char *)buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        number++;
        line[strcspn(line, "\r")] = 0;
        if (!*line || *line == '#')
            continue;
        const char *name = strsep(&line, "=");
        size_t index = 0;
        while (index < COUNT_OF(names) && !text_equal(name, names[index]))
            index++;
        if (index == COUNT_OF(names) || !line)
            return error_create("%s: line %zu does not set %s, _PASSWORD, _TOKEN or _TENANT", path,
                                number, names[0]);
        TRY(error_wrap(assign(credentials, index, line), "%s", path));
    }
    return NULL;
}

struct error *credentials_read(struct credentials *credentials, const char *path)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        TRY(assign(credentials, i, value ? value : ""));
        unsetenv(names[i]);
    }
    if (path)
        TRY(read_file(credentials, path));
    return !credentials->user != !credentials->password || (credentials->user && credentials->token)
               ? error_create("give %s with %s, or else %s", names[0], names[1], names[2])
               : NULL;
}

void credentials_destroy(struct credentials *credentials)
{
    free(credentials->user);
    free(credentials->password);
    free(credentials->token);
    free(credentials->tenant);
}

static struct error *explain(long status, struct buffer *reply)
{
    json_t *root = json_loadb(buffer_text(reply), reply->size, 0, NULL);
    const char *message = json_string_value(json_object_get(root, "message")) ?: reply->data;
    struct error *err = error_create("the server answered %ld: %.*s", status,
                                     (int)MIN(strcspn(message, "\r\n"), (size_t)300), message);
    json_decref(root);
    return err;
}

struct error *post_message(const struct libcurl *curl, const char *url,
                           const struct credentials *credentials, const void *data, size_t size,
                           long *status)
{
    AUTO_FREE char *tenant = string_format("X-Scope-OrgID: %s", credentials->tenant ?: "");
    AUTO_FREE char *token = string_format("Authorization: Bearer %s", credentials->token ?: "");
    struct curl_slist headers[] = {{"Content-Type: application/proto", NULL},
                                   {"Expect:", NULL},
                                   {credentials->tenant ? tenant : "Expect:", NULL},
                                   {credentials->token ? token : "Expect:", NULL}};
    for (size_t i = 1; i < COUNT_OF(headers); i++)
        headers[i - 1].next = &headers[i];
    CURL *transfer = curl->create();
    curl->set(transfer, CURLOPT_URL, url);
    curl->set(transfer, CURLOPT_HTTPHEADER, headers);
    curl->set(transfer, CURLOPT_USERNAME, credentials->user);
    curl->set(transfer, CURLOPT_PASSWORD, credentials->password);
    curl->set(transfer, CURLOPT_POSTFIELDS, data);
    curl->set(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl->set(transfer, CURLOPT_TIMEOUT, 30L);
    curl->set(transfer, CURLOPT_NOSIGNAL, 1L);
    AUTO(buffer_destroy) struct buffer reply = {0};
    TRY(libcurl_finish(curl, transfer, 1 << 20, &reply, status));
    return *status == 200 ? NULL : explain(*status, &reply);
}
