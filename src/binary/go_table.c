// The layout is that of pcHeader, functab and _func in Go's package runtime.
#include "binary/go_table.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum header_word {
    WORD_COUNT = 1,
    WORD_TEXT = 3,
    WORD_NAMES,
    WORD_VALUES = 7,
    WORD_FUNCTIONS
};

enum {
    ROW_SIZE = 8,           // a function's start, then where it is described
    PLACE_OF_CODE_UNIT = 6, // in the header
    PLACE_OF_NAME = 4,
    PLACE_OF_FRAME_SIZES = 16,
    PLACE_OF_FLAGS = 37,
    FLAG_OUTERMOST = 1,
    FLAG_WRITES_SP = 2,
};

static struct cursor from(struct cursor bytes, uint64_t offset)
{
    cursor_take(&bytes, offset);
    return bytes;
}

static uint64_t number_at(struct cursor bytes, uint64_t offset, size_t size)
{
    bytes = from(bytes, offset);
    return cursor_unsigned(&bytes, size);
}

static uint64_t header_word(struct cursor table, enum header_word word)
{
    return number_at(table, word * sizeof(uint64_t), sizeof(uint64_t));
}

struct go_table go_table_open(const struct elf_file *file)
{
    GElf_Shdr section;
    if (gelf_getclass(file->elf) != ELFCLASS64 ||
        (!elf_file_find_section(file, ".gopclntab", &section) &&
         !elf_file_find_section(file, ".data.rel.ro.gopclntab", &section)))
        return (struct go_table){0};
    struct cursor bytes = code_module_bytes(&file->code, section.sh_addr);
    uint64_t magic = number_at(bytes, 0, 4);
    struct go_table table = {.count = header_word(bytes, WORD_COUNT),
                             .text = header_word(bytes, WORD_TEXT),
                             .names = from(bytes, header_word(bytes, WORD_NAMES)),
                             .values = from(bytes, header_word(bytes, WORD_VALUES)),
                             .functions = from(bytes, header_word(bytes, WORD_FUNCTIONS)),
                             .code_unit = (uint8_t)number_at(bytes, PLACE_OF_CODE_UNIT, 1),
                             .has_start_lines = magic == MAGIC_1_20};
    if (!table.text && elf_file_find_section(file, ".text", &section))
        table.text = section.sh_addr;
    bool is_known = magic == MAGIC_1_18 || magic == MAGIC_1_20;
    return is_known && table.count < cursor_left(&table.functions) / ROW_SIZE
               ? table
               : (struct go_table){0};
}

// One row past the last holds the end of the code.
static uint64_t start_of(const struct go_table *table, uint64_t index)
{
    return table->text + number_at(table->functions, index * ROW_SIZE, 4);
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    struct cursor entry =
        from(table->functions, number_at(table->functions, index * ROW_SIZE + 4, 4));
    struct cursor name = from(table->names, number_at(entry, PLACE_OF_NAME, 4));
    uint64_t flags = number_at(entry, PLACE_OF_FLAGS + (table->has_start_lines ? 4 : 0), 1);
    uint64_t sizes = number_at(entry, PLACE_OF_FRAME_SIZES, 4);
    *function =
        (struct go_function){.start = start_of(table, index),
                             .end = start_of(table, index + 1),
                             .name = (const char *)name.at,
                             .is_outermost = flags & FLAG_OUTERMOST,
                             .code_unit = table->code_unit,
                             .switches_stack = flags & FLAG_WRITES_SP,
                             .frame_sizes = from(table->values, sizes ? sizes : UINT64_MAX)};
    return index < table->count && function->start < function->end && cursor_left(&name) &&
           memchr(name.at, '\0', cursor_left(&name));
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t low = 0, high = table->count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && go_table_function(table, low - 1, function) && address < function->end;
}

bool go_frame_size(const struct go_function *function, uint64_t address, int32_t *size)
{
    // Pairs of a change in the value, in zigzag form, and the length of code that it holds for.
    struct cursor pairs = function->frame_sizes;
    uint64_t value = UINT64_MAX, end = function->start;
    for (uint64_t change; (change = cursor_uleb(&pairs));) {
        value += change >> 1 ^ -(change & 1);
        end += cursor_uleb(&pairs) * function->code_unit;
        if (address < end) {
            *size = (int32_t)value;
            return value <= INT32_MAX / 2;
        }
    }
    return false;
}
