#include "cli/console.h"

#include <sys/ioctl.h>

#include "base/file.h"
#include "base/text.h"

struct terminal console_terminal(int fd)
{
    struct winsize size = {0};
    if (!isatty(fd))
        return (struct terminal){0};
    ioctl(fd, TIOCGWINSZ, &size);
    const char *no_color = getenv("NO_COLOR"), *kind = getenv("TERM");
    return (struct terminal){.width = size.ws_col ? size.ws_col : 80,
                             .has_color =
                                 !(no_color && *no_color) && !(kind && text_equal(kind, "dumb"))};
}

static bool shows_progress;

static void clear_progress(void)
{
    if (shows_progress)
        file_write_all(STDERR_FILENO, "\r\033[K", 4);
    shows_progress = false;
}

void console_progress(const char *format, ...)
{
    struct terminal terminal = console_terminal(STDERR_FILENO);
    if (!terminal.width)
        return;
    AUTO(buffer_destroy) struct buffer text = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_append_fitted(&line, buffer_text(&text), terminal.width - 1);
    console_remark(&line);
    shows_progress = true;
}

struct error *console_print(const struct buffer *text)
{
    clear_progress();
    return file_write_all(STDOUT_FILENO, text->data, text->size)
               ? NULL
               : error_from_errno("cannot write to standard output");
}

void console_remark(const struct buffer *text)
{
    clear_progress();
    file_write_all(STDERR_FILENO, text->data, text->size);
}

void console_note(const char *format, ...)
{
    AUTO(buffer_destroy) struct buffer text = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_puts(&line, "trueprof: ");
    text_append_printable(&line, buffer_text(&text));
    buffer_putc(&line, '\n');
    console_remark(&line);
}

int console_conclude(struct error *err)
{
    clear_progress();
    if (!err)
        return 0;
    console_note("%s", err->message);
    error_destroy(err);
    return EXIT_TROUBLE;
}
