#include "cli/trace_appender.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/console.h"
#include "formats/perfetto.h"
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

// After a failure the file lacks entries that later dumps would use, so nothing more is added.
static struct error *serve(int fd, const char *path)
{
    AUTO(perfetto_writer_cleanup) struct perfetto_writer *writer = perfetto_writer_create(true);
    for (size_t size, count = 0; receive(fd, &size, sizeof size); count++) {
        AUTO(buffer_destroy) struct buffer sent = {0}, packets = {0};
        AUTO_PROFILE struct profile *profile = profile_create();
        if (!receive(fd, buffer_reserve(&sent, size), size))
            break;
        TRY(pprof_read(sent.data, size, profile));
        perfetto_writer_add(writer, profile, profile_default_column(profile), &packets, NULL);
        TRY((count ? file_append : file_replace)(path, packets.data, packets.size));
        send(fd, "", 1, MSG_NOSIGNAL);
    }
    return NULL;
}

struct error *trace_appender_start(struct trace_appender *appender, const char *path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot start writing %s", path);
    pid_t pid = fork();
    if (pid == 0) {
        // It ends with the collector, and not with the Ctrl-C that asks for the last dump.
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        dup2(ends[1], STDIN_FILENO);
        closefrom(STDERR_FILENO + 1);
        _exit(console_conclude(serve(STDIN_FILENO, path)));
    }
    struct error *err = pid < 0 ? error_from_errno("cannot start writing %s", path) : NULL;
    close(ends[1]);
    if (err)
        close(ends[0]);
    else
        *appender = (struct trace_appender){pid, ends[0]};
    return err;
}

struct error *trace_appender_send(const struct trace_appender *appender,
                                  const struct profile *profile)
{
    AUTO(buffer_destroy) struct buffer message = {0};
    buffer_repeat(&message, 0, sizeof message.size);
    pprof_write(profile, &message);
    memcpy(message.data, &(size_t){message.size - sizeof message.size}, sizeof message.size);
    ssize_t sent = 0;
    for (size_t done = 0; sent >= 0 && done < message.size; done += (size_t)sent)
        sent = send(appender->fd, message.data + done, message.size - done, MSG_NOSIGNAL);
    return sent >= 0 && receive(appender->fd, &(char){0}, 1)
               ? NULL
               : error_create("the dump was not added to the trace, whose earlier dumps are whole");
}

void trace_appender_stop(struct trace_appender *appender)
{
    if (!appender->pid)
        return;
    close(appender->fd);
    waitpid(appender->pid, NULL, 0);
    appender->pid = 0;
}
