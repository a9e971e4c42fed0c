#include "report/machine_code.h"

bool code_find(const struct view *view, const struct location *location, struct code_spot *spot)
{
    if (location->mapping == PROFILE_NONE)
        return false;
    spot->image = view->code.image_of(view->code.context, view->profile, location->mapping);
    uint64_t offset =
        mapping_file_offset(&view->profile->mappings.items[location->mapping], location->address);
    return spot->image->file && elf_file_code_address(spot->image->file, offset, &spot->address) &&
           image_function_range(spot->image, spot->address, &spot->routine);
}

void code_format(const struct view *view, const struct code_spot *spot,
                 const struct instruction *instruction, struct buffer *text)
{
    buffer_puts(text, instruction_format(spot->image->file, instruction->address,
                                         view->options.intel_syntax)
                          .text);
    bool leaves = instruction->target && instruction->target - spot->routine.start >=
                                             spot->routine.end - spot->routine.start;
    const struct symbol *target =
        leaves ? symbol_table_find(image_symbols(spot->image), instruction->target) : NULL;
    if (target)
        buffer_printf(text, " <%s>", target->name);
}
