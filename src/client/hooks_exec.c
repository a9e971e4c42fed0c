// Counts the programs that this one starts, so that the collector can tell how many never
// reported to it: static or setuid ones, and those given another environment.
//
// These run in vfork children too, so they touch nothing but the ring's header.
#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/allocator.h"
#include "client/channel.h"
#include "client/diversions.h"
#include "client/hooks.h"
#include "client/lookup.h"

#define SPAWN_PARAMETERS                                                                           \
    (pid_t * a, const char *b, const posix_spawn_file_actions_t *c, const posix_spawnattr_t *d,    \
     char *const e[], char *const f[])

// X(name, result type, parameters, arguments, whether it replaces this program, whether it failed)
#define EACH_STARTER(X)                                                                            \
    X(execve, int, (const char *a, char *const b[], char *const c[]), (a, b, c), true, true)       \
    X(execvpe, int, (const char *a, char *const b[], char *const c[]), (a, b, c), true, true)      \
    X(execv, int, (const char *a, char *const b[]), (a, b), true, true)                            \
    X(execvp, int, (const char *a, char *const b[]), (a, b), true, true)                           \
    X(fexecve, int, (int a, char *const b[], char *const c[]), (a, b, c), true, true)              \
    X(posix_spawn, int, SPAWN_PARAMETERS, (a, b, c, d, e, f), false, result != 0)                  \
    X(posix_spawnp, int, SPAWN_PARAMETERS, (a, b, c, d, e, f), false, result != 0)                 \
    X(system, int, (const char *a), (a), false, false)                                             \
    X(popen, FILE *, (const char *a, const char *b), (a, b), false, !result)

#define EACH_LISTER(X) X(execl) X(execlp) X(execle)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
#define DEFINE_STARTER(name, type, parameters, arguments, replaces, has_failed)                    \
    static __typeof__(name) *next_##name;                                                          \
    static type hook_##name parameters                                                             \
    {                                                                                              \
        allocator_ensure();                                                                        \
        channel_note_program(replaces, true);                                                      \
        type result = next_##name arguments;                                                       \
        if (has_failed)                                                                            \
            channel_note_program(replaces, false);                                                 \
        return result;                                                                             \
    }                                                                                              \
    EXPORT type name parameters __attribute__((alias("hook_" #name)));

EACH_STARTER(DEFINE_STARTER)

enum listing {
    LIST_execl,
    LIST_execlp,
    LIST_execle
};

static int exec_list(enum listing kind, const char *path, const char *first, va_list rest)
{
    va_list again;
    va_copy(again, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(again, const char *))
        count++;
    char *const *environment = kind == LIST_execle ? va_arg(again, char *const *) : environ;
    va_end(again);
    char **words = alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i ? va_arg(rest, char *) : (char *)first;
    return (kind == LIST_execlp ? hook_execvpe : hook_execve)(path, words, environment);
}

#define DEFINE_LISTER(name)                                                                        \
    static int hook_##name(const char *path, const char *first, ...)                               \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(LIST_##name, path, first, rest);                                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }                                                                                              \
    EXPORT int name(const char *path, const char *first, ...) __attribute__((alias("hook"          \
                                                                                   "_" #name)));

EACH_LISTER(DEFINE_LISTER)
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)

void hooks_exec_resolve(void)
{
#define RESOLVE(name, ...) next_##name = lookup_next(#name);
    EACH_STARTER(RESOLVE)
}

void hooks_exec_divert(void)
{
#define DIVERT(name, ...) diversions_add(#name, hook_##name);
    EACH_STARTER(DIVERT)
    EACH_LISTER(DIVERT)
}
