// A text file as lines, however it was saved: LF or CRLF, a byte-order mark, UTF-8 or UTF-16.
// Every text reader starts from here, and so treats them all alike.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct text_lines {
    struct buffer text;
    VECTOR(char *) lines; // without trailing blanks; line N is at index N - 1
    size_t next;          // the index of the first line not yet taken
    bool lacks_last_newline;
    bool may_skip_bad; // for a format whose lines stand alone
};

bool text_lines_detect(const void *data, size_t size);
// Takes over `bytes`. Destroy the lines even after an error.
MUST_CHECK struct error *text_lines_split(struct text_lines *lines, struct buffer *bytes);
void text_lines_destroy(struct text_lines *lines);

// The next line that is not blank or a # comment, without its leading blanks; or null.
char *text_lines_peek(struct text_lines *lines);
char *text_lines_take(struct text_lines *lines);
// An error about the line last taken, which it quotes.
RETURNS_ERROR struct error *text_lines_fault(const struct text_lines *lines, const char *cause);

// Each of these passes over blanks, and then over what it names if that is there.
bool scan_word(const char **text, const char *word);
bool scan_integer(const char **text, int64_t *value);
bool scan_hex(const char **text, uint64_t *value); // with or without 0x
