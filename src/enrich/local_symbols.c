#include "enrich/local_symbols.h"

#include "base/memory.h"
#include "base/text.h"
#include "binary/call_site_x86_64.h"
#include "enrich/symbolize.h"

static void remark(struct buffer *remarks, const char *text, const char *more)
{
    buffer_puts(remarks, "trueprof: ");
    text_append_printable(remarks, text);
    buffer_printf(remarks, "%s\n", more);
}

// In the right binary nearly every return address follows a call. In another build few do.
static bool has_calls_where_sampled(const struct profile *profile, uint32_t mapping,
                                    const struct elf_file *file)
{
    AUTO_FREE bool *is_checked = NEW_ARRAY(bool, profile->locations.count);
    size_t callers = 0, misfits = 0;
    VECTOR_EACH (sample, &profile->samples) {
        for (uint32_t i = 1; i < sample->depth; i++) {
            uint32_t index = profile_stack(profile, sample)[i];
            const struct location *location = &profile->locations.items[index];
            uint64_t address;
            if (location->mapping != mapping || is_checked[index])
                continue;
            is_checked[index] = true;
            callers++;
            misfits +=
                !elf_file_code_address(
                    file, mapping_file_offset(&profile->mappings.items[mapping], location->address),
                    &address) ||
                !(call_site_precedes(file, address) || call_site_precedes(file, address + 1));
        }
    }
    return file->header.e_machine != EM_X86_64 || misfits * 3 <= callers;
}

size_t local_symbols_apply(struct profile *profile, struct binaries *binaries, enum naming naming,
                           struct buffer *remarks)
{
    enum {
        MOST_REMARKS = 3
    };
    static const char *const fileless[] = {"[", "linux-vdso", "/dev/", "//anon", "/memfd:", NULL};
    AUTO_FREE struct image **images = NEW_ARRAY(struct image *, profile->mappings.count);
    AUTO_FREE bool *is_wanted = NEW_ARRAY(bool, profile->mappings.count);
    VECTOR_EACH (location, &profile->locations)
        if (location->mapping != PROFILE_NONE && location->address &&
            (naming != NAME_WHAT_HAS_NONE || !location->line_count))
            is_wanted[location->mapping] = true;

    size_t remark_count = 0;
    for (uint32_t i = 0; i < profile->mappings.count; i++) {
        struct mapping *mapping = &profile->mappings.items[i];
        bool is_named =
            mapping->has_line_numbers ||
            (naming == NAME_WHAT_HAS_NONE && (mapping->has_functions || mapping->has_filenames));
        bool is_given = i == 0 && binaries->given;
        if (!is_wanted[i] || (is_named && naming != NAME_ALL_AFRESH) ||
            (!is_given && (!mapping->file ||
                           text_starts_with_any(profile_text(profile, mapping->file), fileless))))
            continue;
        struct image *image = binaries_image(binaries, profile, i);
        images[i] = image->file ? image : NULL;
        // A library that has the names of its symbols needs no binary.
        bool is_missed = !mapping->has_functions || i == 0 || naming == NAME_ALL_AFRESH;
        if (!image->file && is_missed && remark_count++ < MOST_REMARKS)
            remark(remarks, image->problem, "");
        // A dump with no mappings has the addresses at which its program was linked.
        uint64_t address;
        if (image->file && mapping->start == 0 && mapping->file_offset == 0 &&
            image->file->header.e_type == ET_EXEC &&
            elf_file_code_offset(image->file, image->file->header.e_entry, &address))
            mapping->start = image->file->header.e_entry - address;
        if (!image->file || mapping->build_id)
            continue;
        images[i] = has_calls_where_sampled(profile, i, image->file) ? image : NULL;
        if ((!images[i] || !is_given) && remark_count++ < MOST_REMARKS)
            remark(remarks, image->path,
                   images[i] ? " fits, but the profile has no build ID to confirm it"
                             : " is not the build that was profiled, and was not used");
    }
    if (remark_count > MOST_REMARKS)
        buffer_printf(remarks, "trueprof: and likewise for %zu more binaries\n",
                      remark_count - MOST_REMARKS);
    size_t renamed = enrich_symbolize(profile, images, false);
    for (size_t i = 0; i < profile->mappings.count; i++)
        if (images[i] && images[i]->problem && naming != NAME_WHAT_HAS_NONE)
            remark(remarks, images[i]->problem, "");
    return renamed;
}
