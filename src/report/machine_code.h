// From a location to the instructions around it.
#pragma once

#include "binary/instructions_x86_64.h"
#include "report/view.h"

// A sampled address, in its file's own terms.
struct code_spot {
    struct image *image;
    struct address_range routine;
    uint64_t address;
};

// False if the location has no binary at hand, or no known routine in it. The image is set
// whenever the location has a mapping.
bool code_find(const struct view *view, const struct location *location, struct code_spot *spot);
// With the name of what it calls.
void code_format(const struct view *view, const struct code_spot *spot,
                 const struct instruction *instruction, struct buffer *text);
