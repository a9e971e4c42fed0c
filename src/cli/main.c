#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/verbs.h"

static void exit_for_lack_of_memory(void)
{
    static const char message[] = "trueprof: out of memory\n";
    file_write_all(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_TROUBLE);
}

static void describe(struct buffer *out)
{
    buffer_puts(out, "trueprof: a profiler for unmodified Linux programs\n\n"
                     "usage: trueprof COMMAND [options] ...\n\ncommands:\n");
    for (const struct verb *verb = verbs; verb->name; verb++)
        buffer_printf(out, "  %-10s %s\n", verb->name, verb->purpose);
    buffer_puts(out, "\n`trueprof COMMAND --help` gives a command's options and examples.\n"
                     "pprof's own command line works too: trueprof -top -cum cpu.pb.gz; see "
                     "`trueprof -top --help`.\n");
}

static const struct verb *find_verb(const char *name, size_t most_slips)
{
    for (size_t slips = 0; slips <= most_slips; slips++)
        for (const struct verb *verb = verbs; verb->name; verb++)
            if (*name == *verb->name && flags_distance(name, strlen(name), verb->name) == slips)
                return verb;
    return NULL;
}

int main(int count, char **arguments)
{
    static const char *const help_words[] = {"help", "--help", "-help", "-h", NULL};
    static const char *const version_words[] = {"version", "--version", "-version", NULL};
    memory_set_exhausted_handler(exit_for_lack_of_memory);
    AUTO(buffer_destroy) struct buffer text = {0};
    if (count < 2) {
        describe(&text);
        console_remark(&text);
        return EXIT_TROUBLE;
    }
    const struct verb *verb = find_verb(arguments[1], 0);
    if (verb)
        return verb->run(verb, arguments + 2);
    if (text_is_any(arguments[1], version_words)) {
        buffer_puts(&text, "trueprof " TRUEPROF_VERSION "\n");
        return console_conclude(console_print(&text));
    }
    if (text_is_any(arguments[1], help_words)) {
        verb = count > 2 ? find_verb(arguments[2], 0) : NULL;
        if (verb)
            return verb->run(verb, (char *[]){"--help", NULL});
        describe(&text);
        return console_conclude(console_print(&text));
    }
    const char *first = arguments[1];
    if (*first == '-' || strpbrk(first, "./:") || access(first, F_OK) == 0)
        return verb_pprof(&verb_of_pprof, arguments + 1);
    verb = find_verb(first, 2);
    return console_conclude(
        verb ? error_create("there is no command %s; did you mean %s?", arguments[1], verb->name)
             : error_create("there is no command or file %s; --help lists the commands",
                            arguments[1]));
}
