#include "cli/verbs.h"

#include <string.h>

#include "cli/console.h"

#define PROFILES "[BINARY] PROFILE..."

const struct verb verbs[] = {
    {"heap", verb_heap, "[options] (-- COMMAND [ARGUMENT...] | -p PID | --name NAME)",
     "record what a program allocates",
     "trueprof heap -- ./server --port 8080\n"
     "trueprof heap --name nginx --every 1m --duration 10m\n"
     "trueprof heap --interval 1 -o exact.pb.gz -- sqlite3 :memory: 'select 1'\n"},
    {"cpu", verb_cpu, "[options] (-- COMMAND [ARGUMENT...] | -p PID | --name NAME)",
     "record where a program spends CPU time",
     "trueprof cpu -- xz -k large.tar\n"
     "trueprof cpu --hz 99 --duration 30s -p 1234\n"
     "trueprof cpu --hz 99 --every 10s --push http://localhost:4040 --label env=prod -p 1234\n"},
    {"doctor", verb_doctor, "", "say what this machine lets you record, and how to allow more",
     "trueprof doctor\n"},
    {"web", verb_web, "[options] " PROFILES, "open a page with a flame graph, source and more",
     "trueprof web cpu.pb.gz\n"
     "trueprof web -base before.pb.gz -o report.html after.pb.gz\n"},
    {"top", verb_report, "[options] " PROFILES, "list the functions that cost most",
     "trueprof top --errors cpu.pb.gz\n"
     "trueprof top --own-code -alloc_space -lines heap.pb.gz\n"},
    {"tree", verb_report, "[options] " PROFILES,
     "show each of them between its callers and callees",
     "trueprof tree -nodecount 10 cpu.pb.gz\n"},
    {"peek", verb_report, "[options] REGEX " PROFILES,
     "show the callers and callees of matching functions", "trueprof peek memcpy cpu.pb.gz\n"},
    {"list", verb_report, "[options] REGEX " PROFILES, "show their source, line by line",
     "trueprof list parse_row cpu.pb.gz\n"
     "trueprof list --deskid BenchmarkSum pkg.test cpu.prof\n"},
    {"disasm", verb_report, "[options] REGEX " PROFILES,
     "show their machine code, instruction by instruction",
     "trueprof disasm parse_row cpu.pb.gz\n"},
    {"tags", verb_report, "[options] " PROFILES,
     "break a profile down by its labels, such as block size",
     "trueprof tags -alloc_space heap.pb.gz\n"},
    {"traces", verb_report, "[options] " PROFILES, "print every sample",
     "trueprof traces -focus parse_row cpu.pb.gz\n"},
    {"raw", verb_report, "[options] " PROFILES, "print a profile's entries",
     "trueprof raw cpu.pb.gz\n"},
    {"comments", verb_report, "[options] " PROFILES, "print its comments and health records",
     "trueprof comments cpu.pb.gz\n"},
    {"dot", verb_report, "[options] " PROFILES, "print the call graph, for Graphviz",
     "trueprof dot cpu.pb.gz | dot -Tsvg >cpu.svg\n"},
    {"diff", verb_diff, "[options] [BINARY] OLD NEW",
     "rank what changed, and mark what is only noise",
     "trueprof diff before.pb.gz after.pb.gz\n"
     "trueprof diff -alloc_space --fail-above 5% main.pb.gz branch.pb.gz\n"},
    {"growth", verb_growth, "[options] [BINARY] DUMP...",
     "rank the sites whose live bytes keep rising", "trueprof growth --own-code heap.*.pb.gz\n"},
    {"health", verb_health, "[options] PROFILE...",
     "say what a recording lost and why; exits 3 if it lost anything",
     "trueprof health heap.pb.gz\n"},
    {"sql", verb_sql, "[options] " PROFILES " QUERY",
     "query the tables of Perfetto's trace_processor",
     "trueprof sql heap.pftrace 'select ts, sum(size) from heap_profile_allocation group by ts'\n"
     "trueprof sql --json cpu.pb.gz 'select * from stats where value > 0'\n"},
    {"convert", verb_report, "[options] -o FILE " PROFILES,
     "merge profiles, or write one in the format that FILE's name asks for",
     "trueprof convert -o all.pb.gz monday.pb.gz tuesday.pb.gz\n"
     "trueprof convert -o cpu.speedscope.json cpu.pb.gz\n"
     "trueprof convert --deskid -o corrected.pb.gz pkg.test cpu.prof\n"},
    {"symbolize", verb_symbolize, "[options] [BINARY] PROFILE",
     "give a profile the names and lines that were not at hand when it was recorded",
     "trueprof symbolize --debug-dir debug-files cpu.pb.gz\n"
     "trueprof symbolize --force -o repaired.pb.gz ./server heap.pb.gz\n"},
    {0},
};

const struct verb verb_of_pprof = {"", verb_pprof, "[REPORT] [options] " PROFILES,
                                   "pprof's command line; with no report, its prompt",
                                   "trueprof -top -alloc_space -base a.pb.gz b.pb.gz\n"
                                   "trueprof -seconds 10 localhost:6060\n"};

struct error *verb_usage_error(const struct verb *verb)
{
    return error_create("usage: trueprof %s%s%s", verb->name, *verb->name ? " " : "", verb->usage);
}

static void describe(const struct verb *verb, const struct flag *const *tables, struct buffer *out)
{
    AUTO_FREE char *command = string_format("trueprof%s%s", *verb->name ? " " : "", verb->name);
    buffer_printf(out, "%s: %s\n\nusage: %s %s\n\nexamples:\n", command, verb->purpose, command,
                  verb->usage);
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
