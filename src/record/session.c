#include "record/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/cpu_time.h"
#include "record/proc.h"

#define IDLE_PAUSE_NS (10 * NS_PER_MS)
#define LONG_RUN_NS (100 * NS_PER_MS)

static struct error *watch_signals(struct session *session, sigset_t *old_mask)
{
    static const int wanted[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2};
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGUSR1);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        // Under nohup, or in a shell's background, these are ignored on purpose.
        struct sigaction action;
        if (sigaction(wanted[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, wanted[i]);
    }
    session->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (session->signal_fd < 0)
        return error_from_errno("cannot watch for signals");
    // A closed stderr or a size limit must not end us before the profile is written.
    sigaddset(&watched, SIGPIPE);
    sigaddset(&watched, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &watched, old_mask);
    return NULL;
}

// Each followed process or event takes a descriptor. The command keeps the limit that it had.
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

struct error *session_launch(struct session *session, const char *path, char *const *arguments,
                             bool *is_commands_fault)
{
    struct source *source = session->source;
    sigset_t old_mask;
    TRY(watch_signals(session, &old_mask));
    struct launch launch;
    TRY(launch_prepare(&launch, path, arguments, &source->environment, &old_mask));
    raise_descriptor_limit();
    session->pid = session->recording->first_pid = launch.pid;
    session->is_parent = true;
    session->exits_fd = -1;
    session->is_delayed = session->limits.delay_ns;
    struct error *err = source->attach ? source->attach(source, launch.pid) : NULL;
    if (err) {
        launch_cancel(&launch);
        return err;
    }
    *is_commands_fault = true;
    session->recording->start_monotonic_ns = clock_now_ns();
    return launch_release(&launch);
}

