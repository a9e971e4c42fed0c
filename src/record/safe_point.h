// Whether a stopped thread can call dlopen: it must hold no lock of the loader's or an allocator's.
//
// Its stack tells. No frame may be in the loader, an allocator or our client. libc, which has an
// allocator in it too, may be at the root, and at the leaf if the thread is waiting for something;
// in between, it could be running a signal handler or a callback of the loader's.
#pragma once

#include "inject/tracee.h"
#include "record/address_space.h"

struct safe_point {
    struct address_space space;
    struct unwind_path path;
    struct map kind_by_module;
    struct buffer stack;
    bool must_be_waiting;
};

// It must stay where it is. This does the slow work, so call it before stopping anything.
void safe_point_start(struct safe_point *judge, struct catalog *catalog, pid_t pid);
bool safe_point_holds(const struct tracee *thread, void *judge);
void safe_point_destroy(struct safe_point *judge);

bool safe_point_is_libc(const struct image *image);
