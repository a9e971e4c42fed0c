#include "cli/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/dumps.h"
#include "formats/formats.h"
#include "record/preflight.h"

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

struct error *recorder_check_targets(const struct recorder *recorder, const char *command,
                                     bool for_heap)
{
    if (recorder->forces)
        return NULL;
    struct error *obstacle = command ? preflight_check(command, for_heap) : NULL;
    for (size_t i = 0; !obstacle && i < recorder->targets.list.count; i++)
        obstacle = preflight_check_process(recorder->targets.list.items[i], for_heap);
    if (!obstacle || !command || !for_heap)
        return obstacle;
    struct error *err = error_create(
        "%s (--force runs it anyway, for the sake of its child processes)", obstacle->message);
    error_destroy(obstacle);
    return err;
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

// A process that cannot be had among several is only reported, and the others are recorded.
static int attach_to_all(const struct recorder *recorder, struct session *session)
{
    int status = 0;
    nanosleep((struct timespec[]){clock_timespec((int64_t)recorder->limits.delay_ns)}, NULL);
    VECTOR_EACH (pid, &recorder->targets.list) {
        struct error *err = session_attach(session, *pid);
        bool may_be_traced = err && err->system_code == ETIMEDOUT; // until we exit
        if (!err && !recorder->is_quiet)
            console_note("recording process %d%s", *pid,
                         recorder->limits.duration_ns || !isatty(STDERR_FILENO)
                             ? ""
                             : "; press Ctrl-C to stop");
        status |= console_conclude(err);
        if (may_be_traced) {
            session->running_count = 0;
            break;
        }
    }
    return status;
}

static struct error *record_and_write(struct recorder *recorder, struct session *session,
                                      const char *path)
{
    struct dumps dumps = {.recorder = recorder, .session = session};
    while (session_record(session))
        dumps_write_next(&dumps);
    if (session->recording->trouble)
        console_note("%s", session->recording->trouble->message);
    if (session->is_delayed)
        return error_create("%s ended before --delay did, so %s was not written", path,
                            recorder->output);
    if (!session->recording->processes.count)
        return error_create(
            "%s never loaded the profiler, so %s was not written: it may have ended "
            "first, or be static, setuid, or in a sandbox that forbids Unix sockets",
            path ? path : "the process", recorder->output);
    return dumps_write_last(&dumps);
}

// The refusal is in its health record, which is worth a file, though not the place of another.
static void write_refusal(struct recorder *recorder, struct session *session)
{
    const struct process *first = recording_first_process(session->recording);
    recorder->is_quiet = true;
    recorder->limits.every_ns = 0;
    recorder->push.url = NULL;
    if (recorder->writes_files && first && first->health.rejected_concurrent &&
        access(recorder->output, F_OK) != 0)
        console_conclude(
            dumps_write_last(&(struct dumps){.recorder = recorder, .session = session}));
}

// `path` is null when attaching.
static int record(struct recorder *recorder, struct session *session, const char *path,
                  char *const *arguments)
{
    bool is_commands_fault = false;
    struct error *err = path ? session_launch(session, path, arguments, &is_commands_fault) : NULL;
    if (err)
        return is_commands_fault ? conclude_unrunnable(err) : console_conclude(err);
    int own_status = path ? 0 : attach_to_all(recorder, session);
    if (!path && !session->running_count) {
        write_refusal(recorder, session);
        return own_status;
    }
    let_go_of_streams(recorder->output);
    own_status |= console_conclude(record_and_write(recorder, session, path));
    session_wait(session);
    int status = exit_status_for(session->wait_status);
    return status ? status : own_status;
}

static struct error *find_targets(const struct verb *verb, struct recorder *recorder,
                                  bool has_command)
{
    const uint64_t shortest_period_ns = 10 * NS_PER_MS;
    if (has_command + !!recorder->pid + !!recorder->name > 1 || recorder->pid < 0 ||
        recorder->pid > INT32_MAX)
        return error_create("-p takes a process id, and --name a name, in place of a command");
    if (!has_command && !recorder->pid && !recorder->name)
        return error_create("no command to profile; give one after --, as in: trueprof %s -- ls -l",
                            verb->name);
    if (recorder->limits.every_ns && recorder->limits.every_ns < shortest_period_ns)
        return error_create("--every must be at least 10ms");
    if (recorder->pid)
        VECTOR_PUSH(&recorder->targets.list, (pid_t)recorder->pid);
    if (recorder->name)
        proc_find_named(recorder->name, &recorder->targets);
    return has_command || recorder->targets.list.count
               ? NULL
               : error_create("no process is called %s", recorder->name);
}

static struct error *prepare_outputs(const struct verb *verb, struct recorder *recorder,
                                     const char *path)
{
    recorder->writes_files = recorder->output || !recorder->push.url;
    recorder->output = recorder->output ? recorder->output : recorder->usual_output;
    if (recorder->push.url && !recorder->limits.every_ns)
        recorder->limits.every_ns = 10 * NS_PER_SECOND;
    AUTO_FREE char *link =
        path ? NULL : string_format("/proc/%d/exe", recorder->targets.list.items[0]);
    AUTO_FREE char *running = path ? NULL : realpath(link, NULL);
    recorder->push.is_quiet = recorder->is_quiet;
    TRY(push_prepare(&recorder->push, verb->name,
                     path_base(path      ? path
                               : running ? running
                                         : "unknown_service")));
    return recorder->writes_files ? formats_check_output(recorder->output) : NULL;
}

int recorder_run(const struct verb *verb, struct recorder *recorder, struct string_list *command)
{
    struct error *err = find_targets(verb, recorder, command->list.count);
    if (err)
        return console_conclude(err);
    VECTOR_PUSH(&command->list, NULL);
    AUTO_FREE char *path = NULL;
    err = recorder->targets.list.count ? NULL : launch_find_command(command->list.items[0], &path);
    if (err)
        return conclude_unrunnable(err);

    AUTO(recording_destroy) struct recording recording;
    recording_start(&recording);
    VECTOR_PUSH(&recorder->debug_folders.list, NULL);
    recording.catalog.debug_folders = recorder->debug_folders.list.items;
    struct session session = {.recording = &recording, .limits = recorder->limits};
    err = prepare_outputs(verb, recorder, path);
    if (!err)
        err = recorder->create_source(recorder, &recording, path, &session.source);
    int status = err ? console_conclude(err)
                     : record(recorder, &session, path, (char *const *)command->list.items);
    if (session.source)
        session.source->destroy(session.source);
    push_destroy(&recorder->push);
    string_list_destroy(&recorder->debug_folders);
    pid_list_destroy(&recorder->targets);
    return status;
}
