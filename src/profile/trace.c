#include "profile/trace.h"

#include "base/memory.h"

struct trace *trace_create(void)
{
    struct trace *trace = NEW(struct trace);
    interner_add_string(&trace->strings, "");
    return trace;
}

void trace_window_destroy(struct trace_window *window)
{
    profile_destroy(window->header);
    VECTOR_FREE(&window->is_noted);
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    VECTOR_EACH (window, &trace->windows)
        trace_window_destroy(window);
    void *tables[] = {
        trace->processes.items, trace->threads.items,     trace->mappings.items,
        trace->frames.items,    trace->symbols.items,     trace->callsites.items,
        trace->dumps.items,     trace->allocations.items, trace->peaks.items,
        trace->sessions.items,  trace->samples.items,     trace->tracks.items,
        trace->counters.items,  trace->stats.items,       trace->windows.items,
        trace->extras.items,    trace->functions.items,
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        free(tables[i]);
    interner_destroy(&trace->strings);
    free(trace);
}

void trace_cleanup(struct trace **trace)
{
    trace_destroy(*trace);
}
