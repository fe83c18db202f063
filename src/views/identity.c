#include "views/identity.h"

#include <ctype.h>

enum role {
    ROLE_FUNCTION,
    ROLE_MODULE,
    ROLE_FILE,
    ROLE_LINE,
    ROLE_ADDRESS,
    ROLE_TEXT,
    ROLE_KIND,
    PLACES,
    ROLE_NONE = PLACES, // it only describes the row
    ROLE_PLAIN,         // it must be equal
};

// Any other column is plain, unless it holds counts or metrics.
static const struct {
    const char *name;
    enum role role;
} roles[] = {
    {"function", ROLE_FUNCTION}, {"module", ROLE_MODULE},    {"file", ROLE_FILE},
    {"line", ROLE_LINE},         {"address", ROLE_ADDRESS},  {"text", ROLE_TEXT},
    {"kind", ROLE_KIND},         {"qualifier", ROLE_NONE},   {"path", ROLE_NONE},
    {"depth", ROLE_NONE},        {"irreducible", ROLE_NONE}, {"jumps", ROLE_NONE},
    {"value", ROLE_NONE},        {"host", ROLE_NONE},        {"pid", ROLE_NONE},
    {"tid", ROLE_NONE},          {"command", ROLE_NONE},
};

struct reading {
    const struct table *table;
    struct counterparts *all; // NULL within a profile
    uint32_t run;
    size_t columns[PLACES];
    VECTOR(size_t) plain;
    struct source_line source; // of the last row that had one
};

static void reading_drop(struct reading *reading)
{
    VECTOR_FREE(&reading->plain);
}

static void find_roles(struct reading *reading)
{
    const struct table *table = reading->table;
    bool lists_tasks = table_column(table, "pid") != NO_COLUMN; // which may be renamed
    for (size_t i = 0; i < PLACES; i++)
        reading->columns[i] = NO_COLUMN;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct column *column = &table->columns.items[i];
        if (column->kind >= COLUMN_COUNT || column->is_own ||
            (lists_tasks && strcmp(column->name, "name") == 0))
            continue;
        enum role role = ROLE_PLAIN;
        for (size_t j = 0; j < COUNT_OF(roles); j++)
            role = strcmp(roles[j].name, column->name) == 0 ? roles[j].role : role;
        if (role < PLACES)
            reading->columns[role] = i;
        else if (role == ROLE_PLAIN)
            *VECTOR_ADD(&reading->plain) = i;
    }
}

static struct value cell_of(const struct reading *reading, size_t row, enum role role)
{
    size_t column = reading->columns[role];
    return column == NO_COLUMN ? value_text(NULL) : *table_cell(reading->table, row, column);
}

static uint64_t mix(uint64_t key, struct value value)
{
    return value.type == VALUE_TEXT
               ? XXH3_64bits_withSeed(value.text, strlen(value.text), key)
               : hash_pair(hash_pair(key, value.type), value.type ? value.integer : 0);
}

// Its mnemonic. Without a line, the operands too, less the addresses among them.
static uint64_t mix_instruction(uint64_t key, const char *text, bool has_line)
{
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789abcdef"); // `source` may put the address first
    text += text[digits] == ':' && text[digits + 1] == ' ' ? digits + 2 : 0;
    for (; *text && *text != (has_line ? ' ' : '<'); text++) {
        if (text[0] == '0' && text[1] == 'x')
            for (text++; isxdigit((unsigned char)text[1]);)
                text++;
        key = hash_pair(key, (unsigned char)*text);
    }
    return key;
}

static uint64_t mix_line(const struct reading *reading, uint64_t key, struct member function,
                         struct source_line source)
{
    return reading->all ? hash_pair(key, counterparts_line_key(reading->all, function, source))
                        : hash_pair(mix(key, value_text(source.file)), source.line);
}

static uint64_t mix_code(struct reading *reading, uint64_t key, size_t row)
{
    const struct counterpart_run *run = reading->all ? &reading->all->runs[reading->run] : NULL;
    struct member function = {reading->run, cell_of(reading, row, ROLE_FUNCTION).item - 1};
    struct value line = cell_of(reading, row, ROLE_LINE),
                 address = cell_of(reading, row, ROLE_ADDRESS),
                 text = cell_of(reading, row, ROLE_TEXT);
    if (line.item)
        return hash_pair(hash_pair(key, 1), run ? run->loops[line.item - 1] : line.item);
    key = hash_pair(hash_pair(key, 2), run ? run->functions[function.index] : function.index);
    bool is_rebuilt = run && counterparts_is_rebuilt(reading->all, function);
    if (!is_rebuilt && !(run && reading->all->has_unknown_module)) // else it may be inlined in one
        key = mix(key, cell_of(reading, row, ROLE_KIND));
    if (reading->table->depth_column != NO_COLUMN) // its line is only where the function starts
        return key;
    // In text, an instruction under its line does not repeat that.
    if (line.type != VALUE_NULL || text.type != VALUE_TEXT || *text.text != ' ')
        reading->source =
            (struct source_line){cell_of(reading, row, ROLE_FILE).text, (uint32_t)line.integer};
    if (address.type != VALUE_NULL && !is_rebuilt)
        return mix(key, address);
    key = mix_line(reading, key, function, reading->source);
    if (address.type == VALUE_NULL)
        return key;
    return mix_instruction(key, text.type == VALUE_TEXT ? text.text : "", reading->source.line);
}

