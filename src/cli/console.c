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
    return (struct terminal){size.ws_col ? size.ws_col : 80,
                             !(no_color && *no_color) && !(kind && text_equal(kind, "dumb"))};
}

struct error *console_print(const struct buffer *text)
{
    return file_write_all(STDOUT_FILENO, text->data, text->size)
               ? NULL
               : error_from_errno("cannot write to standard output");
}

void console_remark(const struct buffer *text)
{
    file_write_all(STDERR_FILENO, text->data, text->size);
}

static void remark_line(const char *prefix, const char *text)
{
    AUTO(buffer_destroy) struct buffer line = {0};
    buffer_puts(&line, prefix);
    text_append_printable(&line, text);
    buffer_putc(&line, '\n');
    console_remark(&line);
}

void console_warn(const char *format, ...)
{
    AUTO(buffer_destroy) struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    remark_line("trueprof: warning: ", buffer_text(&text));
}

int console_conclude(struct error *err)
{
    if (!err)
        return 0;
    remark_line("trueprof: ", err->message);
    error_destroy(err);
    return EXIT_TROUBLE;
}
