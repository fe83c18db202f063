// Runs a library's `exercise` one instruction at a time, and after each compares a walk with a
// shadow stack that follows the calls. Usage: single_step LIBRARY cfi|analysis. Prints counts.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/arch.h"
#include "unwind/decoder.h"
#include "unwind/walk.h"

enum {
    MAX_MODULES = 32,
    MAX_DEPTH = 512,
    TRAP_FLAG = 0x100,
    MAX_SHOWN = 10
};

static struct code_module modules[MAX_MODULES];
static const char *names[MAX_MODULES];
static size_t module_count;
static struct recipe_cache cache;
static struct decoder decoder;
static struct walker walker;
static bool hides_cfi;

static struct {
    uint64_t slot, frame; // where the return address is, and what a walk must give for it
} shadow[MAX_DEPTH];
static size_t depth;
static bool after_call, finished;
static unsigned long steps, partial, wrong;

static const uint8_t *read_in_memory(const void *bias, const Elf64_Phdr *segment)
{
    return (const uint8_t *)(*(const uint64_t *)bias + segment->p_vaddr);
}

static int add_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    struct code_module *module = &modules[module_count];
    code_module_init(module, info->dlpi_phdr, info->dlpi_phnum, info->dlpi_addr, read_in_memory,
                     &info->dlpi_addr);
    module->space = (uint32_t)(FRAME_FIRST_MODULE + module_count);
    names[module_count] = info->dlpi_name;
    if (hides_cfi && module_count) // this program keeps its own
        module->eh_frame_hdr = 0;
    return ++module_count == MAX_MODULES;
}

static const struct code_module *find_module(struct walker *unused, uint64_t address)
{
    (void)unused;
    for (size_t i = 0; i < module_count; i++)
        if (address - modules[i].start < modules[i].size)
            return &modules[i];
    return NULL;
}

static uint64_t frame_at(uint64_t address)
{
    const struct code_module *module = find_module(NULL, address);
    return frame_make(module->space, address - module->bias);
}

static void compare(const struct registers *registers)
{
    uint64_t frames[MAX_DEPTH + 16], sp = registers->values[REGISTER_SP];
    size_t count, matched = 0;
    walker.memory.low = sp - ARCH_RED_ZONE;
    walker.memory.size = walker.first_frame_high - walker.memory.low;
    enum stack_end end =
        walk_stack(&walker, registers, frames, sizeof frames / sizeof *frames, &count);
    while (matched < depth && matched + 1 < count &&
           frames[matched + 1] == shadow[depth - 1 - matched].frame)
        matched++;
    steps++;
    if (matched == depth && end == STACK_COMPLETE)
        return;
    bool is_wrong = matched < depth && matched + 1 < count;
    wrong += is_wrong;
    partial += !is_wrong;
    if ((is_wrong ? wrong : partial) <= MAX_SHOWN)
        dprintf(2, "%s after %s+0x%lx, from %s+0x%lx\n", is_wrong ? "wrong" : "partial",
                names[frame_space(frames[matched]) - FRAME_FIRST_MODULE],
                frame_address(frames[matched]), names[frame_space(frames[0]) - FRAME_FIRST_MODULE],
                frame_address(frames[0]));
}

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = finished ? *flags & ~TRAP_FLAG : *flags | TRAP_FLAG;
    if (finished || info->si_code <= 0)
        return;
    struct registers registers;
    arch_read_registers(context, &registers);
    uint64_t pc = registers.values[REGISTER_PC], sp = registers.values[REGISTER_SP];
    while (depth && shadow[depth - 1].slot < sp) // a return, or a longjmp
        depth--;
    if (after_call && depth < MAX_DEPTH) {
        shadow[depth].slot = sp;
        shadow[depth++].frame = frame_at(*(const uint64_t *)sp - 1);
    }
    const struct code_module *module = find_module(NULL, pc);
    struct instruction instruction;
    after_call = decoder_read(&decoder, module, pc - module->bias, &instruction) &&
                 instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL;
    compare(&registers);
}

int main(int count, char **arguments)
{
    void *library =
        count == 3 ? dlopen(arguments[1], RTLD_LAZY) : NULL; // so the loader is stepped too
    void (*exercise)(void) = library ? dlsym(library, "exercise") : NULL;
    if (!exercise)
        return 2;
    hides_cfi = strcmp(arguments[2], "analysis") == 0;
    dl_iterate_phdr(add_module, NULL);
    DECODER_INIT_LINKED(&decoder);
    uint64_t entry = (uintptr_t)arguments - WORD_SIZE;
    walker = (struct walker){.find_module = find_module,
                             .cache = &cache,
                             .decoder = &decoder,
                             .first_frame_low = entry - ARCH_ENTRY_FRAME,
                             .first_frame_high = entry + WORD_SIZE,
                             .first_frame_exact = true};
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    raise(SIGTRAP);
    exercise();
    *(volatile bool *)&finished = true;
    printf("truth steps %lu\ntruth partial %lu\ntruth wrong %lu\n", steps, partial, wrong);
    return 0;
}
