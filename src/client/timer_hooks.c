// Gives every thread a CPU timer, and keeps the collector's list of objects current.
//
// A signal handler cannot ask the loader. So a list is sent whenever objects are about to go,
// at dlclose and at exit, and the collector may apply it to the samples before it.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <threads.h>

#include "client/channel.h"
#include "client/loader_gate.h"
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

static void *find_next(const char *name, void *_Atomic *cache)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

#define NEXT(function)                                                                             \
    ({                                                                                             \
        static void *_Atomic cache_;                                                               \
        (__typeof__(&function))find_next(#function, &cache_);                                      \
    })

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

// Another library's constructor may start a thread before ours has run.
__attribute__((constructor)) static void start(void)
{
    static bool has_started;
    if (has_started)
        return;
    has_started = true;
    int saved_errno = errno;
    loader_gate_start();
    stack_bounds_start();
    while (dlerror())
        ;
    if (channel_start(0) && pthread_key_create(&exit_key, at_thread_exit) == 0 &&
        timer_signal_install()) {
        objects_start(NULL);
        channel_connect();
        report_objects(true);
        pthread_atfork(before_fork, NULL, after_fork_in_child);
        start_sampling();
    } else {
        client_channel = NULL;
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

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved
EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct handover *handover = hand_over(routine, argument);
    int code = NEXT(pthread_create)(thread, attributes, handover ? begin_thread : routine,
                                    handover ? handover : argument);
    if (code && handover)
        handover->routine = NULL;
    return code;
}

// A C11 thread's int comes back in the register that a pointer would.
EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    struct handover *handover = hand_over(routine, argument);
    int code = NEXT(thrd_create)(thread, handover ? (thrd_start_t)(void *)begin_thread : routine,
                                 handover ? handover : argument);
    if (code != thrd_success && handover)
        handover->routine = NULL;
    return code;
}

// The first call makes glibc install its own handler for our signal.
EXPORT int pthread_cancel(pthread_t thread)
{
    int code = NEXT(pthread_cancel)(thread);
    if (client_channel)
        timer_signal_install();
    return code;
}

EXPORT int dlclose(void *handle)
{
    report_objects(true);
    int result = NEXT(dlclose)(handle);
    report_objects(false);
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