struct error *session_attach(struct session *session, pid_t pid)
{
    if (!session->pid) {
        session->pid = session->recording->first_pid = pid;
        signal(SIGCHLD, SIG_DFL);
        TRY(watch_signals(session, NULL));
        raise_descriptor_limit();
        session->exits_fd = epoll_create1(EPOLL_CLOEXEC);
    }
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_create("%d is a thread; give the id of its process", pid);
    if (fd < 0 && errno == ESRCH)
        return error_create("there is no process %d", pid);
    struct error *err = session->source->attach(session->source, pid);
    if (err) {
        cleanup_close(&fd);
        return err;
    }
    // The descriptor stays open for as long as we run.
    epoll_ctl(session->exits_fd, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
    if (session->running_count++ == 0) {
        session->recording->start_ns = clock_read_ns(CLOCK_REALTIME);
        session->recording->start_monotonic_ns = clock_now_ns();
    }
    return NULL;
}

// The terminal has signalled its whole foreground group, the command included.
static void pass_on(const struct session *session, const struct signalfd_siginfo *signal)
{
    bool from_keyboard = signal->ssi_code == SI_KERNEL && signal->ssi_signo != SIGHUP;
    if (session->is_parent && signal->ssi_signo != SIGCHLD && signal->ssi_signo != SIGUSR1 &&
        !from_keyboard && (pid_t)signal->ssi_pid != session->pid)
        kill(session->pid, (int)signal->ssi_signo);
}

static bool next_signal(struct session *session, struct signalfd_siginfo *signal,
                        struct rusage *usage)
{
    if (read(session->signal_fd, signal, sizeof *signal) != sizeof *signal)
        return false;
    if (signal->ssi_signo == SIGCHLD && session->is_parent)
        session->has_exited =
            wait4(session->pid, &session->wait_status, WNOHANG, usage) == session->pid;
    return true;
}

static bool is_past_guardrail(const struct session_limits *limits)
{
    struct resident_memory memory;
    struct rusage own, writers;
    return (limits->memory_bytes && proc_resident_memory(getpid(), &memory) &&
            memory.private_bytes > limits->memory_bytes) ||
           (limits->cpu_ns && getrusage(RUSAGE_SELF, &own) == 0 &&
            getrusage(RUSAGE_CHILDREN, &writers) == 0 &&
            (uint64_t)(cpu_time_used(&own) + cpu_time_used(&writers)) > limits->cpu_ns);
}

// Returns false if the recording must end.
static bool do_chores(struct session *session, int64_t now_ns)
{
    struct recording *recording = session->recording;
    if (session->pause_ns > IDLE_PAUSE_NS && now_ns - session->start_ns > LONG_RUN_NS)
        catalog_read_ahead(&recording->catalog);
    if (now_ns < session->next_chores_ns)
        return true;
    session->next_chores_ns = now_ns + IDLE_PAUSE_NS;
    recording_read_generated_names(recording);
    if (!recording->processes.count || !is_past_guardrail(&session->limits))
        return true;
    VECTOR_EACH (process, &recording->processes)
        (*process)->health.hit_guardrail =
            !(*process)->has_ended || *process == recording_first_process(recording);
    return false;
}

static void note_duration(const struct session *session)
{
    session->recording->duration_ns = clock_now_ns() - session->recording->start_monotonic_ns;
}

void session_catch_up(struct session *session)
{
    session->source->catch_up(session->source);
    note_duration(session);
    recording_read_generated_names(session->recording);
}

void session_restart(struct session *session)
{
    session->source->restart(session->source);
    recording_restart(session->recording);
}

static bool have_all_exited(struct session *session)
{
    struct epoll_event event;
    while (epoll_wait(session->exits_fd, &event, 1, 0) == 1)
        session->running_count--;
    return session->running_count == 0;
}

// When the delay, or else the recording, is to end.
static int64_t deadline_of(const struct session *session)
{
    uint64_t span_ns = session->is_delayed ? session->limits.delay_ns : session->limits.duration_ns;
    return span_ns ? session->start_ns + (int64_t)span_ns : INT64_MAX;
}

static void start_clock(struct session *session)
{
    session->start_ns = session->recording->start_monotonic_ns;
    session->next_dump_ns = session->limits.every_ns && !session->is_delayed
                                ? session->start_ns + (int64_t)session->limits.every_ns
                                : INT64_MAX;
}

static bool finish(struct session *session, const struct signalfd_siginfo *cause,
                   const struct rusage *usage)
{
    note_duration(session);
    session->source->stop(session->source, session->has_exited ? usage : NULL);
    recording_read_generated_names(session->recording);
    if (cause)
        pass_on(session, cause);
    return false;
}

bool session_record(struct session *session)
{
    struct source *source = session->source;
    if (!session->start_ns)
        start_clock(session);
    for (;; session->pause_ns = source->poll(source)) {
        int64_t now_ns = clock_now_ns();
        if (session->is_delayed && now_ns >= deadline_of(session)) {
            session_catch_up(session);
            session_restart(session);
            session->is_delayed = false;
            start_clock(session);
        }
        if (now_ns >= deadline_of(session) || !do_chores(session, now_ns))
            return finish(session, NULL, NULL);
        if (now_ns >= session->next_dump_ns) {
            // Dumps that are overdue together make one.
            int64_t every_ns = (int64_t)session->limits.every_ns;
            session->next_dump_ns += ((now_ns - session->next_dump_ns) / every_ns + 1) * every_ns;
            return true;
        }
        struct pollfd watched[] = {{session->signal_fd, POLLIN, 0},
                                   {session->exits_fd, POLLIN, 0},
                                   {source->fd, POLLIN, 0}};
        struct timespec pause = clock_timespec(
            MIN(session->pause_ns, MIN(deadline_of(session), session->next_dump_ns) - now_ns));
        ppoll(watched, COUNT_OF(watched), &pause, NULL);
        if (watched[1].revents && have_all_exited(session))
            return finish(session, NULL, NULL);
        struct signalfd_siginfo signal;
        struct rusage usage;
        if (!watched[0].revents || !next_signal(session, &signal, &usage))
            continue;
        if (signal.ssi_signo == SIGUSR1)
            return true;
        if (session->has_exited || (signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGUSR2))
            return finish(session, &signal, &usage);
        pass_on(session, &signal);
    }
}

void session_wait(struct session *session)
{
    while (session->is_parent && !session->has_exited) {
        struct signalfd_siginfo signal;
        poll(&(struct pollfd){session->signal_fd, POLLIN, 0}, 1, -1);
        if (next_signal(session, &signal, NULL))
            pass_on(session, &signal);
    }
    close(session->signal_fd);
    cleanup_close(&session->exits_fd);
}
