#include "report/json.h"

#include "report/findings.h"

json_t *report_json_start(const struct view *view)
{
    AUTO(findings_destroy) struct findings findings;
    findings_collect(&findings, view->profile);
    json_t *warnings = json_array();
    VECTOR_EACH (finding, &findings.list)
        json_array_append_new(warnings, json_of_text(finding->what));
    string_id type = view->profile->sample_types.items[view->column].type;
    return json_pack("{so so so so}", "sample_type", json_of_text(view_text(view, type)), "unit",
                     json_of_text(view->sample_unit), "total", report_json_value(view, view->total),
                     "warnings", warnings);
}

json_t *report_json_value(const struct view *view, int64_t value)
{
    return json_integer(view_divide(view, value));
}

json_t *report_json_interval(const struct view *view, struct interval interval)
{
    return json_pack("[o o]", report_json_value(view, interval.low),
                     report_json_value(view, interval.high));
}

void report_json_finish(json_t *root, struct buffer *out)
{
    json_append_and_release(out, root, JSON_INDENT(2));
}
