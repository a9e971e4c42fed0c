#include "cli/console.h"
#include "cli/recorder.h"
#include "cli/verbs.h"
#include "record/capabilities.h"
#include "report/style.h"

static void probe_client(struct capabilities *capabilities, const char *topic, const char *name)
{
    char *path = NULL;
    struct error *err = recorder_find_client(name, &path);
    capabilities_add(capabilities, topic, !err, err ? string_format("%s", err->message) : path);
    error_destroy(err);
}

int verb_doctor(const struct verb *verb, char **arguments)
{
    AUTO(string_list_destroy) struct string_list operands = {0};
    int status;
    if (!verb_parse(verb, (const struct flag *[]){NULL}, arguments, false, &operands, &status))
        return status;
    if (operands.list.count)
        return console_conclude(error_create("doctor takes no arguments"));

    AUTO(capabilities_destroy) struct capabilities capabilities = {0};
    probe_client(&capabilities, "heap: client", RECORDER_HEAP_CLIENT);
    capabilities_probe(&capabilities);
    probe_client(&capabilities, "cpu: timer client", RECORDER_TIMER_CLIENT);

    struct terminal terminal = console_terminal(STDOUT_FILENO);
    AUTO(buffer_destroy) struct buffer text = {0};
    VECTOR_EACH (capability, &capabilities.list)
        buffer_printf(&text, "%-19s %s%-3s%s  %s\n", capability->topic,
                      style_code(&terminal, capability->is_available ? STYLE_GOOD : STYLE_WARM),
                      capability->is_available ? "yes" : "no", style_code(&terminal, STYLE_PLAIN),
                      capability->detail);
    buffer_printf(&text, "\n`trueprof cpu` will use the %s source.\n", capabilities.cpu_source);
    return console_conclude(console_print(&text));
}
