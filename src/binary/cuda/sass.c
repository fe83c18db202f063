#include "binary/cuda/sass.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/arena.h"
#include "binary/cuda/nvdisasm.h"
#include "binary/cuda/sass_listing.h"
#include "binary/sweep.h"

enum {
    INSTRUCTION_SIZE = 16,
    OLD_INSTRUCTION_SIZE = 8 // before Volta, where every fourth word only schedules the others
};

static const char REFERENCE[] = "`(", TARGETS[] = "(*\"BRANCH_TARGETS ";

struct gpu_listing {
    struct elf_file original; // closed once nvdisasm has had it
    struct sass_listing sass;
    struct arena arena;
};

void sass_attach(struct machine_code *machine, struct elf_file original)
{
    (machine->listing = NEW(struct gpu_listing))->original = original;
}

static const struct sass_listing *listing_of(struct machine_code *machine)
{
    struct gpu_listing *listing = machine->listing;
    if (!listing->original.elf)
        return &listing->sass;
    const struct mapped_file *cubin = &listing->original.mapping;
    SCOPED_FREE char *failure =
        nvdisasm_run(cursor_over(cubin->bytes, cubin->size), &listing->sass.output);
    elf_file_drop(&listing->original);
    if (!failure && !sass_listing_parse(&listing->sass, machine->file))
        failure = string_copy("what nvdisasm wrote is no listing of that code; set SONDE_NVDISASM "
                              "to the path of NVIDIA's");
    if (failure)
        machine->problem = arena_format(
            &listing->arena,
            "has GPU code whose instructions, blocks and loops cannot be shown: %s", failure);
    return &listing->sass;
}

// Whether the mnemonic, less its modifiers, is among the words.
static bool is_one_of(const char *mnemonic, const char *words)
{
    size_t length = strcspn(mnemonic, ". ");
    for (size_t size; *words; words += size + !!words[size])
        if ((size = strcspn(words, " ")) == length && memcmp(words, mnemonic, length) == 0)
            return true;
    return false;
}

// Reads one of the labels in "A,B,C\"", and moves on. False past the last.
static bool next_target(const struct sass_listing *listing, const char **list, uint64_t *target)
{
    size_t length = strcspn(*list, ",\"");
    *target = sass_listing_label(listing, *list, length);
    *list += length + ((*list)[length] == ',');
    return length;
}

static void add_table(struct sweep *sweep, struct operation *operation, const char *list)
{
    struct gpu_listing *listing = sweep->machine->listing;
    SCOPED(text) entries = {0};
    for (uint64_t target; next_target(&listing->sass, &list, &target);)
        text_append(&entries, (const char *)&target, sizeof target);
    const char *kept = arena_copy(&listing->arena, text_string(&entries), entries.length);
    sweep_add_table(
        sweep, operation,
        (struct jump_table){cursor_over(kept, entries.length), .entry_size = sizeof(uint64_t)});
}

static void read_transfer(struct sweep *sweep, const char *text, struct operation *operation)
{
    const struct sass_listing *listing = &sweep->machine->listing->sass;
    if (string_starts_with(text, "@!PT "))
        return;
    bool is_conditional = *text == '@' && !string_starts_with(text, "@PT ");
    const char *mnemonic = *text == '@' && strchr(text, ' ') ? strchr(text, ' ') + 1 : text;
    const char *operands = mnemonic + strcspn(mnemonic, " "), *targets = strstr(operands, TARGETS);
    operands += *operands == ' ';
    const char *reference = strstr(operands, REFERENCE),
               *label = reference ? reference + strlen(REFERENCE) : "";
    uint64_t target = sass_listing_label(listing, label, strcspn(label, ")"));
    if (targets) {
        add_table(sweep, operation, targets + strlen(TARGETS));
    } else if (is_one_of(mnemonic, "BRA JMP")) {
        // An operand before the target is a condition too, as is whether the threads are together.
        is_conditional |= (reference && reference != operands) || strstr(mnemonic, ".DIV") ||
                          strstr(mnemonic, ".CONV");
        operation->transfer = is_conditional ? TRANSFER_BRANCH : TRANSFER_JUMP;
        operation->target = target;
    } else if (is_one_of(mnemonic, "CALL CAL JCAL")) {
        // A call of a mere label is how the compiler leaves some long loops.
        operation->target = reference == operands ? target : 0;
        operation->transfer =
            operation->target && string_starts_with(label, ".L") ? TRANSFER_BRANCH : TRANSFER_CALL;
    } else if (is_one_of(mnemonic, "BRX BRXU JMX JMXU")) {
        operation->transfer = TRANSFER_INDIRECT;
    } else if (is_one_of(mnemonic, "EXIT RET KILL") || string_starts_with(mnemonic, "BPT.TRAP")) {
        is_conditional |= is_one_of(mnemonic, "EXIT") && *operands;
        operation->transfer = TRANSFER_END;
        operation->returns = is_one_of(mnemonic, "RET");
    }
    operation->is_conditional =
        is_conditional && operation->transfer && operation->transfer != TRANSFER_BRANCH;
}

