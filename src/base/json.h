// Jansson, for text that came from outside.
#pragma once

#include <jansson.h>

#include "base/buffer.h"

// `text` need not be valid UTF-8.
json_t *json_of_text(const char *text);
// Writes ASCII only, so that no control character in a name can reach a terminal.
void json_append_and_release(struct buffer *out, json_t *root, size_t layout);
