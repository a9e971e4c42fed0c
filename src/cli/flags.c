#include "cli/flags.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"

void string_list_destroy(struct string_list *strings)
{
    VECTOR_FREE(&strings->list);
}

static bool same_letter(char a, char b)
{
    return a == b || (a == '-' && b == '_') || (a == '_' && b == '-');
}

size_t flags_distance(const char *a, size_t a_size, const char *b)
{
    enum {
        LONGEST = 48
    };
    size_t b_size = strlen(b), row[LONGEST + 1];
    if (b_size > LONGEST)
        return SIZE_MAX;
    for (size_t j = 0; j <= b_size; j++)
        row[j] = j;
    for (size_t i = 0; i < a_size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replaced = diagonal + !same_letter(a[i], b[j - 1]),
                   skipped = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, skipped);
        }
    }
    return row[b_size];
}

static const struct flag *nearest(const struct flag *const *tables, const char *name,
                                  size_t name_size, size_t limit)
{
    const struct flag *best = NULL;
    for (; *tables; tables++) {
        for (const struct flag *flag = *tables; flag->name; flag++) {
            size_t distance = flags_distance(name, name_size, flag->name);
            if (distance < limit || (distance == limit && !best)) {
                best = flag;
                limit = distance;
            }
        }
    }
    return best;
}

const struct flag *flags_find(const struct flag *const *tables, const char *name, size_t name_size)
{
    return nearest(tables, name, name_size, 0);
}

static bool parse_switch(const char *value, bool *on)
{
    static const char *const yes[] = {"1", "t", "T", "true", "True", "TRUE", "yes", NULL};
    static const char *const no[] = {"0", "f", "F", "false", "False", "FALSE", "no", NULL};
    *on = !value || text_is_any(value, yes);
    return *on || text_is_any(value, no);
}

struct suffix {
    const char *text;
    double factor;
};

static bool parse_scaled(const char *value, const struct suffix *suffixes, uint64_t *result)
{
    char *end;
    double number = strtod(value, &end);
    for (; end != value && *value >= '.' && *value <= '9' && suffixes->text; suffixes++) {
        if (strcasecmp(end, suffixes->text) == 0 && number * suffixes->factor < 0x1p63) {
            *result = (uint64_t)llround(number * suffixes->factor);
            return true;
        }
    }
    return false;
}

static bool parse_choice(const char *choices, const char *value, int *index)
{
    for (int i = 0; *choices; i++) {
        size_t size = strcspn(choices, "|");
        if (size == strlen(value) && strncmp(choices, value, size) == 0) {
            *index = i;
            return true;
        }
        choices += size + (choices[size] == '|');
    }
    return false;
}

// Returns what was expected, or null on success.
static const char *store(const struct flag *flag, const char *value)
{
    static const struct suffix sizes[] = {{"", 1},        {"b", 1},        {"k", 0x1p10},
                                          {"kb", 0x1p10}, {"kib", 0x1p10}, {"m", 0x1p20},
                                          {"mb", 0x1p20}, {"mib", 0x1p20}, {"g", 0x1p30},
                                          {"gb", 0x1p30}, {"gib", 0x1p30}, {NULL, 0}};
    static const struct suffix durations[] = {{"", 1e9},     {"ns", 1},     {"us", 1e3},
                                              {"ms", 1e6},   {"s", 1e9},    {"m", 60e9},
                                              {"min", 60e9}, {"h", 3600e9}, {NULL, 0}};
    if (!value && flag->type != FLAG_SWITCH)
        return "a value";
    char *end;
    errno = 0;
    switch (flag->type) {
    case FLAG_TEXT:
        *(const char **)flag->target = value;
        return NULL;
    case FLAG_LIST:
        VECTOR_PUSH(&((struct string_list *)flag->target)->list, value);
        return NULL;
    case FLAG_INTEGER:
        *(int64_t *)flag->target = strtoll(value, &end, 10);
        return end == value || *end || errno ? "a whole number" : NULL;
    case FLAG_REAL:
        *(double *)flag->target = strtod(value, &end);
        return end == value || *end || !isfinite(*(double *)flag->target) ? "a number" : NULL;
    case FLAG_SIZE:
        return parse_scaled(value, sizes, flag->target) ? NULL
                                                        : "a size such as 4096, 64KiB or 1MiB";
    case FLAG_DURATION:
        return parse_scaled(value, durations, flag->target) ? NULL
                                                            : "a duration such as 500ms, 10s or 5m";
    case FLAG_CHOICE:
        return parse_choice(flag->value_name, value, flag->target) ? NULL : flag->value_name;
    default:
        return parse_switch(value, flag->target) ? NULL : "true or false";
    }
}

