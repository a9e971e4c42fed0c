#include "report/query.h"

#include <math.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/style.h"

struct cell {
    int type;
    char *text;
    int64_t integer;
    double real;
};

struct result {
    size_t columns;
    VECTOR(struct cell) cells; // the first row has the columns' names
};

static void result_destroy(struct result *result)
{
    VECTOR_EACH (cell, &result->cells)
        free(cell->text);
    VECTOR_FREE(&result->cells);
}

static struct cell read_cell(sqlite3_stmt *statement, int column)
{
    struct cell cell = {.type = sqlite3_column_type(statement, column)};
    struct buffer text = {0};
    if (cell.type == SQLITE_BLOB) {
        const void *bytes = sqlite3_column_blob(statement, column);
        text_append_hex(&text, bytes, (size_t)sqlite3_column_bytes(statement, column));
    } else {
        cell.integer = sqlite3_column_int64(statement, column);
        cell.real = sqlite3_column_double(statement, column);
        buffer_puts(&text, cell.type == SQLITE_NULL
                               ? "[NULL]"
                               : (const char *)sqlite3_column_text(statement, column));
    }
    cell.text = buffer_release(&text);
    return cell;
}

static int run_statement(sqlite3_stmt *statement, struct result *result)
{
    int columns = sqlite3_column_count(statement), status;
    if (columns) {
        result_destroy(result);
        result->columns = (size_t)columns;
    }
    for (int i = 0; i < columns; i++)
        VECTOR_PUSH(
            &result->cells,
            {.type = SQLITE_TEXT, .text = memory_copy_string(sqlite3_column_name(statement, i))});
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        for (int i = 0; i < columns; i++)
            VECTOR_PUSH(&result->cells, read_cell(statement, i));
    return status;
}

static bool is_number(const struct cell *cell)
{
    return cell->type == SQLITE_INTEGER || cell->type == SQLITE_FLOAT;
}

static void print_csv(const struct result *result, struct buffer *out)
{
    VECTOR_EACH (cell, &result->cells) {
        AUTO(buffer_destroy) struct buffer shown = {0};
        text_append_printable(&shown, cell->text);
        buffer_puts(out, is_number(cell) ? "" : "\"");
        for (const char *next = buffer_text(&shown); *next; next++)
            buffer_repeat(out, *next, *next == '"' ? 2 : 1);
        buffer_puts(out, is_number(cell) ? "" : "\"");
        buffer_putc(out, (size_t)(cell + 1 - result->cells.items) % result->columns ? ',' : '\n');
    }
}

static void print_table(const struct result *result, const struct terminal *terminal,
                        struct buffer *out)
{
    AUTO_FREE size_t *widths = NEW_ARRAY(size_t, result->columns);
    AUTO(buffer_destroy) struct buffer shown = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < result->cells.count; i++) {
            const struct cell *cell = &result->cells.items[i];
            size_t column = i % result->columns;
            shown.size = 0;
            text_append_printable(&shown, cell->text);
            size_t length = text_length(buffer_text(&shown));
            widths[column] = MAX(widths[column], length);
            if (pass == 0)
                continue;
            bool is_last = column + 1 == result->columns,
                 is_right = result->cells.count > result->columns &&
                            is_number(&result->cells.items[result->columns + column]);
            buffer_repeat(out, ' ', is_right ? widths[column] - length : 0);
            buffer_printf(out, "%s%s%s",
                          i < result->columns ? style_code(terminal, STYLE_BOLD) : "", shown.data,
                          i < result->columns ? style_code(terminal, STYLE_PLAIN) : "");
            buffer_repeat(out, ' ', is_right || is_last ? 0 : widths[column] - length);
            buffer_puts(out, is_last ? "\n" : "  ");
        }
    }
}

// Rows are arrays, since two columns may have one name.
static void print_json(const struct result *result, struct buffer *out)
{
    json_t *names = json_array(), *rows = json_array(), *row = names;
    for (size_t i = 0; i < result->cells.count; i++) {
        const struct cell *cell = &result->cells.items[i];
        if (i && i % result->columns == 0)
            json_array_append_new(rows, row = json_array());
        json_array_append_new(row, cell->type == SQLITE_NULL      ? json_null()
                                   : cell->type == SQLITE_INTEGER ? json_integer(cell->integer)
                                   : cell->type == SQLITE_FLOAT && isfinite(cell->real)
                                       ? json_real(cell->real)
                                       : json_of_text(cell->text));
    }
    json_append_and_release(out, json_pack("{so so}", "columns", names, "rows", rows), 0);
}

struct error *report_query(sqlite3 *database, const char *sql, const struct report_options *options,
                           struct buffer *out)
{
    AUTO(result_destroy) struct result result = {0};
    bool has_statement = false;
    while (*sql) {
        sqlite3_stmt *statement = NULL;
        int status = sqlite3_prepare_v2(database, sql, -1, &statement, &sql);
        has_statement |= statement != NULL;
        status = statement ? run_statement(statement, &result) : status;
        struct error *err = status == SQLITE_OK || status == SQLITE_DONE
                                ? NULL
                                : error_create("the query failed: %s", sqlite3_errmsg(database));
        sqlite3_finalize(statement);
        TRY(err);
    }
    if (!has_statement)
        return error_create("the query is empty");
    if (options->json)
        print_json(&result, out);
    else if (options->terminal.width)
        print_table(&result, &options->terminal, out);
    else
        print_csv(&result, out);
    return NULL;
}
