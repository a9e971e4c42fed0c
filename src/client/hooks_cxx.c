// C++'s 8 forms of operator new and 12 of operator delete.
//
// Each forwards to its namesake with its arguments unchanged. Where that belongs to the same
// allocator as malloc and bypasses it (jemalloc, tcmalloc, mimalloc), the block is counted here.
// Otherwise it will call malloc, which counts. new may throw through these frames, so nothing is
// held across it.
//
// Every form takes at most three integer arguments, so one function type serves them all.
#include <dlfcn.h>
#include <stdlib.h>

#include "client/address_set.h"
#include "client/allocator.h"
#include "client/diversions.h"
#include "client/dynamic_symbols.h"
#include "client/heap_events.h"
#include "client/hooks.h"
#include "client/lookup.h"

typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

enum trait {
    ALIGNED = 1, // the second argument is the alignment
    NOTHROW = 2,
};

// X(name, traits, the delete that matches it)
#define EACH_NEW(X)                                                                                \
    X(_Znwm, 0, _ZdlPv)                                                                            \
    X(_Znam, 0, _ZdaPv)                                                                            \
    X(_ZnwmRKSt9nothrow_t, NOTHROW, _ZdlPv)                                                        \
    X(_ZnamRKSt9nothrow_t, NOTHROW, _ZdaPv)                                                        \
    X(_ZnwmSt11align_val_t, ALIGNED, _ZdlPvSt11align_val_t)                                        \
    X(_ZnamSt11align_val_t, ALIGNED, _ZdaPvSt11align_val_t)                                        \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW, _ZdlPvSt11align_val_t)                \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, ALIGNED | NOTHROW, _ZdaPvSt11align_val_t)

#define EACH_DELETE(X)                                                                             \
    X(_ZdlPv)                                                                                      \
    X(_ZdaPv)                                                                                      \
    X(_ZdlPvm)                                                                                     \
    X(_ZdaPvm)                                                                                     \
    X(_ZdlPvRKSt9nothrow_t)                                                                        \
    X(_ZdaPvRKSt9nothrow_t)                                                                        \
    X(_ZdlPvSt11align_val_t)                                                                       \
    X(_ZdaPvSt11align_val_t)                                                                       \
    X(_ZdlPvmSt11align_val_t)                                                                      \
    X(_ZdaPvmSt11align_val_t)                                                                      \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t)                                                         \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define INDEX(name, ...) FORM##name,
enum {
    EACH_NEW(INDEX) NEW_FORMS,
    LAST_NEW = NEW_FORMS - 1,
    EACH_DELETE(INDEX) FORMS
};

#define DESCRIBE_NEW(name, traits, partner) {#name, traits, FORM##partner},
#define DESCRIBE_DELETE(name) {#name, 0, 0},
static const struct {
    const char *name;
    unsigned traits, partner;
} descriptions[FORMS] = {EACH_NEW(DESCRIBE_NEW) EACH_DELETE(DESCRIBE_DELETE)};

static struct form {
    operator_function *next; // null before the start, and in a C program
    bool is_allocators, counts;
} forms[FORMS];

void hooks_cxx_resolve(void)
{
    // Most programs have no C++ at all, and each failed dlsym builds an error message.
    const struct link_map *object = _r_debug.r_map;
    while (object && (object->l_ld == _DYNAMIC || !dynamic_symbols_find(object, "_Znwm")))
        object = object->l_next;
    for (size_t i = 0; object && i < FORMS; i++) {
        forms[i].next = lookup_next(descriptions[i].name);
        forms[i].is_allocators =
            forms[i].next && allocator_object() &&
            dynamic_symbols_owner(descriptions[i].name, forms[i].next) == allocator_object();
    }
}

static bool comes_back(size_t index)
{
    enum {
        ALIGNMENT = 64
    };
    operator_function *release = forms[descriptions[index].partner].next;
    if (!release)
        return true;
    uint64_t countdown = sampler_suspend();
    void *block = forms[index].next(ALIGNMENT, ALIGNMENT, 0);
    bool came_back = client_thread.countdown != UINT64_MAX;
    release((uintptr_t)block, ALIGNMENT, 0);
    sampler_resume(countdown);
    return came_back;
}

void hooks_cxx_probe(void)
{
    static bool has_probed;
    if (has_probed)
        return;
    has_probed = true;
    for (size_t i = 0; i < FORMS; i++)
        forms[i].counts = forms[i].is_allocators;
    // jemalloc's aligned forms, for one, call aligned_alloc.
    for (size_t i = 0; i < NEW_FORMS; i++)
        forms[i].counts = forms[i].counts && !comes_back(i);
}

