#include "formats/database.h"

#include "base/memory.h"
#include "profile/trace_profile.h"

static const char schema[] =
    "CREATE TABLE stats(id INTEGER PRIMARY KEY, name TEXT, key INT, idx INT, severity TEXT,"
    " source TEXT, value INT, description TEXT, machine_id INT, trace_id INT);"
    "CREATE TABLE process(id INT, upid INTEGER PRIMARY KEY, pid INT, name TEXT, start_ts INT,"
    " end_ts INT, parent_upid INT, uid INT, android_appid INT, android_user_id INT, cmdline TEXT,"
    " arg_set_id INT, machine_id INT);"
    "CREATE TABLE thread(id INT, utid INTEGER PRIMARY KEY, tid INT, name TEXT, start_ts INT,"
    " end_ts INT, upid INT, is_main_thread INT, is_idle INT, machine_id INT, arg_set_id INT);"
    "CREATE TABLE heap_profile_allocation(id INTEGER PRIMARY KEY, ts INT, upid INT,"
    " heap_name TEXT, callsite_id INT, count INT, size INT);"
    "CREATE TABLE heap_profile(id INTEGER PRIMARY KEY, ts INT, ts_end INT, dur INT, upid INT,"
    " heap_name TEXT);"
    "CREATE TABLE perf_sample(id INTEGER PRIMARY KEY, ts INT, utid INT, cpu INT, cpu_mode TEXT,"
    " callsite_id INT, unwind_error TEXT, perf_session_id INT);"
    "CREATE TABLE perf_counter_track(id INTEGER PRIMARY KEY, name TEXT, perf_session_id INT,"
    " cpu INT, is_timebase INT);"
    "CREATE TABLE counter(id INTEGER PRIMARY KEY, ts INT, track_id INT, value REAL);"
    "CREATE TABLE stack_profile_callsite(id INTEGER PRIMARY KEY, depth INT, parent_id INT,"
    " frame_id INT);"
    "CREATE TABLE stack_profile_frame(id INTEGER PRIMARY KEY, name TEXT, mapping INT, rel_pc INT,"
    " symbol_set_id INT, deobfuscated_name TEXT, type TEXT);"
    "CREATE TABLE stack_profile_mapping(id INTEGER PRIMARY KEY, build_id TEXT, exact_offset INT,"
    " start_offset INT, start INT, \"end\" INT, load_bias INT, name TEXT);"
    "CREATE TABLE stack_profile_symbol(id INTEGER PRIMARY KEY, symbol_set_id INT, name TEXT,"
    " source_file TEXT, line_number INT, inlined INT);"
    "CREATE TABLE trueprof_value(id INTEGER PRIMARY KEY, ts INT, upid INT, heap_name TEXT,"
    " callsite_id INT, type TEXT, unit TEXT, value INT);"
    "BEGIN;";

// All zero is null.
struct cell {
    bool is_number;
    int64_t number;
    const char *text;
};

struct filler {
    const struct trace *trace;
    sqlite3 *database;
    sqlite3_stmt *insert;
    const char *table;
    int64_t next_id;
    bool has_failed;
};

#define NOTHING ((struct cell){0})
#define NUMBER(value) ((struct cell){true, (int64_t)(value), NULL})
#define TEXT(value) ((struct cell){false, 0, value})
// The first cell, the row's id, is added.
#define INSERT(filler, table, ...)                                                                 \
    insert(filler, table, (struct cell[]){__VA_ARGS__}, COUNT_OF(((struct cell[]){__VA_ARGS__})))

static struct cell reference(uint32_t index)
{
    return index == TRACE_NONE ? NOTHING : NUMBER(index);
}

static struct cell text_or_null(const struct trace *trace, string_id id)
{
    return id ? TEXT(trace_text(trace, id)) : NOTHING;
}

static void insert(struct filler *filler, const char *table, const struct cell *cells, size_t count)
{
    if (!filler->table || strcmp(filler->table, table) != 0) {
        AUTO(buffer_destroy) struct buffer statement = {0};
        buffer_printf(&statement, "INSERT INTO %s VALUES(?", table);
        for (size_t i = 0; i < count; i++)
            buffer_puts(&statement, ",?");
        buffer_putc(&statement, ')');
        sqlite3_finalize(filler->insert);
        sqlite3_prepare_v2(filler->database, buffer_text(&statement), -1, &filler->insert, NULL);
        filler->table = table;
        filler->next_id = 0;
    }
    sqlite3_bind_int64(filler->insert, 1, filler->next_id++);
    for (int i = 0; i < (int)count; i++) {
        if (cells[i].is_number)
            sqlite3_bind_int64(filler->insert, i + 2, cells[i].number);
        else
            sqlite3_bind_text(filler->insert, i + 2, cells[i].text, -1, SQLITE_STATIC);
    }
    filler->has_failed |= sqlite3_step(filler->insert) != SQLITE_DONE;
    sqlite3_reset(filler->insert);
}

