#include "binary/cuda/line_inlining.h"

#include <dwarf.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "binary/cuda/line_program.h"

enum form_number {
    UNIT = 1,
    FUNCTION,
    CALL,
};

// clang-format off
static const uint8_t ABBREVIATIONS[] = {
    UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes,
        DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr,
        DW_AT_stmt_list, DW_FORM_sec_offset, DW_AT_language, DW_FORM_data1, 0, 0,
    FUNCTION, DW_TAG_subprogram, DW_CHILDREN_yes,
        DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr, 0, 0,
    CALL, DW_TAG_inlined_subroutine, DW_CHILDREN_yes,
        DW_AT_name, DW_FORM_strp, DW_AT_linkage_name, DW_FORM_strp,
        DW_AT_call_file, DW_FORM_data4, DW_AT_call_line, DW_FORM_data4,
        DW_AT_ranges, DW_FORM_sec_offset, 0, 0,
    0};
// clang-format on

struct writer {
    const struct code_module *code;
    struct text info, ranges;
};

// The calls of a sequence are a tree, whose root is the code itself. Links are indexes; 0 is none.
struct call {
    uint32_t parent, first_child, next_sibling;
    uint64_t name, file, line;
    struct text ranges;
};

struct tree {
    VECTOR(struct call) calls;
    struct map numbers;
};

static void add_number(struct text *out, uint64_t number, size_t size)
{
    text_append(out, (const char *)&number, size);
}

static uint32_t intern_call(struct tree *tree, uint32_t parent, uint64_t name,
                            const struct program_row *site)
{
    uint32_t fresh = (uint32_t)tree->calls.count;
    uint32_t number = map_intern(&tree->numbers, parent,
                                 hash_pair(name, hash_pair(site->file, site->line)), fresh);
    if (number == fresh) {
        struct call call = {parent, 0,          tree->calls.items[parent].first_child,
                            name,   site->file, site->line};
        *VECTOR_ADD(&tree->calls) = call;
        tree->calls.items[parent].first_child = number;
    }
    return number;
}

static void build_tree(struct tree *tree, const struct line_sequence *sequence)
{
    const struct program_row *rows = sequence->rows.items;
    SCOPED_FREE uint32_t *call_of = NEW_ARRAY(uint32_t, sequence->rows.count);
    (void)VECTOR_ADD(&tree->calls);
    for (size_t i = 0; i + 1 < sequence->rows.count; i++) {
        uint64_t site = rows[i].context - 1;
        if (site >= i)
            continue;
        call_of[i] = intern_call(tree, call_of[site], rows[i].name, &rows[site]);
        if (rows[i].address < rows[i + 1].address) {
            struct text *ranges = &tree->calls.items[call_of[i]].ranges;
            add_number(ranges, rows[i].address - rows[0].address, 8);
            add_number(ranges, rows[i + 1].address - rows[0].address, 8);
        }
    }
}

static void write_call(struct writer *writer, const struct call *call)
{
    add_number(&writer->info, CALL, 1);
    const uint64_t fields[] = {call->name, call->name, call->file, call->line,
                               writer->ranges.length};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        add_number(&writer->info, fields[i], 4);
    text_append(&writer->ranges, text_string(&call->ranges), call->ranges.length);
    text_repeat(&writer->ranges, 0, 2 * sizeof(uint64_t));
}

static void write_calls(struct writer *writer, const struct call *calls)
{
    for (uint32_t at = calls->first_child; at;) {
        write_call(writer, &calls[at]);
        uint32_t next = calls[at].first_child;
        for (; !next && at; at = calls[at].parent) {
            add_number(&writer->info, 0, 1); // ends its children
            next = calls[at].next_sibling;
        }
        at = next;
    }
}

// Each sequence is a unit of one function. As C, its names are not qualified by what encloses them.
static void write_unit(void *context, const struct line_sequence *sequence)
{
    enum {
        DWARF_VERSION = 4
    };
    struct writer *writer = context;
    struct text *info = &writer->info;
    uint64_t start = sequence->rows.items[0].address,
             end = sequence->rows.items[sequence->rows.count - 1].address;
    if (start >= end || code_module_code(writer->code, start).failed) // the linker discarded it
        return;
    size_t head = info->length;
    add_number(info, 0, 4);
    add_number(info, DWARF_VERSION, 2);
    add_number(info, 0, 4);
    add_number(info, sizeof start, 1);
    for (enum form_number form = UNIT; form <= FUNCTION; form++) {
        add_number(info, form, 1);
        add_number(info, start, 8);
        add_number(info, end, 8);
        if (form == UNIT) {
            add_number(info, sequence->program, 4);
            add_number(info, DW_LANG_C99, 1);
        }
    }
    struct tree tree = {0};
    build_tree(&tree, sequence);
    write_calls(writer, tree.calls.items);
    add_number(info, 0, 2);
    uint32_t length = (uint32_t)(info->length - head - sizeof length);
    memcpy(info->chars + head, &length, sizeof length);
    VECTOR_EACH(call, &tree.calls)
        text_drop(&call->ranges);
    VECTOR_FREE(&tree.calls);
    map_drop(&tree.numbers);
}

// The first part is the names of all, in their order, after an empty one.
static void open_image(struct elf_file *debug, Elf64_Ehdr header, const struct cursor *parts,
                       size_t count)
{
    SCOPED(text) image = {0};
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = sizeof header;
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = (Elf64_Half)(count + 1);
    header.e_shstrndx = 1;
    text_append(&image, (const char *)&header, sizeof header);
    text_repeat(&image, 0, sizeof(Elf64_Shdr));
    Elf64_Shdr section = {.sh_name = 1,
                          .sh_offset = sizeof header + header.e_shnum * sizeof section};
    for (size_t i = 0; i < count; i++) {
        section.sh_type = i ? SHT_PROGBITS : SHT_STRTAB;
        section.sh_size = cursor_left(&parts[i]);
        text_append(&image, (const char *)&section, sizeof section);
        section.sh_name += (Elf64_Word)strlen((const char *)parts->at + section.sh_name) + 1;
        section.sh_offset += section.sh_size;
    }
    for (size_t i = 0; i < count; i++)
        if (cursor_left(&parts[i]))
            text_append(&image, (const char *)parts[i].at, cursor_left(&parts[i]));
    elf_file_open_copy(debug, image.chars, image.length);
}

void line_inlining_describe(struct elf_file *debug, const struct elf_file *linked)
{
    static const char NAMES[] =
        "\0.shstrtab\0.debug_line\0.debug_str\0.debug_abbrev\0.debug_info\0.debug_ranges";
    struct writer writer = {&linked->code};
    struct cursor lines, strings;
    if (!elf_file_section_bytes(linked, ".debug_line", &lines))
        return;
    if (!elf_file_section_bytes(linked, ".debug_str", &strings))
        strings = (struct cursor){0};
    line_program_run(lines, write_unit, &writer);
    const struct cursor parts[] = {cursor_over(NAMES, sizeof NAMES),
                                   lines,
                                   strings,
                                   cursor_over(ABBREVIATIONS, sizeof ABBREVIATIONS),
                                   cursor_over(writer.info.chars, writer.info.length),
                                   cursor_over(writer.ranges.chars, writer.ranges.length)};
    if (writer.info.length)
        open_image(debug, *elf64_getehdr(linked->elf), parts, COUNT_OF(parts));
    text_drop(&writer.info);
    text_drop(&writer.ranges);
}
