#include "serve/stored.h"

void stored_add_calls(struct reply *reply, const struct forest *forest, const uint32_t *numbers)
{
    SCOPED(table) frames = table_create("frames");
    frame_add_columns(&frames);
    SCOPED_FREE uint32_t *rows = NEW_ARRAY(uint32_t, forest->frames.count); // plus 1
    SCOPED(text) parents = {0};
    SCOPED(text) keys = {0};
    for (size_t i = 1; i < forest->tree.calls.count; i++) {
        const struct call *call = &forest->tree.calls.items[i];
        if (!numbers[i])
            continue;
        if (!rows[call->key]) {
            frame_add_cells(&frames, &forest->frames.items[call->key]);
            rows[call->key] = (uint32_t)table_rows(&frames);
        }
        reply_list_number(&parents, numbers[call->parent]);
        reply_list_number(&keys, rows[call->key] - 1);
    }
    error_destroy(view_finish(&(struct query){0}, &frames));
    reply_add_table(reply, "frames", &frames);
    reply_add_array(reply, "parents", &parents);
    reply_add_array(reply, "keys", &keys);
}

void stored_add_note(struct text *notes, const char *format, ...)
{
    SCOPED(text) note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&note, format, arguments);
    va_end(arguments);
    if (!strstr(text_string(notes), note.chars))
        reply_list_text(notes, note.chars);
}

uint64_t stored_round_step(uint64_t step)
{
    uint64_t power = 1;
    while (power <= step / 10)
        power *= 10;
    return power * (step <= power ? 1 : step <= 2 * power ? 2 : step <= 5 * power ? 5 : 10);
}
