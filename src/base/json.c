#include "base/json.h"

#include "base/memory.h"
#include "base/text.h"

json_t *json_of_text(const char *text)
{
    AUTO(buffer_destroy) struct buffer valid = {0};
    text_append_utf8(&valid, text);
    return json_string(buffer_text(&valid));
}

void json_append_and_release(struct buffer *out, json_t *root, size_t layout)
{
    AUTO_FREE char *text = json_dumps(root, layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    if (!text)
        memory_exhausted();
    buffer_puts(out, text);
    buffer_putc(out, '\n');
    json_decref(root);
}
