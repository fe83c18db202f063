#include "profile/moved_lines.h"

#include <ctype.h>

#include "binary/disassembly.h"
#include "profile/line_alignment.h"

enum {
    MAX_HOLDERS = 8 // copies of an inlined function that are read
};

struct trace {
    uint64_t owner; // the stem of the function, perhaps an inlined one, whose line it is
    const char *file;
    struct line_print print;
};

// The lines of one compiled function, with all that is inlined into it.
struct digest {
    VECTOR(struct trace) traces;
};

struct alignment {
    const char *file; // in the newer build; NULL if that has no such code
    struct line_alignment lines;
};

struct holders {
    uint32_t digests[MAX_HOLDERS];
    size_t count;
};

static uint64_t hash_of(const char *text, size_t length)
{
    return XXH3_64bits(text, length);
}

uint64_t moved_lines_stem(const char *name, uint32_t *line)
{
    static const char *const marks[] = {"[omp", "{lambda"};
    uint64_t hash = 0;
    uint32_t first = 0;
    const char *rest = name;
    for (const char *colon = name; (colon = strchr(colon, ':')); colon++) {
        for (size_t i = 0; isdigit((unsigned char)colon[1]) && i < COUNT_OF(marks); i++) {
            size_t length = strlen(marks[i]);
            if ((size_t)(colon - rest) < length || memcmp(colon - length, marks[i], length) != 0)
                continue;
            hash = hash_pair(hash, hash_of(rest, (size_t)(colon - rest)));
            char *end;
            uint32_t number = (uint32_t)strtoul(colon + 1, &end, 10);
            first = first ? first : number;
            rest = end;
            break;
        }
    }
    if (line)
        *line = first;
    return hash_pair(hash, hash_of(rest, strlen(rest)));
}

static uint64_t bit_for(uint64_t hash)
{
    return UINT64_C(1) << hash % 64;
}

static uint64_t bits_for_callee(uint64_t stem)
{
    return bit_for(stem) | bit_for(stem >> 8) | bit_for(stem >> 16);
}

// Registers and addresses change with any edit; the mnemonic, a constant and a callee do not.
static uint64_t bits_for_instruction(const char *text)
{
    uint64_t bits = bit_for(hash_of(text, strcspn(text, " ")));
    const char *constant = strchr(text, '$'), *callee = strchr(text, '<');
    if (callee)
        return bits | bits_for_callee(moved_lines_stem(callee, NULL));
    return bits | (constant ? bit_for(hash_of(constant, strcspn(constant, ","))) : 0);
}

static void note(struct digest *digest, struct map *index, uint64_t owner,
                 struct source_line source, uint64_t bits)
{
    if (!source.file || !source.line)
        return;
    uint64_t key = hash_pair(owner, hash_of(source.file, strlen(source.file)));
    uint32_t at = map_intern(index, source.line, key, (uint32_t)digest->traces.count);
    if (at >= digest->traces.count)
        *VECTOR_ADD(&digest->traces) = (struct trace){owner, source.file, {source.line}};
    digest->traces.items[at].print.code |= bits;
    digest->traces.items[at].print.starts_function |= !bits;
}

static struct digest read_function(struct structure *structure, uint64_t address)
{
    struct digest digest = {0};
    SCOPED(map) index = {0};
    SCOPED(text) text = {0};
    struct binary *binary = structure->binary;
    struct code_name name = binary_name(binary, address);
    uint64_t compiled = moved_lines_stem(name.function, NULL);
    note(&digest, &index, compiled, binary_entry_line(binary, name.entry), 0);
    const struct flow *flow = structure_flow(structure, address);
    const struct inlined_call *last = NULL;
    VECTOR_EACH(operation, &flow->operations) {
        if (operation->is_padding)
            continue;
        const struct inlined_call *inner = binary_inlined_call(binary, operation->address);
        for (const struct inlined_call *call = inner; call && inner != last; call = call->outer) {
            uint64_t callee = moved_lines_stem(call->callee.function, NULL);
            note(&digest, &index, callee, binary_callee_line(binary, call), 0);
            note(&digest, &index,
                 call->outer ? moved_lines_stem(call->outer->callee.function, NULL) : compiled,
                 binary_call_line(binary, call), bits_for_callee(callee));
        }
        last = inner;
        text_truncate(&text, 0);
        disassembly_add(&text, structure, operation, SYNTAX_ATT);
        note(&digest, &index, inner ? moved_lines_stem(inner->callee.function, NULL) : compiled,
             binary_line(binary, operation->address), bits_for_instruction(text_string(&text)));
    }
    return digest;
}

