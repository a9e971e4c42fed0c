#include "formats/formats.h"

#include "base/file.h"
#include "base/gzip.h"
#include "base/text.h"
#include "formats/limits.h"
#include "formats/pprof.h"

struct error *formats_read(const char *name, struct buffer *bytes, struct profile **profile)
{
    AUTO(buffer_destroy) struct buffer contents = *bytes;
    *bytes = (struct buffer){0};
    bool was_gzipped = gzip_detect(contents.data, contents.size);
    if (was_gzipped) {
        AUTO(buffer_destroy) struct buffer packed = contents;
        contents = (struct buffer){0};
        TRY(error_wrap(gzip_inflate(packed.data, packed.size, LIMIT_INPUT_BYTES, &contents), "%s",
                       name));
    }
    if (contents.size == 0)
        return error_create("%s is empty", name);

    *profile = profile_create();
    struct error *err = pprof_read(contents.data, contents.size, *profile);
    if (err) {
        profile_destroy(*profile);
        *profile = NULL;
    }
    return error_wrap(err, "%s%s is not a valid pprof profile", name,
                      was_gzipped ? ", inflated," : "");
}

struct error *formats_check_output(const char *path)
{
    static const char *const unwritten[] = {".pftrace", ".folded", ".json", ".html", ".svg"};
    for (size_t i = 0; i < COUNT_OF(unwritten); i++)
        if (text_ends_with(path, unwritten[i]))
            return error_create("cannot write %s: there is no writer for %s files; use .pb.gz",
                                path, unwritten[i]);
    return file_check_replaceable(path);
}

struct error *formats_write_file(const struct profile *profile, const char *path)
{
    AUTO(buffer_destroy) struct buffer plain = {0}, packed = {0};
    pprof_write(profile, &plain);
    if (text_ends_with(path, ".pb"))
        return file_replace(path, plain.data, plain.size);
    gzip_deflate(plain.data, plain.size, &packed);
    return file_replace(path, packed.data, packed.size);
}
