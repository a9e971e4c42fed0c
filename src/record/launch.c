#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"

void environment_set(struct environment *environment, const char *name, const char *value)
{
    VECTOR_PUSH(&environment->assignments, string_format("%s=%s", name, value));
}

struct error *environment_preload(struct environment *environment, const char *library)
{
    AUTO(buffer_destroy) struct buffer list = {0};
    if (strpbrk(library, " :$")) {
        // The loader has no way to quote these. The descriptor stays open for as long as we run.
        int fd = open(library, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return error_from_errno("cannot open %s", library);
        buffer_printf(&list, "/proc/%d/fd/%d", getpid(), fd);
    } else {
        buffer_puts(&list, library);
    }
    const char *inherited = getenv("LD_PRELOAD");
    AUTO_FREE char *entries = memory_copy_string(inherited ? inherited : "");
    for (char *rest = entries, *entry; (entry = strsep(&rest, " :"));)
        if (*entry && !text_equal(path_base(entry), path_base(library)))
            buffer_printf(&list, ":%s", entry);
    environment_set(environment, "LD_PRELOAD", buffer_text(&list));

    // gcc's AddressSanitizer aborts if any library precedes it, though we forward to it.
    const char *options = getenv("ASAN_OPTIONS");
    AUTO_FREE char *lenient =
        string_format("%s%sverify_asan_link_order=0", options ? options : "", options ? ":" : "");
    environment_set(environment, "ASAN_OPTIONS", lenient);
    return NULL;
}

void environment_destroy(struct environment *environment)
{
    VECTOR_EACH (assignment, &environment->assignments)
        free(*assignment);
    VECTOR_FREE(&environment->assignments);
}

static bool is_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

struct error *launch_find_command(const char *name, char **path)
{
    if (strchr(name, '/')) {
        if (!is_runnable(name))
            return error_from_errno("cannot run %s", name);
        *path = memory_copy_string(name);
        return NULL;
    }
    const char *search = getenv("PATH");
    AUTO_FREE char *folders = memory_copy_string(search ? search : "/bin:/usr/bin");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        *path = string_format("%s/%s", *folder ? folder : ".", name);
        if (is_runnable(*path))
            return NULL;
        free(*path);
    }
    *path = NULL;
    struct error *err =
        is_runnable(name)
            ? error_create(
                  "%s: command not found in PATH; for the one in this directory, write ./%s", name,
                  name)
            : error_create("%s: command not found; check its spelling and PATH", name);
    err->system_code = ENOENT;
    return err;
}

_Noreturn static void run_child(int gate_fd, const char *path, char *const *arguments,
                                const struct environment *environment, const sigset_t *mask)
{
    char go;
    if (read(gate_fd, &go, 1) != 1)
        _exit(127);
    VECTOR_EACH (assignment, &environment->assignments)
        putenv(*assignment);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(path, arguments); // not execv: like a shell, it hands a script without #! to sh
    int code = errno;
    send(gate_fd, &code, sizeof code, MSG_NOSIGNAL);
    _exit(127);
}

struct error *launch_prepare(struct launch *launch, const char *path, char *const *arguments,
                             const struct environment *environment, const sigset_t *mask)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, gate) != 0)
        return error_from_errno("cannot start %s", path);
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[0]);
        run_child(gate[1], path, arguments, environment, mask);
    }
    struct error *err = pid < 0 ? error_from_errno("cannot start %s", path) : NULL;
    close(gate[1]);
    if (err)
        close(gate[0]);
    // Only now, so that the child keeps an inherited SIG_IGN, under which we could not wait for it.
    signal(SIGCHLD, SIG_DFL);
    *launch = (struct launch){pid, gate[0], path};
    return err;
}

void launch_cancel(struct launch *launch)
{
    close(launch->gate_fd);
    waitpid(launch->pid, NULL, 0);
}

struct error *launch_release(struct launch *launch)
{
    int code = 0;
    // A successful exec closes the other end.
    if (send(launch->gate_fd, "", 1, MSG_NOSIGNAL) != 1 ||
        recv(launch->gate_fd, &code, sizeof code, 0) <= 0) {
        close(launch->gate_fd);
        return NULL;
    }
    launch_cancel(launch);
    errno = code;
    return error_from_errno(code == ENOENT ? "cannot run %s, or the interpreter that it names"
                                           : "cannot run %s",
                            launch->path);
}