static void index_sites(struct code_lines *lines)
{
    const struct profile *profile = lines->profile;
    lines->first_site = NEW_ARRAY(uint32_t, profile->functions.count);
    lines->next_site = NEW_ARRAY(uint32_t, profile->sites.count);
    for (uint32_t site = (uint32_t)profile->sites.count; site-- > SPECIAL_SITES;) {
        uint32_t *first = &lines->first_site[profile->sites.items[site].function];
        lines->next_site[site] = *first;
        *first = site;
    }
}

static struct holders find_holders(struct code_lines *lines, uint32_t function)
{
    if (!lines->first_site)
        index_sites(lines);
    struct holders holders = {0};
    for (uint32_t i = lines->first_site[function]; i && holders.count < MAX_HOLDERS;
         i = lines->next_site[i]) {
        const struct site *site = &lines->profile->sites.items[i];
        struct structure *structure = open_modules_get(&lines->open, lines->profile, site->module);
        uint32_t digest = map_intern(&lines->digest_index, site->module,
                                     binary_piece(structure->binary, site->address).start,
                                     (uint32_t)lines->digests.count);
        if (digest == lines->digests.count)
            *VECTOR_ADD(&lines->digests) = read_function(structure, site->address);
        bool is_new = true;
        for (size_t j = 0; j < holders.count; j++)
            is_new &= holders.digests[j] != digest;
        if (is_new)
            holders.digests[holders.count++] = digest;
    }
    return holders;
}

#define EACH_TRACE(trace, lines, holders)                       \
    for (size_t holder = 0; holder < (holders).count; holder++) \
        VECTOR_EACH(trace, &(lines)->digests.items[(holders).digests[holder]].traces)

// The owner's file that has the name of `file`, or else, as it may be renamed, the one that the
// owner starts in.
static const char *find_file(const struct code_lines *lines, struct holders holders, uint64_t owner,
                             const char *file, bool is_home)
{
    const char *home = NULL;
    EACH_TRACE(trace, lines, holders)
    {
        if (trace->owner != owner)
            continue;
        if (strcmp(string_base_name(trace->file), string_base_name(file)) == 0)
            return trace->file;
        home = !home && is_home && trace->print.starts_function ? trace->file : home;
    }
    return home;
}

static struct line_prints collect(const struct code_lines *lines, struct holders holders,
                                  uint64_t owner, const char *file)
{
    struct line_prints prints = {0};
    EACH_TRACE(trace, lines, holders)
    {
        if (trace->owner == owner && strcmp(trace->file, file) == 0)
            *VECTOR_ADD(&prints.each) = trace->print;
    }
    line_prints_settle(&prints);
    return prints;
}

// It has no path unless it is as it was compiled.
static struct source_file read_source(struct code_lines *lines, uint32_t function, const char *file)
{
    const struct profile *profile = lines->profile;
    uint32_t module = profile->functions.items[function].module;
    uint32_t at = map_intern(&lines->file_index, module, hash_of(file, strlen(file)),
                             (uint32_t)lines->files.count);
    if (at == lines->files.count) {
        struct source_place place =
            source_file_locate(profile, &profile->modules.items[module], file, &lines->open.arena);
        *VECTOR_ADD(&lines->files) =
            place.is_newer ? (struct source_file){0} : source_file_read(place, &lines->open.arena);
    }
    return lines->files.items[at];
}

