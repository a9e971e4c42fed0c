// Gives every thread a CPU timer, and keeps the collector's list of objects current.
//
// A signal handler cannot ask the loader. So a list is sent whenever objects are about to go,
// at dlclose and at exit, and the collector may apply it to the samples before it.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "client/attach.h"
#include "client/channel.h"
#include "client/diversions.h"
#include "client/loader_gate.h"
#include "client/lookup.h"
#include "client/objects.h"
#include "client/stack_bounds.h"
#include "client/timer_signal.h"
#include "client/timer_stack.h"

// Carries a start routine to its new thread. Not malloc, which would give that thread an arena.
static struct handover {
    _Atomic(void *) routine;
    void *argument;
} handovers[4096];

static pthread_key_t exit_key;

#define EACH_HOOK(X) X(pthread_create) X(thrd_create) X(pthread_cancel) X(dlclose)

#define DECLARE_NEXT(name) static __typeof__(name) *next_##name;
EACH_HOOK(DECLARE_NEXT)

static bool is_late; // loaded into a running process

static void report_objects(bool covers_earlier_samples)
{
    uintptr_t mark;
    if (channel_is_closed() || !channel_enter(&mark))
        return;
    objects_refresh(covers_earlier_samples);
    if (channel_lock()) {
        if (client_channel->state == CHANNEL_OPEN)
            objects_send();
        channel_unlock();
    }
    channel_leave();
}

static void start_sampling(void)
{
    // It could not be taken away again at the end of the recording.
    if (!is_late)
        timer_stack_install();
    timer_signal_start_thread();
}

static void at_thread_exit(void *unused)
{
    (void)unused;
    timer_signal_stop_thread();
    timer_stack_remove();
}

static void before_fork(void)
{
    report_objects(true);
}

static void after_fork_in_child(void)
{
    client_channel->owner_pid = (int)SYSTEM_CALL(SYS_getpid);
    objects_note_unload(); // nothing here watches the loader, so assume that it was busy
    objects_after_fork();
    timer_signal_start_thread();
}

static bool get_ready(void)
{
    static bool is_ready;
    if (!is_ready && pthread_key_create(&exit_key, at_thread_exit) == 0) {
        is_ready = true;
        objects_start(NULL);
        pthread_atfork(before_fork, NULL, after_fork_in_child);
    }
    return is_ready && timer_signal_install();
}

// Another library's constructor may start a thread before ours has run.
__attribute__((constructor)) static void start(void)
{
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    int saved_errno = errno;
    is_late = lookup_is_late();
#define RESOLVE(name) next_##name = lookup_next(#name);
    EACH_HOOK(RESOLVE)
    loader_gate_start();
    stack_bounds_start();
    while (dlerror())
        ;
    if (!is_late && channel_start(0) && get_ready()) {
        channel_connect();
        report_objects(true);
        start_sampling();
    } else if (client_channel) {
        client_channel->state = CHANNEL_CLOSED;
    }
    errno = saved_errno;
}

__attribute__((destructor)) static void at_exit(void)
{
    report_objects(true);
}

// Null if the thread must go unsampled.
static struct handover *hand_over(void *routine, void *argument)
{
    start();
    for (size_t i = 0; !channel_is_closed() && i < sizeof handovers / sizeof *handovers; i++) {
        void *vacant = NULL;
        if (!handovers[i].routine &&
            atomic_compare_exchange_strong(&handovers[i].routine, &vacant, routine)) {
            handovers[i].argument = argument;
            return &handovers[i];
        }
    }
    return NULL;
}

static void *begin_thread(void *data)
{
    struct handover *handover = data;
    void *argument = handover->argument;
    void *(*routine)(void *) = atomic_exchange(&handover->routine, NULL);
    pthread_setspecific(exit_key, &exit_key);
    start_sampling();
    return routine(argument);
}

static int hook_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*routine)(void *), void *argument)
{
    struct handover *handover = hand_over(routine, argument);
    int code = next_pthread_create(thread, attributes, handover ? begin_thread : routine,
                                   handover ? handover : argument);
    if (code && handover)
        handover->routine = NULL;
    return code;
}

// A C11 thread's int comes back in the register that a pointer would.
static int hook_thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct handover *handover = hand_over(routine, argument);
    int code = next_thrd_create(thread, handover ? (thrd_start_t)(void *)begin_thread : routine,
                                handover ? handover : argument);
    if (code != thrd_success && handover)
        handover->routine = NULL;
    return code;
}

// The first call makes glibc install its own handler for our signal.
static int hook_pthread_cancel(pthread_t thread)
{
    start();
    int code = next_pthread_cancel(thread);
    if (client_channel)
        timer_signal_install();
    return code;
}

static int hook_dlclose(void *handle)
{
    start();
    report_objects(true);
    int result = next_dlclose(handle);
    report_objects(false);
    return result;
}

#define EXPORT_HOOK(name) EXPORT __typeof__(name) name __attribute__((alias("hook_" #name)));
EACH_HOOK(EXPORT_HOOK) // NOLINT(readability-redundant-declaration)

static bool prepare_to_attach(uint32_t *blind_spots)
{
    *blind_spots = 0;
#define DIVERT(name) diversions_add(#name, hook_##name);
    EACH_HOOK(DIVERT)
    return get_ready();
}

const struct attach_steps attach_steps = {
    .telltale = "pthread_cancel",
    .prepare = prepare_to_attach,
    .begin = timer_signal_start_all,
    .end = timer_signal_stop_all,
};
