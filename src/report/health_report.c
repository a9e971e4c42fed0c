#include "report/health_report.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/health.h"
#include "report/findings.h"
#include "report/json.h"

static void print_record(const struct health *health, const struct terminal *terminal,
                         struct buffer *out)
{
    buffer_puts(out, style_code(terminal, STYLE_BOLD));
    text_append_printable(out, *health->process ? health->process : "the profile");
    if (health->pid)
        buffer_printf(out, " (pid %" PRIu64 ")", health->pid);
    buffer_printf(out, "%s\n", style_code(terminal, STYLE_PLAIN));
    struct health_entry entry;
    for (size_t i = 0; health_entry_at(health, i, &entry); i++) {
        if (!entry.is_stated || !entry.meaning)
            continue;
        AUTO(buffer_destroy) struct buffer value = {0};
        if (entry.text)
            text_append_printable(&value, entry.text);
        else
            buffer_printf(&value, "%" PRIu64, entry.number);
        buffer_printf(out, "  %-24s %12s  %s%s%s\n", entry.key, buffer_text(&value),
                      style_code(terminal, STYLE_DIM), entry.meaning,
                      style_code(terminal, STYLE_PLAIN));
    }
}

static json_t *record_as_json(const struct health *health)
{
    json_t *record = json_object();
    struct health_entry entry;
    for (size_t i = 0; health_entry_at(health, i, &entry); i++)
        json_object_set_new(record, entry.key,
                            entry.text ? json_of_text(entry.text)
                                       : json_integer((json_int_t)entry.number));
    return record;
}

bool report_health(const struct profile *profile, const struct report_options *options,
                   struct buffer *out)
{
    AUTO(findings_destroy) struct findings findings;
    findings_collect(&findings, profile);
    json_t *records = json_array(), *found = json_array();
    VECTOR_EACH (comment, &profile->comments) {
        struct health health;
        if (!health_parse(profile_text(profile, *comment), &health))
            continue;
        json_array_append_new(records, record_as_json(&health));
        if (!options->json)
            print_record(&health, &options->terminal, out);
    }
    bool has_loss = false;
    VECTOR_EACH (finding, &findings.list) {
        has_loss |= finding->is_loss;
        json_array_append_new(found, json_pack("{so so sb}", "what", json_of_text(finding->what),
                                               "remedy", json_of_text(finding->remedy), "is_loss",
                                               finding->is_loss));
        if (!options->json)
            findings_print(finding, &options->terminal, out);
    }
    if (!options->json)
        buffer_puts(out, has_loss ? "Data was lost.\n"
                         : json_array_size(records)
                             ? "No data was lost.\n"
                             : "It has no health record, so what its writer lost is not known.\n");
    json_t *root =
        json_pack("{sb so so}", "lost_data", has_loss, "processes", records, "findings", found);
    if (options->json)
        report_json_finish(root, out);
    else
        json_decref(root);
    return has_loss;
}
