#include "formats/folded.h"

#include <inttypes.h>

#include "base/text.h"
#include "formats/frame_list.h"
#include "profile/units.h"

void folded_write(const struct profile *profile, uint32_t column, struct buffer *out)
{
    AUTO(frame_list_destroy) struct frame_list list;
    frame_list_build(&list, profile, column);
    bool has_fractions = text_equal(profile_text(profile, profile->sample_types.items[column].unit),
                                    UNIT_MILLIONTHS);
    VECTOR_EACH (stack, &list.stacks) {
        for (size_t i = 0; i < stack->depth; i++) {
            size_t start = out->size;
            text_append_printable(out, interner_get(&list.names, stack->frames[i]));
            // The format has no way to quote its separator, or a leading comment mark.
            for (size_t at = start; at < out->size; at++)
                if (out->data[at] == ';' || (at == start && i == 0 && out->data[at] == '#'))
                    out->data[at] = ':';
            buffer_putc(out, i + 1 < stack->depth ? ';' : ' ');
        }
        if (has_fractions)
            buffer_printf(out, "%.6f\n", (double)stack->value / 1e6);
        else
            buffer_printf(out, "%" PRId64 "\n", stack->value);
    }
}
