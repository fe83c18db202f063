#include "binary/cuda/sass_listing.h"

#include <ctype.h>

#include "base/hash.h"

enum {
    MAX_INSTRUCTION = 16
};

struct code_section {
    uint64_t start, size;
    uint64_t listed; // the end of its last instruction, at the most
};

struct parser {
    struct sass_listing *listing;
    VECTOR(struct code_section) sections;
    struct map section_numbers; // by how many have the name before it, and the name
    struct code_section *section;
    size_t placed_labels, last_real;
};

static void find_sections(struct parser *parser, const struct elf_file *linked)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(linked, section, SHT_PROGBITS, &header));) {
        if (!(header.sh_flags & SHF_EXECINSTR) || !header.sh_size)
            continue;
        const char *name = elf_file_section_name(linked, &header);
        uint32_t number = (uint32_t)parser->sections.count, namesakes = 0;
        while (map_intern(&parser->section_numbers, namesakes, XXH3_64bits(name, strlen(name)),
                          number) != number)
            namesakes++;
        *VECTOR_ADD(&parser->sections) = (struct code_section){header.sh_addr, header.sh_size};
    }
}

static void enter_section(struct parser *parser, const char *name)
{
    uint64_t hash = XXH3_64bits(name, strcspn(name, ","));
    uint32_t namesakes = 0, number;
    if (!parser->sections.items)
        return;
    while ((number = map_find(&parser->section_numbers, namesakes, hash)) != NONE &&
           parser->sections.items[number].listed)
        namesakes++;
    parser->section = number == NONE ? NULL : &parser->sections.items[number];
    parser->placed_labels =
        parser->listing->labels.count; // those at the end of the last lead nowhere
    parser->last_real = SIZE_MAX;
}

// Leaves single spaces, and no braces, which pair instructions on older GPUs, nor the semicolon.
static char *tidy(char *text)
{
    char *out = text;
    for (const char *in = text; *in && *in != ';'; in++) {
        bool is_pairing =
            (*in == '{' && out == text) || (*in == '}' && !in[1 + strspn(in + 1, " \t\r")]);
        if (!isspace((unsigned char)*in) && !is_pairing)
            *out++ = *in;
        else if (out > text && out[-1] != ' ')
            *out++ = ' ';
    }
    out[out > text && out[-1] == ' ' ? -1 : 0] = 0;
    return text;
}

// As in "/*0010*/ @P0 EXIT ;"
static bool add_instruction(struct parser *parser, char *line)
{
    struct sass_listing *listing = parser->listing;
    struct code_section *section = parser->section;
    char *rest;
    uint64_t offset = strtoull(line + strlen("/*"), &rest, 16);
    if (!string_starts_with(rest, "*/"))
        return true; // some other comment
    if (offset >= section->size || (section->listed && offset + MAX_INSTRUCTION <= section->listed))
        return false;
    section->listed = offset + MAX_INSTRUCTION;
    while (parser->placed_labels < listing->labels.count)
        listing->labels.items[parser->placed_labels++] = section->start + offset;
    const char *text = tidy(rest + strlen("*/"));
    bool is_real = !string_starts_with(text, "NOP");
    if (is_real && parser->last_real != SIZE_MAX)
        listing->instructions.items[parser->last_real].is_last = false;
    parser->last_real = is_real ? listing->instructions.count : parser->last_real;
    *VECTOR_ADD(&listing->instructions) =
        (struct sass_instruction){section->start + offset, text, is_real};
    return true;
}

static bool parse_line(struct parser *parser, char *line)
{
    struct sass_listing *listing = parser->listing;
    line += strspn(line, " \t");
    size_t word = strcspn(line, " \t\r");
    if (word == strlen(".section") && string_starts_with(line, ".section"))
        enter_section(parser, line + word + strspn(line + word, " \t"));
    else if (parser->section && string_starts_with(line, "/*") && isxdigit((unsigned char)line[2]))
        return add_instruction(parser, line);
    else if (word > 1 && line[word - 1] == ':' &&
             map_intern(&listing->label_numbers, 0, XXH3_64bits(line, word - 1),
                        (uint32_t)listing->labels.count) == listing->labels.count)
        *VECTOR_ADD(&listing->labels) = 0;
    return true;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct sass_instruction *)a)->address,
                   ((const struct sass_instruction *)b)->address);
}

bool sass_listing_parse(struct sass_listing *listing, const struct elf_file *linked)
{
    struct parser parser = {listing};
    find_sections(&parser, linked);
    bool is_whole = true;
    for (char *rest = listing->output.chars, *line; is_whole && (line = strsep(&rest, "\n"));)
        is_whole = parse_line(&parser, line);
    VECTOR_EACH(section, &parser.sections)
        is_whole &= section->listed >= section->size;
    if (!is_whole)
        listing->instructions.count = 0;
    VECTOR_SORT(&listing->instructions, by_address);
    VECTOR_FREE(&parser.sections);
    map_drop(&parser.section_numbers);
    return is_whole;
}

uint64_t sass_listing_label(const struct sass_listing *listing, const char *name, size_t length)
{
    uint32_t number = map_find(&listing->label_numbers, 0, XXH3_64bits(name, length));
    return number == NONE ? 0 : listing->labels.items[number];
}

void sass_listing_drop(struct sass_listing *listing)
{
    text_drop(&listing->output);
    VECTOR_FREE(&listing->instructions);
    VECTOR_FREE(&listing->labels);
    map_drop(&listing->label_numbers);
}