// The definition that the calling object would have been bound to without us.
static operator_function *find_for_caller(const char *name, const void *caller)
{
    Dl_info info;
    const char *candidates[] = {dladdr(caller, &info) ? info.dli_fname : NULL, "libstdc++.so.6",
                                "libc++.so.1"};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        void *handle =
            candidates[i] && *candidates[i] ? dlopen(candidates[i], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        operator_function *function = handle ? dlsym(handle, name) : NULL;
        if (handle)
            dlclose(handle);
        if (function)
            return function;
    }
    return NULL;
}

// A C program has loaded a C++ library privately, and that library is bound to us.
static void *new_without_next(size_t index, size_t size, uintptr_t second, uintptr_t third,
                              const void *caller)
{
    unsigned traits = descriptions[index].traits;
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): zero bytes is what was asked for
    void *block = traits & ALIGNED ? aligned_alloc(second, size) : malloc(size);
    if (block)
        return block;
    // Only the C++ library can run the new-handler and throw.
    operator_function *theirs = find_for_caller(descriptions[index].name, caller);
    if (!theirs && !(traits & NOTHROW))
        abort();
    return theirs ? theirs(size, second, third) : NULL;
}

static NOINLINE void *new_slowly(size_t size, uintptr_t second, uintptr_t third, size_t index,
                                 const void *caller)
{
    allocator_ensure();
    const struct form *form = &forms[index];
    if (!form->next)
        return new_without_next(index, size, second, third, caller);
    if (!form->counts) {
        // libstdc++ turns 0 into 1 and rounds up to the alignment: sizes that nobody asked for.
        bool aligned = descriptions[index].traits & ALIGNED;
        if (aligned ? size == 0 || (size & (second - 1)) : size == 0)
            sampler_expect_rounding(size, aligned ? second : 1);
        return form->next(size, second, third);
    }
    struct sample sample;
    bool sampled = !sampler_passes(size) && sampler_judge(size, &sample);
    void *block = form->next(size, second, third);
    if (sampled && block)
        heap_events_allocated(block, &sample, 0);
    return block;
}

static ALWAYS_INLINE void *hook_new(size_t index, size_t size, uintptr_t second, uintptr_t third)
{
    const struct form *form = &forms[index];
    bool exact = size && !(descriptions[index].traits & ALIGNED);
    if (LIKELY(form->counts ? sampler_passes(size) : form->next && exact))
        return form->next(size, second, third);
    return new_slowly(size, second, third, index, __builtin_return_address(0));
}

static NOINLINE void delete_slowly(void *block, uintptr_t second, uintptr_t third, size_t index)
{
    allocator_ensure();
    const struct form *form = &forms[index];
    if (form->counts)
        heap_events_freeing(block);
    if (form->next)
        form->next((uintptr_t)block, second, third);
    else
        free(block);
}

static ALWAYS_INLINE void hook_delete(size_t index, void *block, uintptr_t second, uintptr_t third)
{
    const struct form *form = &forms[index];
    if (LIKELY(form->counts ? !address_set_may_hold(block) : form->next != NULL))
        form->next((uintptr_t)block, second, third);
    else
        delete_slowly(block, second, third, index);
}

#define DEFINE_NEW(name, ...)                                                                      \
    EXPORT void *name(size_t size, uintptr_t second, uintptr_t third);                             \
    void *name(size_t size, uintptr_t second, uintptr_t third)                                     \
    {                                                                                              \
        return hook_new(FORM##name, size, second, third);                                          \
    }

#define DEFINE_DELETE(name)                                                                        \
    EXPORT void name(void *block, uintptr_t second, uintptr_t third);                              \
    void name(void *block, uintptr_t second, uintptr_t third)                                      \
    {                                                                                              \
        hook_delete(FORM##name, block, second, third);                                             \
    }

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)

#define DEFINE_ATTACHED_NEW(name, ...)                                                             \
    static void *attached##name(size_t size, uintptr_t second, uintptr_t third)                    \
    {                                                                                              \
        sampler_renew();                                                                           \
        return hook_new(FORM##name, size, second, third);                                          \
    }

#define DEFINE_ATTACHED_DELETE(name)                                                               \
    static void attached##name(void *block, uintptr_t second, uintptr_t third)                     \
    {                                                                                              \
        hook_delete(FORM##name, block, second, third);                                             \
    }

EACH_NEW(DEFINE_ATTACHED_NEW)
EACH_DELETE(DEFINE_ATTACHED_DELETE)

void hooks_cxx_divert(void)
{
#define ATTACHED(name, ...) attached##name,
    static const void *const hooks[FORMS] = {EACH_NEW(ATTACHED) EACH_DELETE(ATTACHED)};
    for (size_t i = 0; i < FORMS; i++)
        if (forms[i].next)
            diversions_add(descriptions[i].name, hooks[i]);
}
