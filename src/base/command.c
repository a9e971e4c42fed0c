#include "base/command.h"

#include <errno.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"

struct error *command_filter(const char *const *arguments, const struct buffer *input,
                             struct buffer *output)
{
    // Files and not pipes, so that neither side can wait for the other.
    AUTO_CLOSE int in = memfd_create("input", MFD_CLOEXEC),
                   out = memfd_create("output", MFD_CLOEXEC);
    if (in < 0 || out < 0 || !file_write_all(in, input->data, input->size) ||
        lseek(in, 0, SEEK_SET) != 0)
        return error_from_errno("cannot prepare the input of %s", arguments[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    pid_t pid;
    int status,
        code = posix_spawnp(&pid, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    errno = code;
    if (code || waitpid(pid, &status, 0) != pid || lseek(out, 0, SEEK_SET) != 0)
        return error_from_errno("cannot run %s", arguments[0]);
    if (status != 0)
        return error_create("%s failed", arguments[0]);
    return file_read_fd(out, arguments[0], SIZE_MAX / 2, output);
}