// NULL for a word that only schedules others.
static const struct sass_instruction *find(const struct sass_listing *listing, uint64_t address)
{
    size_t rank = VECTOR_RANK(&listing->instructions, address, address);
    const struct sass_instruction *found = rank ? &listing->instructions.items[rank - 1] : NULL;
    return found && found->address == address ? found : NULL;
}

static void decode(struct sweep *sweep, struct cursor bytes, struct operation *operation)
{
    (void)bytes;
    if (!sweep->machine->listing || !listing_of(sweep->machine)->instructions.count)
        return;
    const struct sass_listing *listing = listing_of(sweep->machine);
    const struct sass_instruction *instruction = find(listing, sweep->at);
    bool is_old = listing->instructions.items->address % INSTRUCTION_SIZE;
    operation->length = is_old ? OLD_INSTRUCTION_SIZE : INSTRUCTION_SIZE;
    operation->is_padding = !instruction || string_starts_with(instruction->text, "NOP");
    if (!instruction)
        return;
    read_transfer(sweep, instruction->text, operation);
    // Each section ends in a jump to itself, which nothing reaches.
    if (instruction->is_last && operation->transfer == TRANSFER_JUMP &&
        operation->target == sweep->at)
        *operation = (struct operation){sweep->at, .length = operation->length,
                                        .transfer = TRANSFER_END, .is_padding = true};
}

// Labels become addresses, as in other code. What has none here keeps its name.
static void add_text(struct text *out, struct machine_code *machine,
                     const struct operation *operation, enum syntax syntax)
{
    (void)syntax;
    const struct sass_listing *listing = listing_of(machine);
    const struct sass_instruction *instruction = find(listing, operation->address);
    const char *text = instruction ? instruction->text : "(scheduling)";
    for (const char *found; (found = strstr(text, REFERENCE));) {
        const char *label = found + strlen(REFERENCE);
        size_t length = strcspn(label, ")");
        uint64_t address = sass_listing_label(listing, label, length);
        text_append(out, text, (size_t)(found - text));
        if (address)
            text_format(out, "0x%" PRIx64, address);
        else
            text_format(out, "<%.*s>", (int)length, label);
        text = label + length + !!label[length];
    }
    const char *list = strstr(text, TARGETS), *lead = "// to";
    text_append(out, text, list ? (size_t)(list - text) : strlen(text));
    list = list ? list + strlen(TARGETS) : "";
    for (uint64_t target; next_target(listing, &list, &target); lead = ",")
        text_format(out, "%s 0x%" PRIx64, lead, target);
}

static void release(struct machine_code *machine)
{
    if (!machine->listing)
        return;
    elf_file_drop(&machine->listing->original);
    sass_listing_drop(&machine->listing->sass);
    arena_deinit(&machine->listing->arena);
    free(machine->listing);
}

// Only those of data matter, since nvdisasm reads the cubin as it was.
static void relocate(const struct relocation *relocation)
{
    enum {
        WORD = 1,
        DOUBLE_WORD,
        GENERIC_WORD,
        GENERIC_DOUBLE_WORD
    };
    if (relocation->type == WORD || relocation->type == GENERIC_WORD)
        relocation_write(relocation, 0, 32, relocation->value);
    else if (relocation->type == DOUBLE_WORD || relocation->type == GENERIC_DOUBLE_WORD)
        relocation_write(relocation, 0, 64, relocation->value);
}

const struct instruction_set set_sass = {.name = "SASS",
                                         .word_size = 8,
                                         .alignment = OLD_INSTRUCTION_SIZE,
                                         .function_alignment = INSTRUCTION_SIZE,
                                         .has_only_named_code = true,
                                         .release = release,
                                         .decode = decode,
                                         .add_text = add_text,
                                         .relocate = relocate};
