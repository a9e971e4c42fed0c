// A growable array. All zero is an empty vector; growing moves the items.
//
// The macros evaluate their `vector` argument more than once.
#pragma once

#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// Returns `items`, moved to a block that holds at least `needed` of them.
__attribute__((returns_nonnull)) void *vector_grow(void *items, size_t *capacity, size_t needed,
                                                   size_t item_size);

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__((vector)->items[0]))

// Makes room for `extra` more items.
#define VECTOR_RESERVE(vector, extra)                                                              \
    ((void)((!(vector)->items || (vector)->capacity - (vector)->count < (size_t)(extra))           \
                ? ((vector)->items =                                                               \
                       vector_grow((vector)->items, &(vector)->capacity,                           \
                                   (vector)->count + (extra), VECTOR_ITEM_SIZE(vector)))           \
                : NULL))

// Appends an item, which may itself be read from the vector, and yields its index.
#define VECTOR_PUSH(vector, ...)                                                                   \
    ({                                                                                             \
        __typeof__((vector)->items[0]) pushed_ = __VA_ARGS__;                                      \
        VECTOR_RESERVE(vector, 1);                                                                 \
        (vector)->items[(vector)->count] = pushed_;                                                \
        (vector)->count++;                                                                         \
    })

// Appends `extra` uninitialized items and yields a pointer to the first.
#define VECTOR_EXTEND(vector, extra)                                                               \
    ({                                                                                             \
        size_t extra_ = (extra);                                                                   \
        VECTOR_RESERVE(vector, extra_);                                                            \
        (vector)->count += extra_;                                                                 \
        (vector)->items + ((vector)->count - extra_);                                              \
    })

// Loops with `item` pointing at each item. The body must not grow the vector.
#define VECTOR_EACH(item, vector)                                                                  \
    for (__typeof__((vector)->items + 0) item = (vector)->items;                                   \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare)                                                               \
    ((vector)->count ? qsort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare)  \
                     : (void)0)

#define VECTOR_FREE(vector)                                                                        \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

// The index of the first item whose `field` is above `value`, in a vector sorted by that field.
#define VECTOR_UPPER_BOUND(vector, field, value)                                                   \
    ({                                                                                             \
        size_t low_ = 0, high_ = (vector)->count;                                                  \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            if ((vector)->items[middle_].field <= (value))                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })
