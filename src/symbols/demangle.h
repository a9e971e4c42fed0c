// Linkage names as people write them. The caller frees each result.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum demangle_detail {
    DEMANGLE_SCOPE,     // ns::f
    DEMANGLE_TEMPLATES, // ns::f<int>
    DEMANGLE_SIGNATURE, // ns::f<int>(char)
    DEMANGLE_FULL,      // void ns::f<int>(char)
};

bool demangle_is_mangled(const char *name);
// C++, and Rust in both its manglings. Null if `name` is none of them.
char *demangle(const char *name, enum demangle_detail detail);
// Whether it is Rust's older mangling, which leaves out generic arguments.
bool demangle_is_legacy_rust(const char *name);

// The length of `name` without a symbol version, and without the suffixes that a compiler gives
// to clones and pieces of a function (.cold, .isra.0).
size_t demangle_source_name_size(const char *name);
