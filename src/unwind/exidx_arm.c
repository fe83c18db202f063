// The format is that of the "Exception Handling ABI for the Arm Architecture".
#include "unwind/exidx.h"

#include "unwind/values.h"

enum {
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
    MAX_CODES = 32
};

static uint32_t word_at(const struct code_module *module, uint64_t address)
{
    struct cursor bytes = code_module_bytes(module, address);
    return (uint32_t)cursor_unsigned(&bytes, 4);
}

// Where a distance of 31 bits leads.
static uint64_t follow(const struct code_module *module, uint64_t address)
{
    return (uint32_t)steps_displace(address, signed_bits_of(word_at(module, address), 0, 31));
}

// The address of the second word of the entry that covers `address`, or 0.
static uint64_t find_entry(const struct code_module *module, uint64_t address)
{
    uint64_t low = 0, high = module->exidx_size / ENTRY_SIZE;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (code_address_of(follow(module, module->exidx + middle * ENTRY_SIZE)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? module->exidx + low * ENTRY_SIZE - 4 : 0;
}

// They fill each word from its highest byte, after a head. Gives how many there are.
static size_t read_codes(const struct code_module *module, uint64_t at, uint8_t *codes)
{
    if (!(word_at(module, at) >> 31))
        at = follow(module, at);
    bool is_compact = word_at(module, at) >> 31; // else a personality routine comes first
    at += is_compact ? 0 : 4;
    uint32_t head = word_at(module, at);
    bool is_long = is_compact && bits_of(head, 24, 4);
    size_t more = is_long ? bits_of(head, 16, 8) : is_compact ? 0 : head >> 24, count = 0;
    for (size_t i = is_long ? 2 : 1; i < 4 * (more + 1) && count < MAX_CODES; i++)
        codes[count++] = (uint8_t)(word_at(module, at + i / 4 * 4) >> (24 - i % 4 * 8));
    return count;
}

static void add_pops(struct steps *steps, uint32_t list)
{
    int32_t size = 0, own = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (number == REGISTER_SP)
            own = size;
        else if (list >> number & 1)
            steps_add(steps, STEP_LOAD, number, REGISTER_SP, size);
        size += (int32_t)(list >> number & 1) * WORD_SIZE;
    }
    bool pops_sp = list >> REGISTER_SP & 1;
    steps_add(steps, pops_sp ? STEP_LOAD : STEP_ADD, REGISTER_SP, REGISTER_SP,
              pops_sp ? own : size);
}

// How far a code that restores no general register moves the stack pointer; 0 if it is unknown.
static int32_t read_distance(uint8_t code, struct cursor *rest)
{
    if (code < 0x80)
        return (int32_t)(bits_of(code, 0, 6) + 1) * (code & 0x40 ? -4 : 4);
    if (code == 0xb2)
        return 0x204 + 4 * (int32_t)(cursor_uleb(rest) & 0xffffff);
    int32_t format_word = code < 0xc0 ? 4 : 0; // after vector registers that were saved the old way
    if (code == 0xb3 || code == 0xc8 || code == 0xc9)
        return 8 * ((cursor_byte(rest) & 15) + 1) + format_word;
    return code >> 3 == 0x17 || code >> 3 == 0x1a ? 8 * ((code & 7) + 1) + format_word : 0;
}

// False if it is unknown, or refuses.
static bool read_code(uint8_t code, struct cursor *rest, struct steps *steps)
{
    uint32_t list = code >> 4 == 8 ? (bits_of(code, 0, 4) << 8 | cursor_byte(rest)) << 4
                    : code >> 4 == 0xa
                        ? ((2U << (code & 7)) - 1) << 4 | bits_of(code, 3, 1) << REGISTER_LINK
                    : code == 0xb1 ? cursor_byte(rest)
                                   : 0;
    int32_t distance = read_distance(code, rest);
    steps->count = 0;
    if (list)
        add_pops(steps, list);
    else if (code >> 4 == 9 || distance)
        steps_add(steps, STEP_ADD, REGISTER_SP, distance ? REGISTER_SP : code & 15, distance);
    return steps->count && !rest->failed;
}

bool exidx_find_recipe(const struct code_module *module, uint64_t address, struct recipe *recipe)
{
    uint64_t entry = find_entry(module, address);
    if (!entry || word_at(module, entry) == CANNOT_UNWIND)
        return false;
    uint8_t bytes[MAX_CODES];
    struct cursor codes = cursor_over(bytes, read_codes(module, entry, bytes));
    struct values values;
    values_init(&values);
    values.registers[REGISTER_LINK] = (struct term){TERM_UNKNOWN}; // a call has overwritten it
    struct steps steps = {0};
    for (uint8_t code; cursor_left(&codes) && (code = cursor_byte(&codes)) != FINISH;) {
        if (!read_code(code, &codes, &steps))
            return false;
        values_apply(&values, &steps);
    }
    return values_recipe_at_return(
        &values, values.registers[REGISTER_PC].kind ? REGISTER_PC : REGISTER_LINK, recipe);
}
