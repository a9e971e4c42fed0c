#include "cli/verbs.h"

#include "cli/console.h"

const struct verb verbs[] = {
    {"heap", verb_heap, "[options] -- COMMAND [ARGUMENT...]", "record what a program allocates",
     "trueprof heap -- ./server --port 8080\n"
     "trueprof heap --interval 1 -o exact.pb.gz -- sqlite3 :memory: 'select 1'\n",
     NULL, false},
    {"top", verb_report, "[options] PROFILE", "list the functions that cost most",
     "trueprof top heap.pb.gz\n"
     "trueprof top --own-code -alloc_space -lines heap.pb.gz\n",
     report_top, false},
    {"tags", verb_report, "[options] PROFILE",
     "break a profile down by its labels, such as block size",
     "trueprof tags -alloc_space heap.pb.gz\n", report_tags, false},
    {0},
};

static void describe(const struct verb *verb, const struct flag *const *tables, struct buffer *out)
{
    buffer_printf(out, "trueprof %s: %s\n\nusage: trueprof %s %s\n\nexamples:\n", verb->name,
                  verb->purpose, verb->name, verb->usage);
    for (const char *line = verb->examples; *line; line = strchr(line, '\n') + 1)
        buffer_printf(out, "  %.*s\n", (int)strcspn(line, "\n"), line);
    buffer_puts(out, "\noptions:\n");
    flags_describe(tables, out);
}

bool verb_parse(const struct verb *verb, const struct flag *const *tables, char **arguments,
                bool stop_at_operand, struct string_list *operands, int *status)
{
    bool wants_help = false;
    const struct flag help_flags[] = {
        {"help", FLAG_SWITCH, &wants_help, NULL, "print this"},
        {"h", FLAG_SWITCH, &wants_help, NULL, NULL},
        {0},
    };
    VECTOR(const struct flag *) all = {0};
    for (; *tables; tables++)
        VECTOR_PUSH(&all, *tables);
    VECTOR_PUSH(&all, help_flags);
    VECTOR_PUSH(&all, NULL);

    struct error *err = flags_parse(all.items, arguments, stop_at_operand, operands);
    if (!err && wants_help) {
        AUTO(buffer_destroy) struct buffer help = {0};
        describe(verb, all.items, &help);
        err = console_print(&help);
    }
    VECTOR_FREE(&all);
    *status = console_conclude(err);
    return *status == 0 && !wants_help;
}
