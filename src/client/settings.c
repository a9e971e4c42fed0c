#include "client/settings.h"

#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the loader's name
extern void *__libc_stack_end;

struct ring_settings client_settings;

static char **environment(void)
{
    if (environ)
        return environ;
    // Before libc starts, there is only what the kernel left: argc, argv, a null, envp.
    long *argc = __libc_stack_end;
    return (char **)(argc + 1) + *argc + 1;
}

// Not getenv, which bash and others replace with one that works only after their own start.
static const char *find_variable(void)
{
    static const char prefix[] = RING_SETTINGS_VARIABLE "=";
    for (char **entry = environment(); *entry; entry++) {
        size_t matched = 0;
        while (prefix[matched] && prefix[matched] == (*entry)[matched])
            matched++;
        if (!prefix[matched])
            return *entry + matched;
    }
    return NULL;
}

static const char *parse_field(const char *text, uint64_t *value)
{
    for (*value = 0; text && *text != ':'; text++) {
        bool is_digit = *text >= '0' && *text <= '9';
        if (!is_digit && (*text < 'a' || *text > 'f'))
            return NULL;
        *value = *value * 16 + (uint64_t)(is_digit ? *text - '0' : *text - 'a' + 10);
    }
    return text ? text + 1 : NULL;
}

bool settings_load(void)
{
    struct ring_settings *settings = &client_settings;
    const char *text = parse_field(find_variable(), &settings->socket_id);
    text = parse_field(text, &settings->token);
    text = parse_field(text, &settings->interval);
    text = parse_field(text, &settings->capacity);
    text = parse_field(text, &settings->block_timeout_us);
    return parse_field(text, &settings->purpose) && settings_are_sound(settings);
}

bool settings_are_sound(const struct ring_settings *settings)
{
    return settings->purpose == client_purpose && settings->interval &&
           settings->capacity >= RING_MIN_CAPACITY && settings->capacity <= RING_MAX_CAPACITY &&
           (settings->capacity & (settings->capacity - 1)) == 0;
}
