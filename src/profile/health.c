#include "profile/health.h"

#include <inttypes.h>
#include <stddef.h>

#include "base/text.h"

static const struct {
    const char *key;
    size_t offset;
    bool always;
    const char *meaning;
} numbers[] = {
#define DESCRIBE(key, always, meaning) {#key, offsetof(struct health, key), always, meaning},
    {"pid", offsetof(struct health, pid), true, NULL}, HEALTH_NUMBERS(DESCRIBE)};

static const struct {
    const char *key;
    size_t offset;
    const char *meaning;
} texts[] = {
    {"process", offsetof(struct health, process), NULL},
    {"source", offsetof(struct health, source), "took the samples"},
    {"other_allocator", offsetof(struct health, other_allocator), "may explain the unseen bytes"},
};

static uint64_t *number_at(const struct health *health, size_t index)
{
    return (uint64_t *)((const char *)health + numbers[index].offset);
}

bool health_entry_at(const struct health *health, size_t index, struct health_entry *entry)
{
    if (index < COUNT_OF(texts)) {
        const char *text = (const char *)health + texts[index].offset;
        *entry = (struct health_entry){texts[index].key, texts[index].meaning, text, 0, *text};
        return true;
    }
    index -= COUNT_OF(texts);
    if (index >= COUNT_OF(numbers))
        return false;
    uint64_t number = *number_at(health, index);
    *entry = (struct health_entry){numbers[index].key, numbers[index].meaning, NULL, number,
                                   number || numbers[index].always};
    return true;
}

// Percent-encoded, so that a process's name cannot forge a key.
static void append_text(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, " %s=", key);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        if (*next <= ' ' || *next >= 0x7f || *next == '%' || *next == '=')
            buffer_printf(out, "%%%02x", *next);
        else
            buffer_putc(out, (char)*next);
}

void health_add_to_profile(const struct health *health, struct profile *profile)
{
    AUTO(buffer_destroy) struct buffer line = {0};
    buffer_printf(&line, HEALTH_PREFIX "pid=%" PRIu64, health->pid);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*((const char *)health + texts[i].offset))
            append_text(&line, texts[i].key, (const char *)health + texts[i].offset);
    for (size_t i = 1; i < COUNT_OF(numbers); i++)
        if (numbers[i].always || *number_at(health, i))
            buffer_printf(&line, " %s=%" PRIu64, numbers[i].key, *number_at(health, i));
    profile_add_comment(profile, buffer_text(&line));
}

static void parse_text(const char *value, char *text)
{
    size_t size = 0;
    for (; *value && *value != ' ' && size + 1 < HEALTH_TEXT_SIZE; value++) {
        if (*value == '%' && strspn(value + 1, "0123456789abcdef") >= 2) {
            text[size++] = (char)strtoul((char[]){value[1], value[2], 0}, NULL, 16);
            value += 2;
        } else {
            text[size++] = *value;
        }
    }
    text[size] = 0;
}

static const char *value_of(const char *field, const char *key)
{
    return text_starts_with(field, key) && field[strlen(key)] == '=' ? field + strlen(key) + 1
                                                                     : NULL;
}

bool health_parse(const char *comment, struct health *health)
{
    if (!text_starts_with(comment, HEALTH_PREFIX))
        return false;
    *health = (struct health){0};
    for (const char *blank = strchr(comment, ' '); blank; blank = strchr(blank + 1, ' ')) {
        const char *value;
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            if ((value = value_of(blank + 1, numbers[i].key)))
                *number_at(health, i) = strtoull(value, NULL, 10);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if ((value = value_of(blank + 1, texts[i].key)))
                parse_text(value, (char *)health + texts[i].offset);
    }
    return true;
}

uint64_t health_usual_gap_ns(const struct health *sum)
{
    enum {
        USUAL_PERCENT = 5,
        USUAL_NS = 20000000
    };
    double sampled_ns =
        sum->achieved_hz ? (double)sum->samples * 1e9 / (double)sum->achieved_hz : 0;
    return (uint64_t)(sampled_ns * USUAL_PERCENT / 100) + USUAL_NS;
}

bool health_is_loss(const char *key, const struct health *health, const struct health *sum)
{
    if (text_equal(key, "truncated_stacks"))
        return sum->truncated_stacks * 100 > sum->samples;
    if (text_equal(key, "unsampled_ns"))
        return sum->unsampled_ns > health_usual_gap_ns(sum);
    if (text_equal(key, "own_malloc"))
        return !health->named_heaps;
    if (text_equal(key, "unseen_bytes"))
        return !health->own_malloc && !health->earlier_malloc;
    static const char *const losses[] = {
        "lost_samples",      "lost_frees",          "client_error",
        "buffer_overran",    "buffer_corrupted",    "rejected_concurrent",
        "hit_guardrail",     "unfollowed_children", "outliving_processes",
        "not_recorded",      "other_protocol",      "earlier_malloc",
        "unsampled_threads", "skipped_lines",       "cut_short",
        "missing_chunks",    "unreadable_samples",  "unread_packets",
        "throttled",         "incomplete_files",    NULL};
    return text_is_any(key, losses);
}

void health_add(struct health *sum, const struct health *health)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *number_at(sum, i) += *number_at(health, i);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!*((char *)sum + texts[i].offset))
            memcpy((char *)sum + texts[i].offset, (const char *)health + texts[i].offset,
                   HEALTH_TEXT_SIZE);
}

size_t health_sum(const struct profile *profile, struct health *sum)
{
    *sum = (struct health){0};
    size_t count = 0;
    VECTOR_EACH (comment, &profile->comments) {
        struct health health;
        if (!health_parse(profile_text(profile, *comment), &health))
            continue;
        count++;
        health_add(sum, &health);
    }
    return count;
}
