// Holds instruction analysis against the CFI of a real library, address by address.
// Usage: compare_analysis FILE STRIDE [-v]. Looks at every STRIDE-th instruction, and prints
// counts.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "binary/elf_file.h"
#include "unwind/analysis.h"
#include "unwind/decoder.h"

enum verdict {
    AGREES,
    OTHER_BASE,
    NO_ANSWER,
    WRONG,
    VERDICTS
};

static bool frame_pointers_conflict(struct saved truth, struct saved found)
{
    // A saved register may still hold its value, or hold it again, so those two never conflict.
    return truth.how == SAVED_AT_CFA && found.how == SAVED_AT_CFA && truth.offset != found.offset;
}

static enum verdict judge(const struct recipe *truth, const struct recipe *found)
{
    if (found->kind == RECIPE_NONE)
        return NO_ANSWER;
    // Both can be right; only running the code can tell, as the other oracle does.
    if (found->base != truth->base || found->indirect != truth->indirect)
        return OTHER_BASE;
    bool same = found->offset == truth->offset && found->addend == truth->addend &&
                !frame_pointers_conflict(truth->saved[PRESERVED_FP], found->saved[PRESERVED_FP]);
    return same ? AGREES : WRONG;
}

int main(int count, char **arguments)
{
    struct elf_file file;
    if (count < 3 || elf_file_open(&file, arguments[1]))
        return 2;
    uint64_t stride = strtoull(arguments[2], NULL, 10), seen = 0, tally[VERDICTS] = {0};
    struct decoder decoder;
    DECODER_INIT_LINKED(&decoder);
    struct code_module hidden = file.code;
    hidden.eh_frame_hdr = 0;

    uint64_t start, end;
    for (uint64_t next = file.code.start; next < file.code.start + file.code.size; next = end) {
        struct fde fde;
        if (!eh_frame_extent(&file.code, next, &start, &end) ||
            !eh_frame_find(&file.code, next, &fde))
            continue;
        struct instruction instruction;
        for (uint64_t at = start; at < end && decoder_read(&decoder, &file.code, at, &instruction);
             at = instruction.next) {
            struct recipe truth, found;
            // Padding never runs, and its CFI is whatever came before.
            if (instruction.info.mnemonic == ZYDIS_MNEMONIC_NOP ||
                instruction_traps(&instruction) || seen++ % stride)
                continue;
            recipe_from_cfi(&truth, &fde, at);
            if (truth.kind != RECIPE_SIMPLE && truth.kind != RECIPE_GENERAL)
                continue;
            analysis_derive(&decoder, &hidden, at, false, &found);
            enum verdict verdict = judge(&truth, &found);
            tally[verdict]++;
            if (count > 3 && verdict >= NO_ANSWER)
                printf("%s at %" PRIx64 " in %" PRIx64 ": r%d%+d, not %+d\n",
                       verdict == WRONG ? "wrong" : "none", at, start, truth.base, truth.offset,
                       found.offset);
        }
    }
    printf("truth agrees %" PRIu64 "\ntruth other_base %" PRIu64 "\ntruth no_answer %" PRIu64
           "\ntruth wrong %" PRIu64 "\n",
           tally[AGREES], tally[OTHER_BASE], tally[NO_ANSWER], tally[WRONG]);
    elf_file_drop(&file);
    return 0;
}