static void add_texts(struct line_prints *prints, const struct source_file *file)
{
    VECTOR_EACH(print, &prints->each) {
        if (print->line > file->lines.count)
            continue;
        const char *text = file->lines.items[print->line - 1];
        text += strspn(text, " \t");
        print->text = hash_of(text, strlen(text)) | 1;
    }
}

static const struct alignment *align(struct code_lines *older, uint32_t from,
                                     struct code_lines *newer, uint32_t to, uint64_t owner,
                                     const char *file)
{
    uint32_t at =
        map_intern(&older->alignment_index, from, hash_pair(owner, hash_of(file, strlen(file))),
                   (uint32_t)older->alignments.count);
    if (at < older->alignments.count)
        return &older->alignments.items[at];
    struct alignment *alignment = VECTOR_ADD(&older->alignments);
    SCOPED(line_prints) before = collect(older, find_holders(older, from), owner, file);
    bool is_home = false;
    VECTOR_EACH(print, &before.each)
        is_home |= print->starts_function;
    struct holders holders = find_holders(newer, to);
    alignment->file = before.each.count ? find_file(newer, holders, owner, file, is_home) : NULL;
    if (!alignment->file)
        return alignment;
    SCOPED(line_prints) after = collect(newer, holders, owner, alignment->file);
    struct source_file old_text = read_source(older, from, file),
                       new_text = read_source(newer, to, alignment->file);
    // One file cannot be the source of both builds if its lines have moved.
    if (old_text.place.path && new_text.place.path &&
        strcmp(old_text.place.path, new_text.place.path) != 0) {
        add_texts(&before, &old_text);
        add_texts(&after, &new_text);
    }
    alignment->lines = line_alignment_find(&before, &after);
    return alignment;
}

// A listing of a function also has the lines of what is inlined into it.
static uint64_t find_owner(struct code_lines *lines, uint32_t function, uint64_t own,
                           struct source_line place)
{
    struct holders holders = find_holders(lines, function);
    uint64_t owner = own;
    EACH_TRACE(trace, lines, holders)
    {
        if (trace->print.line != place.line || strcmp(trace->file, place.file) != 0)
            continue;
        if (trace->owner == own)
            return own;
        owner = owner == own ? trace->owner : owner;
    }
    return owner;
}

struct source_line moved_lines_find(struct code_lines *older, uint32_t from,
                                    struct code_lines *newer, uint32_t to, struct source_line place)
{
    uint64_t own = moved_lines_stem(older->profile->functions.items[from].name, NULL);
    const struct alignment *alignment = align(older, from, newer, to, own, place.file);
    if (!line_alignment_has(&alignment->lines, place.line))
        alignment = align(older, from, newer, to, find_owner(older, from, own, place), place.file);
    if (!alignment->file) // nothing says that it has moved
        return place;
    uint32_t line = line_alignment_map(&alignment->lines, place.line);
    return (struct source_line){line ? alignment->file : NULL, line};
}

void code_lines_drop(struct code_lines *lines)
{
    VECTOR_EACH(digest, &lines->digests)
        VECTOR_FREE(&digest->traces);
    VECTOR_EACH(alignment, &lines->alignments)
        line_alignment_drop(&alignment->lines);
    VECTOR_EACH(file, &lines->files)
        source_file_drop(file);
    VECTOR_FREE(&lines->digests);
    VECTOR_FREE(&lines->alignments);
    VECTOR_FREE(&lines->files);
    map_drop(&lines->digest_index);
    map_drop(&lines->alignment_index);
    map_drop(&lines->file_index);
    free(lines->first_site);
    free(lines->next_site);
    open_modules_drop(&lines->open);
}