static const char *dashes(const struct flag *flag)
{
    return flag->name[1] ? "--" : "-";
}

struct error *flags_assign(const struct flag *const *tables, const struct flag *flag,
                           const char *value)
{
    if (flag->type == FLAG_REFUSED)
        return error_create("-%s is a flag of pprof's that trueprof does not have", flag->name);
    bool on = false;
    const char *expected =
        flag->type == FLAG_ALIAS ? store(&(struct flag){.target = &on}, value) : store(flag, value);
    if (expected)
        return error_create("%s%s takes %s, not '%s'", dashes(flag), flag->name, expected,
                            value ? value : "");
    if (!on)
        return NULL;
    const char *part = flag->value_name;
    for (; strchr(part, ' '); part = strchr(part, ' ') + 1)
        TRY(flags_assign(tables, flags_find(tables, part, strcspn(part, "=")), NULL));
    return flags_assign(tables, flags_find(tables, part, strcspn(part, "=")),
                        strchr(part, '=') + 1);
}

static struct error *unknown_flag(const struct flag *const *tables, const char *argument,
                                  const char *name, size_t name_size)
{
    int size = (int)((size_t)(name - argument) + name_size);
    const struct flag *similar = nearest(tables, name, name_size, MIN(name_size / 3, 2));
    if (similar)
        return error_create("%.*s is not a flag of this command; did you mean %s%s?", size,
                            argument, dashes(similar), similar->name);
    return error_create("%.*s is not a flag of this command; --help lists them", size, argument);
}

struct error *flags_parse(const struct flag *const *tables, char **arguments, bool stop_at_operand,
                          struct string_list *operands)
{
    for (bool in_flags = true; *arguments; arguments++) {
        const char *argument = *arguments;
        if (!in_flags || argument[0] != '-' || !argument[1]) {
            VECTOR_PUSH(&operands->list, argument);
            in_flags &= !stop_at_operand;
            continue;
        }
        const char *name = argument + 1 + (argument[1] == '-');
        in_flags = *name;
        if (!in_flags)
            continue;
        size_t name_size = strcspn(name, "=");
        const struct flag *flag = flags_find(tables, name, name_size);
        if (!flag)
            return unknown_flag(tables, argument, name, name_size);
        const char *value = name[name_size] ? name + name_size + 1 : NULL;
        if (!value && flag->type != FLAG_SWITCH && flag->type != FLAG_ALIAS &&
            flag->type != FLAG_REFUSED && !(value = *++arguments))
            return error_create("%s needs a value: %s", argument, flag->value_name);
        TRY(flags_assign(tables, flag, value));
    }
    return NULL;
}

void flags_describe(const struct flag *const *tables, struct buffer *out)
{
    enum {
        HELP_COLUMN = 28
    };
    for (; *tables; tables++) {
        for (const struct flag *flag = *tables; flag->name; flag++) {
            if (!flag->help)
                continue;
            size_t start = out->size;
            buffer_printf(out, "  %s%s", dashes(flag), flag->name);
            if (flag->type != FLAG_SWITCH && flag->type != FLAG_ALIAS)
                buffer_printf(out, " %s", flag->value_name);
            // The man page and the completions look for two blanks.
            buffer_repeat(out, ' ', HELP_COLUMN - MIN(out->size - start, (size_t)HELP_COLUMN - 2));
            buffer_printf(out, "%s\n", flag->help);
        }
    }
}

void flags_print_values(const struct flag *table, struct buffer *out)
{
    for (const struct flag *flag = table; flag->name; flag++) {
        if (flag->type == FLAG_ALIAS || flag->type == FLAG_REFUSED || !flag->name[1])
            continue;
        buffer_printf(out, "  %-22s = ", flag->name);
        const char *choice = flag->value_name;
        for (int i = 0; flag->type == FLAG_CHOICE && i < *(const int *)flag->target; i++)
            choice = strchr(choice, '|') + 1;
        if (flag->type == FLAG_CHOICE)
            buffer_append(out, choice, strcspn(choice, "|"));
        else if (flag->type == FLAG_SWITCH)
            buffer_puts(out, *(const bool *)flag->target ? "true" : "false");
        else if (flag->type == FLAG_INTEGER)
            buffer_printf(out, "%lld", (long long)*(const int64_t *)flag->target);
        else if (flag->type == FLAG_REAL)
            buffer_printf(out, "%g", *(const double *)flag->target);
        else if (flag->type == FLAG_TEXT && *(const char **)flag->target)
            text_append_printable(out, *(const char **)flag->target);
        buffer_putc(out, '\n');
    }
}
