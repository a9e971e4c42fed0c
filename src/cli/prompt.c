#include "cli/prompt.h"

#include <ctype.h>
#include <editline/readline.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/arena.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/outputs.h"

static struct error *print_help(const struct request *request)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    buffer_puts(&text, "commands, as in: top20 -cum FOCUS -IGNORE >FILE\n");
    for (const struct output *output = outputs; output->name; output++)
        if (output->purpose)
            buffer_printf(&text, "  %-10s %-6s %s\n", output->name,
                          output->traits & TAKES_PATTERN ? "REGEX" : "", output->purpose);
    buffer_puts(&text, "  options           the present settings\n  quit\n\nsettings, as "
                       "NAME=VALUE, without the dashes:\n");
    flags_describe((const struct flag *[]){request->shaping_flags, NULL}, &text);
    return console_print(&text);
}

static struct error *print_settings(const struct request *request)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    flags_print_values(request->shaping_flags, &text);
    return console_print(&text);
}

static const char *either(const char *first, const char *second)
{
    return first ? string_format("%s|%s", first, second) : second;
}

// Runs in a child that is about to exit, so it may spoil the request and the profile.
static struct error *run_report(const struct output *output, const char *count, char *rest,
                                struct inputs *inputs, struct request *request)
{
    struct report_options *options = &request->options;
    const char *pattern = NULL, *focus = NULL, *ignore = NULL;
    bool wants_file = false;
    for (const char *word; (word = strsep(&rest, " \t"));) {
        if (!*word)
            continue;
        if (wants_file || *word == '>') {
            request->output = word + (*word == '>');
            wants_file = !*request->output;
        } else if (!pattern && (output->traits & TAKES_PATTERN)) {
            pattern = word;
        } else if (!word[strspn(word, "0123456789")]) {
            count = word;
        } else if (text_equal(word, "-cum") || text_equal(word, "--cum")) {
            options->order = ORDER_CUM;
        } else if (*word == '-') {
            ignore = either(ignore, word + 1);
        } else {
            focus = either(focus, word);
        }
    }
    if (wants_file || (!pattern && (output->traits & TAKES_PATTERN)))
        return error_create("%s needs %s", wants_file ? ">" : output->name,
                            wants_file ? "a file's name" : "a regular expression");
    const char **filters =
        options->filters + (output->report == report_tags ? FILTER_TAG_FOCUS : FILTER_FOCUS);
    filters[0] = focus ? focus : filters[0];
    filters[1] = ignore ? ignore : filters[1];
    if (*count)
        options->node_count = strtoll(count, NULL, 10);
    else if (options->node_count < 0 && output->report == report_top)
        options->node_count = 10;
    return outputs_produce(output, pattern, inputs, request);
}

// A child gets its own copy of the profile for nothing, and Ctrl-C ends only the report.
static bool report_in_child(const struct output *output, const char *count, char *rest,
                            struct inputs *inputs, struct request *request)
{
    void (*interrupt)(int) = signal(SIGINT, SIG_IGN);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, interrupt);
        _exit(console_conclude(run_report(output, count, rest, inputs, request)));
    }
    int status = child < 0 ? console_conclude(error_from_errno("cannot run %s", output->name)) : 0;
    if (child > 0)
        waitpid(child, &status, 0);
    signal(SIGINT, interrupt);
    return status == 0;
}

// NAME=VALUE, NAME alone for a switch, or a sample type's name.
static struct error *assign(char *line, const struct profile *profile, struct request *request)
{
    const struct flag *tables[] = {request->shaping_flags, NULL};
    const char *equals = strchr(line, '='),
               *value = equals ? equals + 1 + strspn(equals + 1, " \t") : NULL;
    const struct flag *flag = flags_find(tables, line, strcspn(line, " \t="));
    if (!flag && !equals && profile_find_sample_type(profile, line) != PROFILE_NONE) {
        request->options.sample_index = line;
        return NULL;
    }
    if (!flag)
        return error_create("%.*s is no command or setting; `help` lists them",
                            (int)strcspn(line, " \t="), line);
    if (!value && flag->type != FLAG_SWITCH && flag->type != FLAG_ALIAS &&
        flag->type != FLAG_REFUSED)
        return error_create("%s needs a value, as in %s=%s", flag->name, flag->name,
                            flag->value_name);
    TRY(flags_assign(tables, flag, value));
    request->output = request->output && *request->output ? request->output : NULL;
    return NULL;
}

// Returns whether it worked.
static bool obey(char *line, struct inputs *inputs, struct request *request)
{
    if (text_equal(line, "help") || text_starts_with(line, "help "))
        return !console_conclude(print_help(request));
    if (text_equal(line, "o") || text_equal(line, "options"))
        return !console_conclude(print_settings(request));
    if (text_equal(line, ":")) {
        memset(request->options.filters, 0, sizeof request->options.filters);
        return true;
    }
    size_t name_size = strspn(line, "abcdefghijklmnopqrstuvwxyz"),
           count_size = strspn(line + name_size, "0123456789");
    AUTO_FREE char *name = string_format("%.*s", (int)name_size, line),
                   *count = string_format("%.*s", (int)count_size, line + name_size);
    char *rest = line + name_size + count_size;
    const struct output *output =
        !*rest || isblank((unsigned char)*rest) ? outputs_find(name) : NULL;
    return output ? report_in_child(output, count, rest, inputs, request)
                  : !console_conclude(assign(line, inputs->profile, request));
}

static char *read_line(bool is_typed)
{
    char *line = is_typed ? readline("(pprof) ") : NULL;
    if (line && *line)
        add_history(line);
    if (!is_typed && getline(&line, &(size_t){0}, stdin) < 0) {
        free(line);
        return NULL;
    }
    return line;
}

struct error *prompt_run(struct inputs *inputs, struct request *request)
{
    static const char *const farewells[] = {"quit", "exit", "q", NULL};
    AUTO(buffer_destroy) struct buffer header = {0};
    AUTO(view_destroy) struct view view = {0};
    struct report_options plain = REPORT_DEFAULTS;
    plain.sample_index = request->options.sample_index;
    plain.terminal = console_terminal(STDOUT_FILENO);
    plain.merge_names = true; // and so it changes nothing
    TRY(error_wrap(view_prepare(&view, inputs->profile, &plain), "%s", inputs->name));
    view_print_header(&view, &header);
    buffer_puts(&header,
                "Entering interactive mode (type \"help\" for commands, \"o\" for options)\n");
    TRY(console_print(&header));
    request->options.compact_labels = true;

    bool is_typed = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO), all_worked = true;
    AUTO_FREE char *history =
        string_format("%s/.trueprof_history", getenv("HOME") ? getenv("HOME") : ".");
    if (is_typed) {
        stifle_history(1000);
        read_history(history);
    }
    AUTO(arena_destroy) struct arena lines = {0}; // settings point into them
    for (char *typed; (typed = read_line(is_typed));) {
        const char *start = typed + strspn(typed, " \t");
        size_t size = strlen(start);
        while (size && isspace((unsigned char)start[size - 1]))
            size--;
        char *line = arena_copy(&lines, start, size);
        free(typed);
        if (is_typed)
            write_history(history);
        if (text_is_any(line, farewells))
            break;
        all_worked &= !*line || obey(line, inputs, request);
    }
    return all_worked || is_typed ? NULL : error_create("not every command worked");
}
