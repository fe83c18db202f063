#include "base/protobuf.h"

#include "base/codec.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5,
    WIRE_TYPES = 8,
};

bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
    if (!cursor_left(message))
        return false;
    uint64_t tag = cursor_uleb(message), type = tag % WIRE_TYPES;
    *field = (struct protobuf_field){tag / WIRE_TYPES, type == WIRE_BYTES};
    if (type == WIRE_VARINT)
        field->value = cursor_uleb(message);
    else if (type == WIRE_BYTES)
        field->bytes = cursor_take(message, cursor_uleb(message));
    else if (type == WIRE_64_BITS || type == WIRE_32_BITS)
        field->value = cursor_unsigned(message, type == WIRE_64_BITS ? 8 : 4);
    else
        cursor_fail(message);
    if (!field->number)
        cursor_fail(message);
    return !message->failed;
}

bool protobuf_read_numbers(struct cursor message, uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof *values);
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return !message.failed;
}

void protobuf_put_number(struct text *out, unsigned number, uint64_t value)
{
    if (!value)
        return;
    codec_put(out, number * WIRE_TYPES + WIRE_VARINT);
    codec_put(out, value);
}

void protobuf_move_message(struct text *out, unsigned number, struct text *message)
{
    codec_put(out, number * WIRE_TYPES + WIRE_BYTES);
    codec_put(out, message->length);
    text_append(out, text_string(message), message->length);
    text_truncate(message, 0);
}
