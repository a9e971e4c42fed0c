#include "symbols/demangle.h"

#include <libiberty/demangle.h>

#include "base/text.h"

bool demangle_is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

bool demangle_is_legacy_rust(const char *name)
{
    enum {
        HASH_SIZE = sizeof "17h0123456789abcdefE" - 1
    };
    size_t size = strlen(name);
    return size > HASH_SIZE && text_starts_with(name, "_ZN") && name[size - 1] == 'E' &&
           text_starts_with(name + size - HASH_SIZE, "17h");
}

// Removes balanced <...> groups, but not the brackets of an operator's own name.
static void strip_templates(char *name)
{
    char *out = name;
    int depth = 0;
    for (const char *in = name; *in;) {
        size_t size = 1;
        if (text_starts_with(in, "operator")) {
            size = strlen("operator");
            size += strspn(in + size, "<>=-*");
        } else if (*in == '<' || (*in == '>' && depth)) {
            depth += *in++ == '<' ? 1 : -1;
            continue;
        }
        if (depth == 0)
            out = (char *)memmove(out, in, size) + size;
        in += size;
    }
    while (out > name && out[-1] == ' ')
        out--;
    *out = 0;
}

char *demangle(const char *name, enum demangle_detail detail)
{
    if (!demangle_is_mangled(name))
        return NULL;
    if (text_ends_with(name, "@plt")) {
        AUTO_FREE char *target = strndup(name, strlen(name) - strlen("@plt"));
        AUTO_FREE char *readable = target ? demangle(target, detail) : NULL;
        return readable ? string_format("%s@plt", readable) : NULL;
    }
    char *readable = rust_demangle(name, 0);
    if (readable)
        return readable;
    int options = DMGL_ANSI | (detail >= DEMANGLE_SIGNATURE ? DMGL_PARAMS : 0) |
                  (detail == DEMANGLE_SIGNATURE ? DMGL_RET_DROP : 0);
    readable = cplus_demangle_v3(name, options);
    if (readable && detail == DEMANGLE_SCOPE)
        strip_templates(readable);
    return readable;
}

// Whether `suffix`, which starts with a dot, is wholly made of clone marks and their numbers.
static bool is_clone_suffix(const char *suffix)
{
    static const char *const marks[] = {".cold",     ".isra", ".constprop",  ".part",
                                        ".lto_priv", ".llvm", ".localalias", ".specialized"};
    while (*suffix == '.') {
        size_t i = 0;
        while (i < COUNT_OF(marks) && !text_starts_with(suffix, marks[i]))
            i++;
        if (i == COUNT_OF(marks))
            return false;
        suffix += strlen(marks[i]);
        while (suffix[0] == '.' && strspn(suffix + 1, "0123456789"))
            suffix += 1 + strspn(suffix + 1, "0123456789");
    }
    return *suffix == 0;
}

size_t demangle_source_name_size(const char *name)
{
    const char *version = strchr(name, '@');
    if (version && version > name && !text_equal(version, "@plt") && !strpbrk(name, "./: ("))
        return (size_t)(version - name);
    if (version && version > name && strstr(version, "@GLIBC"))
        return (size_t)(version - name);
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        if (dot > name && is_clone_suffix(dot))
            return (size_t)(dot - name);
    return strlen(name);
}
