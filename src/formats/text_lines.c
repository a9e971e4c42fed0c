#include "formats/text_lines.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>

#include "base/text.h"

static bool is_utf16(const void *data, size_t size)
{
    return size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
}

// A protobuf has tags and lengths below the space within its first few bytes.
bool text_lines_detect(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    for (size_t i = 0; i < MIN(size, (size_t)512) && !is_utf16(data, size); i++)
        if (bytes[i] < ' ' && !isspace(bytes[i]) && bytes[i] != '\033')
            return false;
    return true;
}

static struct error *convert_utf16(struct buffer *text)
{
    AUTO(buffer_destroy) struct buffer wide = *text;
    *text = (struct buffer){0};
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return error_from_errno("cannot convert from UTF-16");
    size_t left = wide.size, room = wide.size * 2;
    char *in = wide.data, *out = buffer_reserve(text, room);
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    text->size = (size_t)(out - text->data);
    return left ? error_create("offset %zu: this is not valid UTF-16", wide.size - left) : NULL;
}

struct error *text_lines_split(struct text_lines *lines, struct buffer *bytes)
{
    *lines = (struct text_lines){.text = *bytes};
    *bytes = (struct buffer){0};
    if (is_utf16(lines->text.data, lines->text.size))
        TRY(convert_utf16(&lines->text));
    bool has_mark = text_starts_with(buffer_text(&lines->text), "\xef\xbb\xbf");
    char *next = lines->text.data + (has_mark ? 3 : 0),
         *limit = lines->text.data + lines->text.size;
    while (next < limit) {
        char *line = next, *end = line + strcspn(line, "\r\n");
        if (end < limit && !*end)
            return error_create("line %zu: a zero byte has no place in a text profile",
                                lines->lines.count + 1);
        lines->lacks_last_newline = end == limit;
        next = end + (end < limit) + (end[0] == '\r' && end[1] == '\n');
        while (end > line && isblank((unsigned char)end[-1]))
            end--;
        *end = 0;
        VECTOR_PUSH(&lines->lines, line);
    }
    return NULL;
}

void text_lines_destroy(struct text_lines *lines)
{
    buffer_destroy(&lines->text);
    VECTOR_FREE(&lines->lines);
}

char *text_lines_peek(struct text_lines *lines)
{
    for (; lines->next < lines->lines.count; lines->next++) {
        char *line = lines->lines.items[lines->next];
        line += strspn(line, " \t");
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

char *text_lines_take(struct text_lines *lines)
{
    char *line = text_lines_peek(lines);
    lines->next += line != NULL;
    return line;
}

struct error *text_lines_fault(const struct text_lines *lines, const char *cause)
{
    const char *line = lines->next ? lines->lines.items[lines->next - 1] : "";
    return error_create("line %zu: %s: '%.60s%s'", lines->next, cause, line,
                        strlen(line) > 60 ? "..." : "");
}

bool scan_word(const char **text, const char *word)
{
    *text += strspn(*text, " \t");
    if (!text_starts_with(*text, word))
        return false;
    *text += strlen(word);
    return true;
}

bool scan_integer(const char **text, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(*text, &end, 10);
    if (end == *text || errno)
        return false;
    *text = end;
    return true;
}

bool scan_hex(const char **text, uint64_t *value)
{
    *text += strspn(*text, " \t");
    char *end;
    errno = 0;
    *value = strtoull(*text, &end, 16);
    if (!isxdigit((unsigned char)**text) || errno || *end == 'x')
        return false;
    *text = end;
    return true;
}
