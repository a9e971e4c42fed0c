#include "unwind/go_rules_x86_64.h"

#include "base/text.h"

// Before Go 1.21, a function makes its frame first, and then does mov %rbp, N(%rsp).
static bool is_about_to_save_bp(const struct elf_file *file, uint64_t address)
{
    size_t size;
    const unsigned char *code = elf_file_bytes_at(file, address, &size);
    return size >= 4 && code[0] == 0x48 && code[1] == 0x89 && (code[2] & 0x3f) == 0x2c &&
           code[3] == 0x24;
}

bool go_rule_find(struct image *image, uint64_t address, bool is_return, struct unwind_rule *rule)
{
    // These leave a goroutine for the scheduler's stack, and never come back to it.
    static const char *const roots[] = {"runtime.mcall", "runtime.morestack", NULL};
    const struct go_table *table = image_go_table(image);
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;
    int32_t frame_size = go_table_frame_size(table, &function, address);
    if (function.is_outermost || (is_return && text_is_any(function.name, roots))) {
        *rule = (struct unwind_rule){.kind = UNWIND_ROOT};
        return true;
    }
    // A function that calls keeps a frame pointer, which leads from one stack to another too.
    *rule = unwind_guess;
    if (is_return && (frame_size || function.switches_stacks))
        return true;
    rule->kind = UNWIND_FROM_SP;
    rule->cfa_register = REGISTER_SP;
    rule->cfa_offset = frame_size + 8;
    if (function.switches_stacks && frame_size)
        *rule = unwind_guess;
    else if (!frame_size || is_about_to_save_bp(image->file, address))
        memset(rule->saved_at, 0, sizeof rule->saved_at);
    return true;
}