static void fill_health_stats(struct filler *filler, uint32_t first_key)
{
    AUTO_PROFILE struct profile *records = profile_create();
    trace_add_health(filler->trace, &(struct trace_choice){0}, records);
    struct health health, sum;
    health_sum(records, &sum);
    struct health_entry entry;
    VECTOR_EACH (comment, &records->comments) {
        if (!health_parse(profile_text(records, *comment), &health))
            continue;
        for (size_t i = 0; health_entry_at(&health, i, &entry); i++) {
            AUTO_FREE char *name = string_format("trueprof_%s", entry.key);
            if (entry.meaning && entry.number)
                INSERT(filler, "stats", TEXT(name), NUMBER(first_key + i), NUMBER(health.pid),
                       TEXT(health_is_loss(entry.key, &health, &sum) ? "data_loss" : "info"),
                       TEXT("trace"), NUMBER(entry.number), TEXT(entry.meaning), NOTHING, NOTHING);
        }
    }
}

static void fill_stats(struct filler *filler)
{
    static const struct {
        const char *name, *severity;
        bool is_indexed;
        const char *description;
    } kinds[] = {
#define DESCRIBE(name, severity, is_indexed, description)                                          \
    {#name, severity, is_indexed, description},
        TRACE_STATS(DESCRIBE)};
    for (uint32_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const struct trace_stat *stats = filler->trace->stats.items;
        bool is_due = !kinds[kind].is_indexed; // even if nothing set it
        for (size_t i = 0, count = filler->trace->stats.count; i < count + is_due; i++) {
            struct trace_stat stat =
                i < count ? stats[i] : (struct trace_stat){kind, TRACE_NONE, 0};
            if (stat.kind != kind)
                continue;
            is_due = false;
            INSERT(filler, "stats", TEXT(kinds[kind].name), NUMBER(kind), reference(stat.index),
                   TEXT(kinds[kind].severity),
                   TEXT(kind == STAT_perf_samples_skipped ? "analysis" : "trace"),
                   NUMBER(stat.value), TEXT(kinds[kind].description), NOTHING, NOTHING);
        }
    }
    fill_health_stats(filler, COUNT_OF(kinds));
}

static void fill_tasks(struct filler *filler)
{
    enum {
        UIDS_PER_USER = 100000
    };
    const struct trace *trace = filler->trace;
    VECTOR_EACH (process, &trace->processes) {
        bool has_uid = process->uid != TRACE_NONE;
        INSERT(filler, "process", NUMBER(process - trace->processes.items), NUMBER(process->pid),
               text_or_null(trace, process->name), NOTHING, NOTHING, reference(process->parent),
               reference(process->uid), has_uid ? NUMBER(process->uid % UIDS_PER_USER) : NOTHING,
               has_uid ? NUMBER(process->uid / UIDS_PER_USER) : NOTHING,
               text_or_null(trace, process->command_line), NOTHING, NUMBER(0));
    }
    VECTOR_EACH (thread, &trace->threads)
        INSERT(filler, "thread", NUMBER(thread - trace->threads.items), NUMBER(thread->tid),
               text_or_null(trace, thread->name), NOTHING, NOTHING, NUMBER(thread->process),
               NUMBER(thread->tid == trace->processes.items[thread->process].pid),
               NUMBER(thread == trace->threads.items), NUMBER(0), NOTHING);
}

static void fill_heaps(struct filler *filler)
{
    const struct trace *trace = filler->trace;
    VECTOR_EACH (dump, &trace->dumps)
        INSERT(filler, "heap_profile", NUMBER(dump->start_time), NUMBER(dump->time),
               NUMBER(value_subtract(dump->time, dump->start_time)), NUMBER(dump->process),
               TEXT(trace_text(trace, dump->heap)));
    VECTOR_EACH (change, &trace->allocations) {
        const struct trace_dump *dump = &trace->dumps.items[change->dump];
        INSERT(filler, "heap_profile_allocation", NUMBER(dump->time), NUMBER(dump->process),
               TEXT(trace_text(trace, dump->heap)), NUMBER(change->callsite), NUMBER(change->count),
               NUMBER(change->size));
    }
    VECTOR_EACH (extra, &trace->extras) {
        const struct trace_window *window = &trace->windows.items[extra->window];
        if (extra->column >= window->header->sample_types.count)
            continue;
        struct value_type type = window->header->sample_types.items[extra->column];
        INSERT(filler, "trueprof_value", NUMBER(window->time), NUMBER(extra->process),
               text_or_null(trace, extra->heap), reference(extra->callsite),
               TEXT(profile_text(window->header, type.type)),
               TEXT(profile_text(window->header, type.unit)), NUMBER(extra->value));
    }
}

static void fill_samples(struct filler *filler)
{
    static const char *const modes[] = {"unknown",    "kernel",       "user",
                                        "hypervisor", "guest_kernel", "guest_user"};
    static const char *const errors[] = {NULL,
                                         "unknown",
                                         "none",
                                         "memory_invalid",
                                         "unwind_info",
                                         "unsupported",
                                         "invalid_map",
                                         "max_frames_exceeded",
                                         "repeated_frame",
                                         "invalid_elf",
                                         "system_call",
                                         "thread_timeout",
                                         "thread_does_not_exist",
                                         "bad_arch",
                                         "maps_parse",
                                         "invalid_parameter",
                                         "ptrace_call"};
    const struct trace *trace = filler->trace;
    VECTOR_EACH (sample, &trace->samples)
        INSERT(filler, "perf_sample", NUMBER(sample->time), NUMBER(sample->thread),
               reference(sample->cpu),
               TEXT(modes[sample->mode < COUNT_OF(modes) ? sample->mode : 0]),
               reference(sample->callsite),
               TEXT(errors[sample->unwind_error < COUNT_OF(errors) ? sample->unwind_error : 1]),
               NUMBER(sample->session));
    VECTOR_EACH (track, &trace->tracks)
        INSERT(filler, "perf_counter_track", TEXT(trace_text(trace, track->name)),
               NUMBER(track->session), reference(track->cpu), NUMBER(track->position == 0));
    VECTOR_EACH (counter, &trace->counters)
        INSERT(filler, "counter", NUMBER(counter->time), NUMBER(counter->track),
               NUMBER(counter->value));
}

static void fill_stacks(struct filler *filler)
{
    const struct trace *trace = filler->trace;
    VECTOR_EACH (callsite, &trace->callsites)
        INSERT(filler, "stack_profile_callsite", NUMBER(callsite->depth),
               reference(callsite->parent), NUMBER(callsite->frame));
    VECTOR_EACH (frame, &trace->frames)
        INSERT(filler, "stack_profile_frame", TEXT(trace_text(trace, frame->name)),
               NUMBER(frame->mapping), NUMBER(frame->rel_pc), reference(frame->first_symbol),
               text_or_null(trace, frame->original_name), text_or_null(trace, frame->kind));
    VECTOR_EACH (mapping, &trace->mappings)
        INSERT(filler, "stack_profile_mapping", TEXT(trace_text(trace, mapping->build_id)),
               NUMBER(mapping->exact_offset), NUMBER(mapping->start_offset), NUMBER(mapping->start),
               NUMBER(mapping->end), NUMBER(mapping->load_bias),
               TEXT(trace_text(trace, mapping->name)));
    VECTOR_EACH (symbol, &trace->symbols)
        INSERT(filler, "stack_profile_symbol", NUMBER(symbol->first_of_set),
               TEXT(trace_text(trace, symbol->name)), text_or_null(trace, symbol->file),
               symbol->file ? NUMBER(symbol->line) : NOTHING, NOTHING);
}

struct error *database_create(const struct trace *trace, sqlite3 **database)
{
    if (sqlite3_open(":memory:", database) != SQLITE_OK)
        memory_exhausted();
    struct filler filler = {.trace = trace, .database = *database};
    filler.has_failed = sqlite3_exec(*database, schema, NULL, NULL, NULL) != SQLITE_OK;
    fill_stats(&filler);
    fill_tasks(&filler);
    fill_heaps(&filler);
    fill_samples(&filler);
    fill_stacks(&filler);
    sqlite3_finalize(filler.insert);
    return filler.has_failed || sqlite3_exec(*database, "COMMIT", NULL, NULL, NULL) != SQLITE_OK
               ? error_create("cannot fill the database: %s", sqlite3_errmsg(*database))
               : NULL;
}

void database_serialize(sqlite3 *database, struct buffer *out)
{
    sqlite3_int64 size;
    unsigned char *bytes = sqlite3_serialize(database, "main", &size, 0);
    if (!bytes)
        memory_exhausted();
    buffer_append(out, bytes, (size_t)size);
    sqlite3_free(bytes);
}

void database_cleanup(sqlite3 **database)
{
    sqlite3_close(*database);
}
