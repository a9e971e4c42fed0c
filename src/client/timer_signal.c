#include "client/timer_signal.h"

#include <signal.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "client/channel.h"
#include "client/objects.h"
#include "client/settings.h"
#include "client/stack_copy.h"
#include "client/timer_x86_64.h"

static __thread struct {
    int id;
    bool is_running;
    int64_t accounted_ns; // the thread's CPU time, up to its latest sample
} timer __attribute__((tls_model("initial-exec")));

static struct kernel_action glibcs_action;

static bool write_sample(const ucontext_t *context, uint64_t weight_ns)
{
    struct channel *channel = client_channel;
    if (!channel_lock())
        return false;
    if (channel->state == CHANNEL_UNCONNECTED)
        channel_connect();
    struct stack_plan plan;
    stack_plan(timer_lowest_live_address(context), &plan);
    struct ring_cpu_sample *record =
        channel->state == CHANNEL_OPEN && objects_send()
            ? ring_reserve(&channel->writer, RING_MAIN, sizeof *record + plan.max_size)
            : NULL;
    if (record) {
        channel_begin_sample();
        record->weight_ns = weight_ns;
        record->time_ns = system_clock_ns(CLOCK_MONOTONIC);
        SYSTEM_CALL(SYS_prctl, PR_GET_NAME, record->thread_name);
        timer_copy_registers(context, record);
        size_t stack_size = stack_copy(&plan, &record->stack);
        channel_commit_sample(RING_CPU_SAMPLE, sizeof *record + stack_size);
    }
    channel_unlock();
    return record != NULL;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &timer) {
        if ((uintptr_t)glibcs_action.handler > (uintptr_t)SIG_IGN)
            glibcs_action.handler(number, info, context);
        return;
    }
    if (channel_is_closed()) {
        timer_signal_stop_thread();
        return;
    }
    // Timers fire on the kernel's tick, whatever their period, so only the clock knows the weight.
    int64_t now_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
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
    if (SYSTEM_CALL(SYS_rt_sigaction, TIMER_SIGNAL, NULL, &previous, sizeof ours.mask) != 0)
        return false;
    if (previous.handler == on_signal)
        return true;
    glibcs_action = previous;
    return SYSTEM_CALL(SYS_rt_sigaction, TIMER_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

void timer_signal_start_thread(void)
{
    timer.is_running = false;
    if (channel_is_closed())
        return;
    uint64_t only_ours = UINT64_C(1) << (TIMER_SIGNAL - 1);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &only_ours, NULL, sizeof only_ours);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = &timer};
    event._sigev_un._tid = (pid_t)SYSTEM_CALL(SYS_gettid);
    if (SYSTEM_CALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id) != 0) {
        if (client_channel->state == CHANNEL_OPEN)
            client_channel->writer.header->unsampled_threads++;
        return;
    }
    timer.is_running = true;
    timer.accounted_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct timespec period = {(time_t)(client_settings.interval / 1000000000),
                              (long)(client_settings.interval % 1000000000)};
    SYSTEM_CALL(SYS_timer_settime, timer.id, 0, (&(struct itimerspec){period, period}), NULL);
}

void timer_signal_stop_thread(void)
{
    if (timer.is_running)
        SYSTEM_CALL(SYS_timer_delete, timer.id);
    timer.is_running = false;
}
