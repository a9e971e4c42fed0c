#include "record/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"

#define IDLE_PAUSE_NS (10 * NS_PER_MS)
#define LONG_RUN_NS (100 * NS_PER_MS)

static struct error *watch_signals(struct session *session, sigset_t *old_mask)
{
    static const int wanted[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR2};
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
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
    session->exit_fd = -1;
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
    TRY(watch_signals(session, NULL));
    raise_descriptor_limit();
    session->pid = session->recording->first_pid = pid;
    session->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (session->exit_fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_create("%d is a thread; give the id of its process", pid);
    return session->source->attach(session->source, pid);
}

// The terminal has signalled its whole foreground group, the command included.
static void pass_on(const struct session *session, const struct signalfd_siginfo *signal)
{
    bool from_keyboard = signal->ssi_code == SI_KERNEL && signal->ssi_signo != SIGHUP;
    if (session->is_parent && signal->ssi_signo != SIGCHLD && !from_keyboard &&
        (pid_t)signal->ssi_pid != session->pid)
        kill(session->pid, (int)signal->ssi_signo);
}

static bool next_signal(struct session *session, struct signalfd_siginfo *signal,
                        struct rusage *usage)
{
    if (read(session->signal_fd, signal, sizeof *signal) != sizeof *signal)
        return false;
    if (signal->ssi_signo == SIGCHLD)
        session->has_exited =
            wait4(session->pid, &session->wait_status, WNOHANG, usage) == session->pid;
    return true;
}

void session_record(struct session *session)
{
    struct source *source = session->source;
    int64_t start_ns = session->recording->start_monotonic_ns;
    int64_t end_ns = session->duration_ns ? start_ns + session->duration_ns : INT64_MAX;
    struct rusage usage;
    struct signalfd_siginfo signal;
    bool is_told_to_stop = false;
    for (int64_t pause_ns = 0, names_read_ns = 0, now_ns; (now_ns = clock_now_ns()) < end_ns;
         pause_ns = source->poll(source)) {
        if (pause_ns > IDLE_PAUSE_NS && now_ns - start_ns > LONG_RUN_NS)
            catalog_read_ahead(&session->recording->catalog);
        if (now_ns - names_read_ns >= IDLE_PAUSE_NS) {
            recording_read_generated_names(session->recording);
            names_read_ns = now_ns;
        }
        struct pollfd watched[] = {{session->signal_fd, POLLIN, 0},
                                   {session->exit_fd, POLLIN, 0},
                                   {source->fd, POLLIN, 0}};
        struct timespec pause = clock_timespec(MIN(pause_ns, end_ns - now_ns));
        ppoll(watched, COUNT_OF(watched), &pause, NULL);
        if (watched[1].revents)
            break;
        if (!watched[0].revents || !next_signal(session, &signal, &usage))
            continue;
        is_told_to_stop = signal.ssi_signo != SIGCHLD && signal.ssi_signo != SIGUSR2;
        if (session->has_exited || is_told_to_stop)
            break;
        pass_on(session, &signal);
    }
    session->recording->duration_ns = clock_now_ns() - start_ns;
    source->stop(source, session->has_exited ? &usage : NULL);
    recording_read_generated_names(session->recording);
    if (is_told_to_stop)
        pass_on(session, &signal);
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
    cleanup_close(&session->exit_fd);
}
