#include "report/json.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/findings.h"

json_t *report_json_text(const char *text)
{
    AUTO(buffer_destroy) struct buffer valid = {0};
    text_append_utf8(&valid, text);
    return json_string(buffer_text(&valid));
}

json_t *report_json_start(const struct view *view)
{
    AUTO(findings_destroy) struct findings findings;
    findings_collect(&findings, view->profile);
    json_t *warnings = json_array();
    VECTOR_EACH (finding, &findings.list)
        json_array_append_new(warnings, report_json_text(finding->what));
    string_id type = view->profile->sample_types.items[view->column].type;
    return json_pack("{so so sI so}", "sample_type", report_json_text(view_text(view, type)),
                     "unit", report_json_text(view->sample_unit), "total", (json_int_t)view->total,
                     "warnings", warnings);
}

void report_json_finish(json_t *root, struct buffer *out)
{
    // ASCII only, so that no control character in a name can reach a terminal.
    AUTO_FREE char *text =
        json_dumps(root, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    if (!text)
        memory_exhausted();
    buffer_puts(out, text);
    buffer_putc(out, '\n');
    json_decref(root);
}
