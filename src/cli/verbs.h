// The commands. Each takes the arguments after its name and returns the exit status.
#pragma once

#include "cli/request.h"

struct verb {
    const char *name;
    int (*run)(const struct verb *verb, char **arguments);
    const char *usage; // what follows the name
    const char *purpose;
    const char *examples; // a line each
};

// Ends with an entry that has no name.
extern const struct verb verbs[];
// pprof's own command line, which has no verb.
extern const struct verb verb_of_pprof;

// Parses a verb's arguments. False if the verb is done, with this status: its help has been
// printed, or an error.
bool verb_parse(const struct verb *verb, const struct flag *const *tables, char **arguments,
                bool stop_at_operand, struct string_list *operands, int *status);

RETURNS_ERROR struct error *verb_usage_error(const struct verb *verb);

int verb_heap(const struct verb *verb, char **arguments);
int verb_cpu(const struct verb *verb, char **arguments);
int verb_doctor(const struct verb *verb, char **arguments);
int verb_report(const struct verb *verb, char **arguments);
int verb_diff(const struct verb *verb, char **arguments);
int verb_growth(const struct verb *verb, char **arguments);
int verb_health(const struct verb *verb, char **arguments);
int verb_web(const struct verb *verb, char **arguments);
// Saves the page if the request has an output; otherwise serves it, and returns only on failure.
MUST_CHECK struct error *verb_web_show(struct request *request, const struct string_list *operands);
int verb_sql(const struct verb *verb, char **arguments);
int verb_symbolize(const struct verb *verb, char **arguments);
int verb_pprof(const struct verb *verb, char **arguments);
