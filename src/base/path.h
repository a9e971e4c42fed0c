// File names as text. Nothing here touches the file system.
#pragma once

#include <stddef.h>

// Its length without the mark that the kernel puts on a deleted file's.
size_t path_living_size(const char *path);
// What follows the last slash. Points into `path`.
const char *path_base(const char *path);
// What precedes the last slash, or ".". The caller frees it, as with the others below.
char *path_folder(const char *path);
// The shortest equivalent: no ".", doubled slash, or ".." after a name. "" stays "".
char *path_clean(const char *path);
// `path` if it is absolute or `folder` is empty, otherwise the two joined; cleaned.
char *path_resolve(const char *folder, const char *path);
