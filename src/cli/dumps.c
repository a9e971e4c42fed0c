#include "cli/dumps.h"

#include <dirent.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "enrich/symbolize.h"
#include "formats/formats.h"
#include "report/findings.h"

// Where the number goes: heap.pb.gz has heap.0001.pb.gz.
static size_t stem_size_of(const char *path)
{
    static const char *const doubles[] = {".pb.gz", ".speedscope.json"};
    for (size_t i = 0; i < COUNT_OF(doubles); i++)
        if (text_ends_with(path, doubles[i]))
            return strlen(path) - strlen(doubles[i]);
    const char *dot = strrchr(path_base(path), '.');
    return dot && dot != path_base(path) ? (size_t)(dot - path) : strlen(path);
}

// So that the dumps of an earlier recording stay.
static unsigned highest_number_beside(const char *path)
{
    AUTO_FREE char *folder_path = path_folder(path);
    const char *name = path_base(path);
    size_t stem_size = stem_size_of(name);
    unsigned highest = 0;
    DIR *folder = opendir(folder_path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char *end;
        if (strncmp(entry->d_name, name, stem_size) != 0 || entry->d_name[stem_size] != '.')
            continue;
        unsigned long number = strtoul(entry->d_name + stem_size + 1, &end, 10);
        if (text_equal(end, name + stem_size) && number < 1000000000)
            highest = MAX(highest, (unsigned)number);
    }
    if (folder)
        closedir(folder);
    return highest;
}

static bool is_trace(const struct dumps *dumps)
{
    return formats_by_extension(dumps->recorder->output) == FORMAT_PERFETTO;
}

static struct error *add_to_trace(void *context, struct profile *profile)
{
    struct dumps *dumps = context;
    bool is_first = !dumps->trace;
    if (is_first)
        dumps->trace = perfetto_writer_create(true);
    AUTO(buffer_destroy) struct buffer packets = {0};
    perfetto_writer_add(dumps->trace, profile, profile_default_column(profile), &packets, NULL);
    return (is_first ? file_replace : file_append)(dumps->recorder->output, packets.data,
                                                   packets.size);
}

static struct error *prepare(struct dumps *dumps)
{
    if (!dumps->of_trace.pid)
        dumps->of_trace =
            (struct keeper){.take = is_trace(dumps) ? add_to_trace : NULL, .context = dumps};
    if (!dumps->of_push.pid)
        dumps->of_push = push_keeper(&dumps->recorder->push);
    TRY(keeper_start(&dumps->of_trace));
    return keeper_start(&dumps->of_push);
}

static char *next_path(struct dumps *dumps)
{
    const char *path = dumps->recorder->output;
    if (is_trace(dumps))
        return memory_copy_string(path);
    if (!dumps->last_number)
        dumps->last_number = highest_number_beside(path);
    size_t stem_size = stem_size_of(path);
    return string_format("%.*s.%04u%s", (int)stem_size, path, ++dumps->last_number,
                         path + stem_size);
}

static struct error *write_profile(const struct dumps *dumps, const char *path, bool is_last)
{
    const struct recorder *recorder = dumps->recorder;
    AUTO(recorded_profile_destroy) struct recorded_profile recorded = {0};
    dumps->session->source->export(dumps->session->source, &recorded);
    enrich_symbolize(recorded.profile, recorded.images.items, false);
    if (recorder->finish_profile)
        recorder->finish_profile(recorder, recorded.profile);
    // A full disk should not stop the one, nor a failed push the other.
    bool is_pushed =
        !dumps->of_push.pid || !console_conclude(keeper_send(&dumps->of_push, recorded.profile));
    if (recorder->writes_files)
        TRY(is_trace(dumps) ? keeper_send(&dumps->of_trace, recorded.profile)
                            : formats_write_file(recorded.profile, path));

    AUTO(buffer_destroy) struct buffer summary = {0};
    struct terminal terminal = console_terminal(STDERR_FILENO);
    bool is_quiet = recorder->is_quiet || !recorder->writes_files;
    if (!is_quiet && !is_last)
        console_note(is_trace(dumps) ? "added a dump to %s" : "wrote %s", path);
    if (is_quiet || !is_last)
        findings_print_warning(recorded.profile, &summary);
    else
        recorder->summarize(recorded.profile, path, &terminal, &summary);
    console_remark(&summary);
    return is_pushed ? NULL : error_create("a window was dropped");
}

// Meanwhile the source is read, if it is still running.
static void wait_for_writer(struct dumps *dumps, struct source *source)
{
    int status = 0;
    while (dumps->writer && waitpid(dumps->writer, &status, source ? WNOHANG : 0) == 0 && source) {
        int64_t pause_us = source->poll(source) / 1000;
        usleep((useconds_t)MIN(pause_us, 1000));
    }
    dumps->any_failed |= status != 0;
    dumps->writer = 0;
}

void dumps_write_next(struct dumps *dumps)
{
    struct session *session = dumps->session;
    wait_for_writer(dumps, session->source);
    session_catch_up(session);
    if (!session->recording->processes.count)
        return;
    if (console_conclude(prepare(dumps))) {
        dumps->any_failed = true;
        return;
    }
    AUTO_FREE char *path = next_path(dumps);
    pid_t pid = fork();
    if (pid == 0)
        _exit(console_conclude(write_profile(dumps, path, false)));
    if (pid < 0)
        dumps->any_failed |=
            console_conclude(error_from_errno("cannot start writing %s", path)) != 0;
    dumps->writer = MAX(pid, 0);
    if (pid > 0 && dumps->recorder->has_windows && (session->limits.every_ns || is_trace(dumps)))
        session_restart(session);
}

struct error *dumps_write_last(struct dumps *dumps)
{
    const struct recorder *recorder = dumps->recorder;
    wait_for_writer(dumps, NULL);
    AUTO_FREE char *numbered =
        recorder->has_windows && recorder->limits.every_ns ? next_path(dumps) : NULL;
    TRY(prepare(dumps));
    struct error *err = write_profile(dumps, numbered ? numbered : recorder->output, true);
    dumps->any_failed |= !keeper_stop(&dumps->of_trace);
    dumps->any_failed |= !keeper_stop(&dumps->of_push);
    TRY(err);
    return dumps->any_failed ? error_create("not every dump could be written%s",
                                            dumps->recorder->push.url ? " or pushed" : "")
                             : NULL;
}
