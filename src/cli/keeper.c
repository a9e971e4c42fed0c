#include "cli/keeper.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/console.h"
#include "formats/pprof.h"

static bool receive(int fd, void *data, size_t size)
{
    for (char *next = data; size;) {
        ssize_t got = recv(fd, next, size, MSG_WAITALL);
        if (got <= 0)
            return false;
        next += got;
        size -= (size_t)got;
    }
    return true;
}

static struct error *serve(const struct keeper *keeper, int fd)
{
    for (size_t size; receive(fd, &size, sizeof size);) {
        AUTO(buffer_destroy) struct buffer sent = {0};
        AUTO_PROFILE struct profile *profile = profile_create();
        if (!receive(fd, buffer_reserve(&sent, size), size))
            break;
        TRY(pprof_read(sent.data, size, profile));
        TRY(keeper->take(keeper->context, profile));
        send(fd, "", 1, MSG_NOSIGNAL);
    }
    return keeper->finish ? keeper->finish(keeper->context) : NULL;
}

struct error *keeper_start(struct keeper *keeper)
{
    int ends[2];
    if (keeper->pid || !keeper->take)
        return NULL;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot make a socket for dumps");
    pid_t pid = fork();
    if (pid == 0) {
        // It ends with the collector, and not with the Ctrl-C that asks for the last dump.
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        dup2(ends[1], STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        _exit(console_conclude(serve(keeper, STDIN_FILENO)));
    }
    struct error *err = pid < 0 ? error_from_errno("cannot start a process for dumps") : NULL;
    close(ends[1]);
    if (err)
        close(ends[0]);
    keeper->pid = MAX(pid, 0);
    keeper->fd = ends[0];
    return err;
}

struct error *keeper_send(const struct keeper *keeper, const struct profile *profile)
{
    AUTO(buffer_destroy) struct buffer message = {0};
    buffer_repeat(&message, 0, sizeof message.size);
    pprof_write(profile, &message);
    memcpy(message.data, &(size_t){message.size - sizeof message.size}, sizeof message.size);
    ssize_t sent = 0;
    for (size_t done = 0; sent >= 0 && done < message.size; done += (size_t)sent)
        sent = send(keeper->fd, message.data + done, message.size - done, MSG_NOSIGNAL);
    return sent >= 0 && receive(keeper->fd, &(char){0}, 1)
               ? NULL
               : error_create("this dump was not taken; those before it are whole");
}

bool keeper_stop(struct keeper *keeper)
{
    int status = 0;
    if (keeper->pid) {
        close(keeper->fd);
        waitpid(keeper->pid, &status, 0);
    }
    keeper->pid = 0;
    return status == 0;
}
