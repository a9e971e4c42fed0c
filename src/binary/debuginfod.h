// Files from the servers that $DEBUGINFOD_URLS names. libdebuginfod keeps them in its cache, and
// is loaded on first use, since it brings libcurl with it.
#pragma once

#include "binary/elf_file.h"

enum debuginfod_kind {
    DEBUGINFOD_DEBUG_FILE,
    DEBUGINFOD_BINARY
};

// Leaves `*found` null, with no error, if there is no server or none has the build.
MUST_CHECK struct error *debuginfod_fetch(const char *build_id, enum debuginfod_kind kind,
                                          struct elf_file **found);
