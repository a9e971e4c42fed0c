// Allocation that cannot return null.
//
// Every input has a stated limit, so running out of memory is not a condition that callers
// could repair. It goes to one handler, which must not return.
#pragma once

#include <stddef.h>

// The default handler aborts.
void memory_set_exhausted_handler(void (*handler)(void));
_Noreturn void memory_exhausted(void);

// `count` zeroed items. Release every result of this header with free().
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t item_size);
// As reallocarray; new bytes are not initialized.
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t item_size);
// For a block of which little is usually touched. It is not initialized.
__attribute__((returns_nonnull)) void *memory_reserve(size_t size);
__attribute__((returns_nonnull)) char *memory_copy_string(const char *text);

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))
