#include "binary/sets/capstone.h"

#include <inttypes.h>

#if __has_include(<capstone/capstone.h>)
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <pthread.h>

static struct {
    pthread_mutex_t lock; // its handles share tables that it fills on first use
    __typeof__(cs_open) *open;
    __typeof__(cs_disasm) *disassemble;
    __typeof__(cs_free) *release;
    csh handles[CAPSTONE_DIALECTS];
    bool was_tried;
} library = {PTHREAD_MUTEX_INITIALIZER};

static bool load(void)
{
    if (!library.was_tried) {
        library.was_tried = true;
        SCOPED_FREE char *name = string_format("libcapstone.so.%d", CS_API_MAJOR);
        void *handle = dlopen(name, RTLD_LAZY);
        library.open = handle ? dlsym(handle, "cs_open") : NULL;
        library.disassemble = handle ? dlsym(handle, "cs_disasm") : NULL;
        library.release = handle ? dlsym(handle, "cs_free") : NULL;
    }
    return library.open && library.disassemble && library.release;
}

// A target is written as a plain address, as for the other instruction sets.
static void add_instruction(struct text *out, const cs_insn *instruction)
{
    const char *name = instruction->mnemonic, *operands = instruction->op_str;
    operands += strspn(operands, " ");
    bool has_target = string_starts_with(name, "cb") || string_starts_with(name, "tb") ||
                      string_starts_with(name, "adr") || (*name == 'b' && *operands == '#');
    const char *mark = has_target ? strrchr(operands, '#') : NULL;
    mark = mark && !strchr(mark, ']') ? mark : NULL;
    text_format(out, "%s%s%.*s%s", name, *operands ? " " : "",
                (int)(mark ? (size_t)(mark - operands) : strlen(operands)), operands,
                mark ? mark + 1 : "");
}

bool capstone_add(struct text *out, struct machine_code *machine, enum capstone_dialect dialect,
                  struct cursor bytes, uint64_t address)
{
    static const struct {
        cs_arch architecture;
        cs_mode mode;
    } dialects[] = {[CAPSTONE_AARCH64] = {CS_ARCH_ARM64, CS_MODE_ARM},
                    [CAPSTONE_ARM] = {CS_ARCH_ARM, CS_MODE_ARM},
                    [CAPSTONE_THUMB] = {CS_ARCH_ARM, CS_MODE_THUMB},
                    [CAPSTONE_MIPS32] = {CS_ARCH_MIPS, CS_MODE_MIPS32},
                    [CAPSTONE_MIPS64] = {CS_ARCH_MIPS, CS_MODE_MIPS64},
                    [CAPSTONE_POWER] = {CS_ARCH_PPC, CS_MODE_64}};
    pthread_mutex_lock(&library.lock);
    csh *handle = &library.handles[dialect];
    bool is_known = false;
    if (!load() || (!*handle && library.open(dialects[dialect].architecture, dialects[dialect].mode,
                                             handle) != CS_ERR_OK)) {
        machine->problem = "has instructions that are shown as numbers; install Capstone "
                           "(libcapstone-dev) for their text";
    } else {
        cs_insn *all = NULL;
        size_t count =
            library.disassemble(*handle, bytes.at, cursor_left(&bytes), address, 0, &all);
        const cs_insn *last = count ? &all[count - 1] : NULL;
        is_known = last && last->address + last->size == address + cursor_left(&bytes);
        if (is_known)
            add_instruction(out, last);
        if (count)
            library.release(all, count);
    }
    pthread_mutex_unlock(&library.lock);
    return is_known;
}
#else
bool capstone_add(struct text *out, struct machine_code *machine, enum capstone_dialect dialect,
                  struct cursor bytes, uint64_t address)
{
    (void)out, (void)dialect, (void)bytes, (void)address;
    machine->problem = "has instructions that are shown as numbers; build Sonde with "
                       "libcapstone-dev for their text";
    return false;
}
#endif

bool capstone_add_or_words(struct text *out, struct machine_code *machine,
                           enum capstone_dialect dialect, const struct operation *operation)
{
    struct cursor code = code_module_code(machine->code, operation->address);
    code = cursor_take(&code, operation->length);
    // Of a prefixed instruction it would show only the second word.
    if (operation->length == sizeof(uint32_t) &&
        capstone_add(out, machine, dialect, code, operation->address))
        return true;
    for (const char *lead = ".inst"; cursor_left(&code); lead = ",")
        text_format(out, "%s 0x%08" PRIx64, lead, cursor_unsigned(&code, sizeof(uint32_t)));
    return false;
}
