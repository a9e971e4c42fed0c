#include "cli/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "enrich/symbolize.h"
#include "formats/formats.h"
#include "record/session.h"
#include "report/findings.h"

// As a shell reports them.
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

struct error *recorder_find_client(const char *name, char **path)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_from_errno("cannot find trueprof's own path in /proc");
    AUTO_FREE char *folder = path_folder(program);
    // As built, and as installed.
    const char *places[] = {".", TRUEPROF_CLIENT_FOLDER};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_FREE char *candidate = string_format("%s/%s/%s", folder, places[i], name);
        *path = realpath(candidate, NULL);
        if (*path)
            return NULL;
    }
    return error_create("cannot find %s in %s or %s/%s; install trueprof again", name, folder,
                        folder, TRUEPROF_CLIENT_FOLDER);
}

// Whoever is at the other end of a pipe must see it close when the command closes it.
static void let_go_of_streams(const char *output)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    bool writes_to_stream = text_starts_with(output, "/dev/") || text_starts_with(output, "/proc/");
    for (int fd = STDIN_FILENO; nothing > STDERR_FILENO && fd <= STDOUT_FILENO; fd++)
        if (fcntl(fd, F_GETFD) == 0 && !(fd == STDOUT_FILENO && writes_to_stream))
            dup2(nothing, fd);
}

static struct error *write_profile(struct recorder *recorder, struct source *source)
{
    AUTO(recorded_profile_destroy) struct recorded_profile recorded = {0};
    source->export(source, &recorded);
    enrich_symbolize(recorded.profile, recorded.images.items, false);
    if (recorder->finish_profile)
        recorder->finish_profile(recorded.profile);
    TRY(formats_write_file(recorded.profile, recorder->output));

    AUTO(buffer_destroy) struct buffer summary = {0};
    struct terminal terminal = console_terminal(STDERR_FILENO);
    if (recorder->is_quiet)
        findings_print_warning(recorded.profile, &summary);
    else
        recorder->summarize(recorded.profile, recorder->output, &terminal, &summary);
    console_remark(&summary);
    return NULL;
}

static int exit_status_for(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); // the core that matters is the command's
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}

static int conclude_unrunnable(struct error *err)
{
    int status = err->system_code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    console_conclude(err);
    return status;
}

// `path` is null when attaching.
static int record(struct recorder *recorder, struct session *session, const char *path,
                  char *const *arguments)
{
    bool is_commands_fault = false;
    struct error *err = path ? session_launch(session, path, arguments, &is_commands_fault)
                             : session_attach(session, (pid_t)recorder->pid);
    if (err)
        return is_commands_fault ? conclude_unrunnable(err) : console_conclude(err);
    let_go_of_streams(recorder->output);
    if (!path && !recorder->is_quiet)
        console_note("recording process %d%s", session->pid,
                     session->duration_ns ? "" : "; press Ctrl-C to stop");
    session_record(session);
    if (session->recording->processes.count)
        err = write_profile(recorder, session->source);
    else
        err = error_create("%s never loaded the profiler, so %s was not written: it may have ended "
                           "first, or be static, "
                           "setuid, or in a sandbox that forbids Unix sockets",
                           path, recorder->output);
    int own_status = console_conclude(err);
    session_wait(session);
    int status = exit_status_for(session->wait_status);
    return status ? status : own_status;
}

int recorder_run(const struct verb *verb, struct recorder *recorder, struct string_list *command)
{
    if (recorder->pid && (command->list.count || recorder->pid < 0 || recorder->pid > INT32_MAX))
        return console_conclude(error_create("-p takes a process id, in place of a command"));
    if (!recorder->pid && command->list.count == 0)
        return console_conclude(error_create(
            "no command to profile; give one after --, as in: trueprof %s -- ls -l", verb->name));
    VECTOR_PUSH(&command->list, NULL);
    AUTO_FREE char *path = NULL;
    struct error *err = recorder->pid ? NULL : launch_find_command(command->list.items[0], &path);
    if (err)
        return conclude_unrunnable(err);

    AUTO(recording_destroy) struct recording recording;
    recording_start(&recording);
    VECTOR_PUSH(&recorder->debug_folders.list, NULL);
    recording.catalog.debug_folders = recorder->debug_folders.list.items;
    struct session session = {.recording = &recording,
                              .duration_ns = (int64_t)recorder->duration_ns};
    err = formats_check_output(recorder->output);
    if (!err)
        err = recorder->create_source(recorder, &recording, path, &session.source);
    int status = err ? console_conclude(err)
                     : record(recorder, &session, path, (char *const *)command->list.items);
    if (session.source)
        session.source->destroy(session.source);
    string_list_destroy(&recorder->debug_folders);
    return status;
}
