#include "cli/verbs.h"

#include "cli/console.h"

const struct verb verbs[] = {
    {"heap", verb_heap, "[options] -- COMMAND [ARGUMENT...]", "record what a program allocates",
     "trueprof heap -- ./server --port 8080\n"
     "trueprof heap --interval 1 -o exact.pb.gz -- sqlite3 :memory: 'select 1'\n",
     NULL, false},
    {"cpu", verb_cpu, "[options] (-- COMMAND [ARGUMENT...] | -p PID)",
     "record where a program spends CPU time",
     "trueprof cpu -- xz -k large.tar\n"
     "trueprof cpu --hz 99 --duration 30s -p 1234\n",
     NULL, false},
    {"doctor", verb_doctor, "", "say what this machine lets you record, and how to allow more",
     "trueprof doctor\n", NULL, false},
    {"top", verb_report, "[options] PROFILE", "list the functions that cost most",
     "trueprof top heap.pb.gz\n"
     "trueprof top --own-code -alloc_space -lines heap.pb.gz\n",
     report_top, false},
    {"tags", verb_report, "[options] PROFILE",
     "break a profile down by its labels, such as block size",
     "trueprof tags -alloc_space heap.pb.gz\n", report_tags, false},
    {"list", verb_report, "[options] REGEX [BINARY] PROFILE",
     "show the source of matching functions, line by line",
     "trueprof list parse_row cpu.pb.gz\n"
     "trueprof list --deskid BenchmarkSum pkg.test cpu.prof\n",
     report_list, true},
    {"disasm", verb_report, "[options] REGEX [BINARY] PROFILE",
     "show their machine code, instruction by instruction", "trueprof disasm parse_row cpu.pb.gz\n",
     report_disasm, true},
    {"convert", verb_report, "[options] -o FILE [BINARY] PROFILE", "write a profile again",
     "trueprof convert --deskid -o corrected.pb.gz pkg.test cpu.prof\n", NULL, false},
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
