#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

__attribute__((format(printf, 1, 0))) static char *compose(const char *format, va_list arguments,
                                                           const char *cause)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    if (cause)
        buffer_printf(&text, ": %s", cause);
    return buffer_release(&text);
}

struct error *error_create(const char *format, ...)
{
    struct error *err = NEW(struct error);
    va_list arguments;
    va_start(arguments, format);
    err->message = compose(format, arguments, NULL);
    va_end(arguments);
    return err;
}

struct error *error_from_errno(const char *format, ...)
{
    int code = errno;
    struct error *err = NEW(struct error);
    va_list arguments;
    va_start(arguments, format);
    *err = (struct error){compose(format, arguments, strerror(code)), code};
    va_end(arguments);
    return err;
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
    if (!err)
        return NULL;
    char *cause = err->message;
    va_list arguments;
    va_start(arguments, format);
    err->message = compose(format, arguments, cause);
    va_end(arguments);
    free(cause);
    return err;
}

void error_destroy(struct error *err)
{
    if (err)
        free(err->message);
    free(err);
}
