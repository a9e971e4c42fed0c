#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"

struct pattern {
    char *text;
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    bool gave_up;
};

struct error *pattern_compile(const char *text, bool whole, struct pattern **pattern)
{
    enum {
        MOST_STEPS = 20000000
    };
    int code;
    PCRE2_SIZE offset;
    uint32_t options = PCRE2_DOLLAR_ENDONLY | (whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(code, cause, sizeof cause);
        return error_create("'%.200s' is not a regular expression: %s, at character %zu", text,
                            (const char *)cause, offset);
    }
    *pattern = NEW(struct pattern);
    **pattern =
        (struct pattern){memory_copy_string(text), compiled, pcre2_match_data_create(1, NULL),
                         pcre2_match_context_create(NULL), false};
    if (!(*pattern)->match || !(*pattern)->limits)
        memory_exhausted();
    pcre2_set_match_limit((*pattern)->limits, MOST_STEPS);
    return NULL;
}

bool pattern_matches(struct pattern *pattern, const char *text)
{
    // A profile can bring its own pattern, so one that backtracks for ever is tried only once.
    int result = pattern->gave_up
                     ? PCRE2_ERROR_NOMATCH
                     : pcre2_match(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                                   pattern->match, pattern->limits);
    pattern->gave_up |= result < 0 && result != PCRE2_ERROR_NOMATCH;
    return result >= 0;
}

struct error *pattern_check(const struct pattern *pattern)
{
    return pattern && pattern->gave_up
               ? error_create("the regular expression '%.200s' takes too long to match",
                              pattern->text)
               : NULL;
}

void pattern_destroy(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
    free(pattern->text);
    free(pattern);
}

void pattern_cleanup(struct pattern **pattern)
{
    pattern_destroy(*pattern);
}