static uint64_t mix_row(struct reading *reading, uint64_t key, size_t row)
{
    VECTOR_EACH(column, &reading->plain) {
        const struct value *cell = table_cell(reading->table, row, *column);
        if (cell->type == VALUE_TEXT || cell->type == VALUE_INTEGER) // a time is never the same
            key = hash_pair(mix(key, *cell), *column);
    }
    struct value module = cell_of(reading, row, ROLE_MODULE);
    if (cell_of(reading, row, ROLE_FUNCTION).item)
        return mix_code(reading, key, row);
    if (module.item)
        return hash_pair(key, reading->all
                                  ? reading->all->runs[reading->run].modules[module.item - 1]
                                  : module.item);
    for (enum role role = ROLE_FUNCTION; role < PLACES; role++)
        key = mix(key, cell_of(reading, row, role));
    return key;
}

static uint64_t *find_keys(struct reading *reading)
{
    const struct table *table = reading->table;
    size_t count = table_rows(table);
    uint64_t *keys = NEW_ARRAY(uint64_t, count);
    SCOPED_FREE uint64_t *path = NEW_ARRAY(uint64_t, count + 1);
    SCOPED_FREE uint32_t *repeats = NEW_ARRAY(uint32_t, count);
    SCOPED(map) firsts = {0};
    for (uint32_t row = 0; row < count; row++) {
        bool is_tree = table->depth_column != NO_COLUMN;
        size_t depth = is_tree ? table_cell(table, row, table->depth_column)->integer : 0;
        uint64_t key = mix_row(reading, path[depth], row);
        // Rows that look alike, as the instructions of a line may, are taken in order.
        keys[row] = path[depth + 1] = hash_pair(key, repeats[map_intern(&firsts, 0, key, row)]++);
    }
    return keys;
}

uint64_t *identity_in_profile(const struct table *table)
{
    SCOPED(reading) reading = {table};
    find_roles(&reading);
    return find_keys(&reading);
}

static void set_cell(struct table *table, const struct reading *reading, size_t row, enum role role,
                     struct value value)
{
    if (reading->columns[role] != NO_COLUMN)
        table->cells.items[row * table->columns.count + reading->columns[role]] = value;
}

static void translate(struct table *table, const struct reading *reading, size_t row)
{
    struct counterparts *all = reading->all;
    struct value name = cell_of(reading, row, ROLE_FUNCTION),
                 line = cell_of(reading, row, ROLE_LINE);
    struct member function = {reading->run, name.item - 1};
    const struct function *own = counterparts_function(all, function);
    if (own->module == NONE)
        return;
    struct member module = all->modules.items[all->runs[reading->run].modules[own->module]];
    set_cell(table, reading, row, ROLE_MODULE,
             value_text(profile_module_name(all->runs[module.run].profile, module.index)));
    const struct function *first = counterparts_function(all, counterparts_first(all, function));
    if (name.text == own->name)
        set_cell(table, reading, row, ROLE_FUNCTION, value_text(first->name));
    struct source_line source = {cell_of(reading, row, ROLE_FILE).text, (uint32_t)line.integer};
    source = table->depth_column != NO_COLUMN && !line.item
                 ? first->source
                 : counterparts_line(all, function, source);
    if (source.file && source.line) {
        set_cell(table, reading, row, ROLE_FILE, value_text(source.file));
        set_cell(table, reading, row, ROLE_LINE, value_integer(source.line));
    }
}

uint64_t *identity_among_runs(struct table *table, struct counterparts *all, uint32_t run)
{
    SCOPED(reading) reading = {table, all, run};
    find_roles(&reading);
    uint64_t *keys = find_keys(&reading);
    for (size_t row = 0; run && row < table_rows(table); row++)
        if (cell_of(&reading, row, ROLE_FUNCTION).item)
            translate(table, &reading, row);
    return keys;
}
