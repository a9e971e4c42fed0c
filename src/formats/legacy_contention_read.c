// Lock contention, from C++ and from Go's mutex and block profiles with debug=1.
#include "base/clock.h"
#include "base/text.h"
#include "formats/legacy.h"

static struct error *read_settings(struct text_lines *lines, struct profile *profile,
                                   int64_t *cycles_per_second)
{
    int64_t milliseconds = 0, ignored;
    const struct {
        const char *key;
        int64_t *value;
    } settings[] = {{"cycles/second", cycles_per_second},
                    {"sampling period", &profile->period},
                    {"ms since reset", &milliseconds},
                    {"discarded samples", &ignored}};
    for (const char *text;
         (text = text_lines_peek(lines)) && strchr(text, '=') && !text_starts_with(text, "---");) {
        text_lines_take(lines);
        size_t i = 0;
        while (i < COUNT_OF(settings) && !scan_word(&text, settings[i].key))
            i++;
        if (i == COUNT_OF(settings) || !scan_word(&text, "=") ||
            !scan_integer(&text, settings[i].value))
            return text_lines_fault(lines, "this is no setting of a contention profile");
    }
    profile->duration_ns = value_from_double((double)milliseconds * NS_PER_MS);
    return NULL;
}

struct error *legacy_contention_read(struct text_lines *lines, struct profile *profile)
{
    text_lines_take(lines);
    profile_add_sample_type(profile, "contentions", "count");
    profile_add_sample_type(profile, "delay", "nanoseconds");
    legacy_set_period(profile, "contentions", "count", 1);
    legacy_drop_lock_frames(profile);
    int64_t cycles_per_second = 0;
    TRY(read_settings(lines, profile, &cycles_per_second));

    AUTO(legacy_destroy) struct legacy legacy = {.profile = profile};
    for (const char *text; (text = text_lines_peek(lines)) && !text_starts_with(text, "---");) {
        text_lines_take(lines);
        int64_t cycles, count, period = profile->period;
        if (!scan_integer(&text, &cycles) || !scan_integer(&text, &count) || !scan_word(&text, "@"))
            return text_lines_fault(lines, "a record is not 'CYCLES COUNT @ ADDRESSES'");
        TRY(legacy_add_sample(&legacy, lines, text, true, true));
        int64_t *values = legacy_newest_values(&legacy);
        if (__builtin_mul_overflow(count, MAX(period, 1), &values[0]))
            return text_lines_fault(lines, LEGACY_OVERFLOW_CAUSE);
        values[1] = period > 0 && cycles_per_second > 0
                        ? value_from_double((double)cycles * (double)period /
                                            ((double)cycles_per_second / 1e9))
                        : cycles;
    }
    legacy_read_mappings(lines, true, profile);
    return NULL;
}
