#include "client/timer_signal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "client/channel.h"
#include "client/objects.h"
#include "client/settings.h"
#include "client/stack_copy.h"
#include "client/timer_x86_64.h"

enum {
    MOST_TIMERS = 1 << 15
};

const enum ring_purpose client_purpose = RING_FOR_CPU;

// Each timer's id plus one, so that whoever takes it out is the only one to delete it.
// Timers do not survive a fork, and nor does this.
static _Atomic int *timers;
static _Atomic uint32_t recording; // counts the times that all were stopped

static __thread struct {
    _Atomic int *own;     // in `timers`, if this thread started its own
    uint32_t recording;   // plus one; the two others are of that recording
    int64_t accounted_ns; // the thread's CPU time, up to its latest sample
} timer __attribute__((tls_model("initial-exec")));

static void delete_timer(_Atomic int *slot)
{
    int id_plus_one = *slot > 0 ? atomic_exchange(slot, 0) : 0;
    if (id_plus_one > 0)
        SYSTEM_CALL(SYS_timer_delete, id_plus_one - 1);
}

static struct kernel_action glibcs_action;

static bool write_sample(const ucontext_t *context, uint64_t weight_ns)
{
    struct channel *channel = client_channel;
    if (!channel_lock())
        return false;
    if (channel->state == CHANNEL_UNCONNECTED)
        channel_connect();
    struct stack_plan plan;
    stack_plan(system_interrupted_sp(context), &plan);
    struct ring_cpu_sample *record =
        channel->state == CHANNEL_OPEN && objects_send()
            ? ring_reserve(&channel->writer, RING_MAIN, sizeof *record + plan.max_size)
            : NULL;
    if (record) {
        channel_begin_sample();
        record->weight_ns = weight_ns;
        record->time_ns = system_clock_ns(CLOCK_MONOTONIC);
        record->tid = (uint64_t)SYSTEM_CALL(SYS_gettid, 0);
        SYSTEM_CALL(SYS_prctl, PR_GET_NAME, record->thread_name);
        timer_copy_registers(context, record);
        size_t stack_size = stack_copy(&plan, &record->stack, (unsigned char *)(record + 1));
        channel_commit_sample(RING_CPU_SAMPLE, sizeof *record + stack_size);
    }
    channel_unlock();
    return record != NULL;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER ||
        (uintptr_t)info->si_value.sival_ptr - (uintptr_t)timers >= MOST_TIMERS * sizeof *timers) {
        if ((uintptr_t)glibcs_action.handler > (uintptr_t)SIG_IGN)
            glibcs_action.handler(number, info, context);
        return;
    }
    if (channel_is_closed()) {
        delete_timer(info->si_value.sival_ptr);
        return;
    }
    // Timers fire on the kernel's tick, whatever their period, so only the clock knows the weight.
    int64_t now_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (timer.recording != recording + 1) { // another thread started this one's timer
        timer.recording = recording + 1;
        timer.own = NULL;
        timer.accounted_ns = now_ns - (int64_t)client_settings.interval * (1 + info->si_overrun);
    }
    uint64_t weight_ns = (uint64_t)(now_ns - timer.accounted_ns);
    uintptr_t mark;
    if (client_thread.busy_at || !channel_enter(&mark))
        return; // it interrupted the client itself; the next sample takes this time too
    timer.accounted_ns = now_ns;
    if (!write_sample(context, weight_ns))
        channel_count_lost(weight_ns, 1);
    channel_leave();
}

bool timer_signal_install(void)
{
    // No handler of the program's may run on our stack, or leave a sample half written.
    struct kernel_action previous = {0},
                         ours = timer_make_action(on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK,
                                                  UINT64_MAX);
    timers = timers ? timers : system_map_unforked(MOST_TIMERS * sizeof *timers);
    if (!timers ||
        SYSTEM_CALL(SYS_rt_sigaction, TIMER_SIGNAL, NULL, &previous, sizeof ours.mask) != 0)
        return false;
    if (previous.handler == on_signal)
        return true;
    glibcs_action = previous;
    return SYSTEM_CALL(SYS_rt_sigaction, TIMER_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

// Null if there is none to be had.
static _Atomic int *start_timer(int tid)
{
    enum {
        CLAIMED = -1,
        THREADS_SCHEDULER_CLOCK = 6
    };
    size_t index = 0;
    while (index < MOST_TIMERS &&
           (timers[index] || !atomic_compare_exchange_strong(&timers[index], &(int){0}, CLAIMED)))
        index++;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = timers + index};
    event._sigev_un._tid = tid;
    int id = -1, clock = (int)(~(unsigned)tid << 3 | THREADS_SCHEDULER_CLOCK);
    long result = index < MOST_TIMERS ? SYSTEM_CALL(SYS_timer_create, clock, &event, &id) : -EAGAIN;
    struct timespec period = {(time_t)(client_settings.interval / 1000000000),
                              (long)(client_settings.interval % 1000000000)};
    if (result == 0)
        SYSTEM_CALL(SYS_timer_settime, id, 0, (&(struct itimerspec){period, period}), NULL);
    else if (result != -EINVAL && client_channel->state == CHANNEL_OPEN) // or it has exited
        client_channel->writer.header->unsampled_threads++;
    if (index < MOST_TIMERS)
        timers[index] = id + 1;
    return result == 0 ? &timers[index] : NULL;
}

void timer_signal_start_thread(void)
{
    timer.own = NULL;
    if (channel_is_closed())
        return;
    uint64_t only_ours = UINT64_C(1) << (TIMER_SIGNAL - 1);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &only_ours, NULL, sizeof only_ours);
    timer.recording = recording + 1;
    timer.accounted_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    timer.own = start_timer((int)SYSTEM_CALL(SYS_gettid));
}

void timer_signal_stop_thread(void)
{
    // Once the channel has closed, the slot may be another thread's.
    if (timer.own && timer.recording == recording + 1 && !channel_is_closed())
        delete_timer(timer.own);
    timer.own = NULL;
}

// A thread that has just started its own gets a second, which is harmless: the clock gives the
// weights.
void timer_signal_start_all(void)
{
    long folder =
        SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        client_channel->writer.header->unsampled_threads++;
        return;
    }
    struct dirent64 entries[16] = {0};
    for (long size; (size = SYSTEM_CALL(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (const struct dirent64 *entry = entries;
             (const char *)entry < (const char *)entries + size;
             entry = (const void *)((const char *)entry + entry->d_reclen)) {
            int tid = 0;
            for (const char *digit = entry->d_name; *digit >= '0'; digit++)
                tid = tid * 10 + (*digit - '0');
            if (tid)
                start_timer(tid);
        }
    }
    SYSTEM_CALL(SYS_close, folder);
}

void timer_signal_stop_all(void)
{
    recording++;
    for (size_t i = 0; timers && i < MOST_TIMERS; i++)
        delete_timer(&timers[i]);
}
