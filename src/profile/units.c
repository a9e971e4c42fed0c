#include "profile/units.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

enum {
    MEMORY,
    TIME,
    COMPUTE
};

// Ascending within each family.
static const struct unit units[] = {
    {"B", {"b", "byte"}, 1, MEMORY, true},
    {"kB", {"kb", "kbyte", "kilobyte"}, 0x1p10, MEMORY, false},
    {"MB", {"mb", "mbyte", "megabyte"}, 0x1p20, MEMORY, false},
    {"GB", {"gb", "gbyte", "gigabyte"}, 0x1p30, MEMORY, false},
    {"TB", {"tb", "tbyte", "terabyte"}, 0x1p40, MEMORY, false},
    {"PB", {"pb", "pbyte", "petabyte"}, 0x1p50, MEMORY, false},
    {"ns", {"ns", "nanosecond"}, 1, TIME, false},
    {"us", {"us", "microsecond", "μs"}, 1e3, TIME, false},
    {"ms", {"ms", "millisecond"}, 1e6, TIME, false},
    {"s", {"s", "sec", "second"}, 1e9, TIME, true},
    {"hrs", {"hr", "hour"}, 3600e9, TIME, false},
    {"n*GCU", {"nanogcu"}, 1e-9, COMPUTE, false},
    {"u*GCU", {"microgcu"}, 1e-6, COMPUTE, false},
    {"m*GCU", {"milligcu"}, 1e-3, COMPUTE, false},
    {"GCU", {"gcu"}, 1, COMPUTE, true},
    {"k*GCU", {"kilogcu"}, 1e3, COMPUTE, false},
    {"M*GCU", {"megagcu"}, 1e6, COMPUTE, false},
    {"G*GCU", {"gigagcu"}, 1e9, COMPUTE, false},
    {"T*GCU", {"teragcu"}, 1e12, COMPUTE, false},
    {"P*GCU", {"petagcu"}, 1e15, COMPUTE, false},
};

const struct unit *unit_find(const char *name)
{
    size_t size = strlen(name);
    size_t singular = size > 2 && (name[size - 1] | 0x20) == 's' ? size - 1 : size;
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (text_equal(name, unit->symbol))
            return unit;
        for (size_t i = 0; i < COUNT_OF(unit->spellings) && unit->spellings[i]; i++) {
            size_t spelled = strlen(unit->spellings[i]);
            if ((spelled == singular || spelled == size) &&
                strncasecmp(name, unit->spellings[i], spelled) == 0)
                return unit;
        }
    }
    return NULL;
}

struct quantity unit_convert(int64_t value, const char *from, const char *to)
{
    bool is_automatic = text_equal(to, "auto") || text_equal(to, "minimum");
    const struct unit *source = unit_find(from);
    if (text_equal(from, UNIT_MILLIONTHS))
        return (struct quantity){(double)value / 1e6, ""};
    if (!source) {
        static const char *const unprinted[] = {"count", "sample", "unit", NULL};
        return (struct quantity){(double)value,
                                 is_automatic || text_is_any(to, unprinted) ? "" : to};
    }
    double amount = (double)value * source->factor;
    const struct unit *wanted = is_automatic ? NULL : unit_find(to), *fallback = source;
    if (wanted && wanted->family != source->family)
        wanted = NULL;
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (unit->family == source->family && unit->is_default)
            fallback = unit;
        if (unit->family == source->family && is_automatic && fabs(amount) / unit->factor >= 1)
            wanted = unit;
    }
    wanted = wanted ? wanted : fallback;
    return (struct quantity){amount / wanted->factor, wanted->symbol};
}

struct short_text unit_format(int64_t value, const char *from, const char *to)
{
    struct quantity quantity = unit_convert(value, from, to);
    struct short_text out;
    size_t size = (size_t)snprintf(out.text, sizeof out.text, "%.2f", quantity.value);
    if (text_equal(out.text, "0.00") || text_equal(out.text, "-0.00"))
        return (struct short_text){"0"};
    if (text_ends_with(out.text, ".00"))
        size -= 3;
    // An unknown unit is the profile's own text.
    AUTO(buffer_destroy) struct buffer symbol = {0};
    text_append_printable(&symbol, quantity.symbol);
    snprintf(out.text + size, sizeof out.text - size, "%s", buffer_text(&symbol));
    return out;
}

struct short_text unit_percentage(int64_t value, int64_t total)
{
    double percent = total ? fabs((double)value / (double)total) * 100 : 0;
    struct short_text out = {"  100%"};
    if (percent < 1)
        snprintf(out.text, sizeof out.text, "%5.2g%%", percent);
    else if (percent < 99.95 || percent > 100.05)
        snprintf(out.text, sizeof out.text, "%5.2f%%", percent);
    return out;
}
