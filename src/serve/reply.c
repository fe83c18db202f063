#include "serve/reply.h"

#include "output/escape.h"
#include "output/render.h"

FILE *reply_begin_member(struct reply *reply, const char *name)
{
    SCOPED(text) quoted = {0};
    escape_json(&quoted, name);
    fprintf(reply->stream, "%s%s: ", reply->has_begun ? ",\n" : "{", quoted.chars);
    reply->has_begun = true;
    return reply->stream;
}

void reply_add_table(struct reply *reply, const char *name, const struct table *table)
{
    render_json_for_page(reply_begin_member(reply, name), table, reply->omits_zeros);
}

void reply_add_value(struct reply *reply, const char *name, struct value value)
{
    SCOPED(text) json = {0};
    render_json_value(&json, &value);
    fputs(json.chars, reply_begin_member(reply, name));
}

void reply_add_text(struct reply *reply, const char *name, const char *text)
{
    reply_add_value(reply, name, value_text(text));
}

void reply_add_count(struct reply *reply, const char *name, uint64_t count)
{
    reply_add_value(reply, name, value_integer(count));
}

void reply_add_array(struct reply *reply, const char *name, const struct text *list)
{
    fprintf(reply_begin_member(reply, name), "[%s]", text_string(list));
}

void reply_end(struct reply *reply)
{
    fputs(reply->has_begun ? "}" : "{}", reply->stream);
}

static void separate(struct text *list)
{
    if (list->length && list->chars[list->length - 1] != '[')
        text_add_char(list, ',');
}

void reply_list_number(struct text *list, uint64_t number)
{
    separate(list);
    text_add_number(list, number);
}

void reply_list_text(struct text *list, const char *text)
{
    separate(list);
    escape_json(list, text);
}

static ssize_t append(void *text, const char *bytes, size_t size)
{
    text_append(text, bytes, size);
    return (ssize_t)size;
}

FILE *reply_open_text(struct text *text)
{
    return memory_checked(fopencookie(text, "w", (cookie_io_functions_t){.write = append}));
}
