#include "base/error.h"

#include "base/memory.h"
#include "base/text.h"

struct error *error_create(enum error_kind kind, const char *format, ...)
{
    struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    struct error *error = NEW(struct error);
    *error = (struct error){.kind = kind, .message = text_take(&message)};
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
