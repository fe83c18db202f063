// What AArch64's instructions compute, by the groups of the manual's encoding index.
#include "binary/sets/aarch64.h"

#include "binary/tracking.h"

// Where the size of an element of the result is found.
enum precision {
    BY_TYPE, // bits 22 and 23: single, double, -, half
    BY_SIZE, // the same: half, half, single, double
    BY_BIT,  // bit 22: single or double
    HALF,
    SINGLE,
};

enum shape {
    SCALAR,
    LANES,  // NEON: 64 or 128 bits by bit 30, or its scalar form by bit 28
    WIDE,   // the same, but 128 bits whichever half it reads
    PAIR,   // two elements give one
    ACROSS, // all elements give one
    SVE,    // 128 bits of it
    SVE_ACROSS,
};

struct form {
    uint32_t mask, value;
    uint8_t kind, flops; // for each element
    uint8_t precision, shape;
    const char *names; // of those in SVE, whose text Capstone cannot give
};

#define ADD ARITHMETIC_ADD, 1
#define MULTIPLY ARITHMETIC_MULTIPLY, 1
#define DIVIDE ARITHMETIC_DIVIDE, 1
#define FMA(products) ARITHMETIC_FMA, 2 * (products)
#define INTEGER ARITHMETIC_INTEGER, 0, SINGLE
#define NOTHING ARITHMETIC_NONE, 0, SINGLE, SCALAR

// In each list the first that matches counts.
static const struct form scalar_forms[] = {
    {0xff207c00, 0x1e200800, MULTIPLY, BY_TYPE}, // fmul, fnmul
    {0xff20fc00, 0x1e201800, DIVIDE, BY_TYPE},   // fdiv
    {0xff208c00, 0x1e200800, ADD, BY_TYPE},      // fadd, fsub, fmax, fmin
    {0xff3ffc00, 0x1e21c000, DIVIDE, BY_TYPE},   // fsqrt
    {0xff000000, 0x1f000000, FMA(1), BY_TYPE},   // fmadd and its negations
    {0}};

static const struct form neon_forms[] = {
    // Three registers of one size.
    {0xaf20fc00, 0x0e20cc00, FMA(1), BY_BIT, LANES},   // fmla, fmls
    {0xaf20fc00, 0x2e20cc00, FMA(1), SINGLE, LANES},   // fmlal2, fmlsl2
    {0xaf20fc00, 0x0e20ec00, FMA(1), SINGLE, LANES},   // fmlal, fmlsl
    {0xaf20fc00, 0x0e20fc00, FMA(1), BY_BIT, LANES},   // frecps, frsqrts
    {0xafa0fc00, 0x2e20fc00, DIVIDE, BY_BIT, LANES},   // fdiv
    {0x8fa0fc00, 0x0e20dc00, MULTIPLY, BY_BIT, LANES}, // fmul, fmulx
    {0x8f20ec00, 0x0e20c400, ADD, BY_BIT, LANES},      // fmaxnm, fminnm, fadd, fsub, fabd
    {0x8f20fc00, 0x0e20f400, ADD, BY_BIT, LANES},      // fmax, fmin
    {0x9f20fc00, 0x0e201c00, NOTHING},                 // logic
    {0x9f20f400, 0x0e203400, NOTHING},                 // comparisons
    {0x9f20fc00, 0x0e208c00, NOTHING},
    {0x9f20c400, 0x0e200400, INTEGER, LANES}, // halving and saturating
    {0x9f20e400, 0x0e206400, INTEGER, LANES}, // max, min, abd
    {0x9f20c400, 0x0e208400, INTEGER, LANES}, // add, sub, mul, mla, pairwise
    // The same in half precision.
    {0xaf60fc00, 0x0e400c00, FMA(1), HALF, LANES},
    {0xaf60fc00, 0x0e403c00, FMA(1), HALF, LANES},
    {0xafe0fc00, 0x2e403c00, DIVIDE, HALF, LANES},
    {0x8fe0fc00, 0x0e401c00, MULTIPLY, HALF, LANES},
    {0x8f60ec00, 0x0e400400, ADD, HALF, LANES},
    {0x8f60fc00, 0x0e403400, ADD, HALF, LANES},
    // Widening and narrowing, less pmull.
    {0x9f20fc00, 0x0e20e000, NOTHING},
    {0x9f200c00, 0x0e200000, INTEGER, WIDE},
    // Two registers.
    {0x8fbfdc00, 0x0ea1d800, DIVIDE, BY_BIT, LANES}, // frecpe, frsqrte, fsqrt, frecpx
    {0x8fffdc00, 0x0ef9d800, DIVIDE, HALF, LANES},
    {0x9f3fec00, 0x0e202800, INTEGER, LANES}, // addlp, suqadd
    {0x9f3fec00, 0x0e206800, INTEGER, LANES}, // adalp, sqabs
    {0x9f3ffc00, 0x0e20b800, INTEGER, LANES}, // abs, neg
    // Reductions.
    {0xff3fcc00, 0x7e30c800, ADD, BY_BIT, PAIR}, // faddp, fmaxp, fminp
    {0xff3fcc00, 0x5e30c800, ADD, HALF, PAIR},
    {0xbf3fcc00, 0x2e30c800, ADD, SINGLE, ACROSS}, // fmaxv, fminv
    {0xbf3fcc00, 0x0e30c800, ADD, HALF, ACROSS},
    {0x9f3e0c00, 0x0e300800, INTEGER, LANES}, // addv, maxv, minv
    // Complex numbers, dot products and matrices.
    {0xbf20e400, 0x2e00c400, FMA(1), BY_SIZE, LANES}, // fcmla
    {0xbf20ec00, 0x2e00e400, ADD, BY_SIZE, LANES},    // fcadd
    {0xbfe0fc00, 0x2e40fc00, FMA(2), SINGLE, LANES},  // bfdot
    {0xbfe0fc00, 0x2ec0fc00, FMA(1), SINGLE, WIDE},   // bfmlalb, bfmlalt
    {0xbfe0fc00, 0x2e40ec00, FMA(4), SINGLE, WIDE},   // bfmmla
    {0x9f20c400, 0x0e008400, INTEGER, LANES},         // sdot, smmla, sqrdmlah
    // By an element.
    {0xaf00b400, 0x0f001000, FMA(1), BY_SIZE, LANES},   // fmla, fmls
    {0x8f00f400, 0x0f009000, MULTIPLY, BY_SIZE, LANES}, // fmul, fmulx
    {0xbf009400, 0x2f001000, FMA(1), BY_SIZE, LANES},   // fcmla
    {0xbfc0b400, 0x0f800000, FMA(1), SINGLE, LANES},    // fmlal, fmlsl
    {0xbfc0b400, 0x2f808000, FMA(1), SINGLE, LANES},    // fmlal2, fmlsl2
    {0xbfc0f400, 0x0f40f000, FMA(2), SINGLE, LANES},    // bfdot
    {0xbfc0f400, 0x0fc0f000, FMA(1), SINGLE, WIDE},     // bfmlalb, bfmlalt
    {0x9f00e400, 0x0f00e000, INTEGER, LANES},           // sdot
    {0x9f002400, 0x0f002000, INTEGER, WIDE},            // smlal, smull
    {0x9f000400, 0x0f000000, INTEGER, LANES},           // mul, mla
    {0}};

static const struct form sve_forms[] = {
    {0xff20fc00, 0x65000000, ADD, BY_SIZE, SVE, "fadd"},
    {0xff20fc00, 0x65000400, ADD, BY_SIZE, SVE, "fsub"},
    {0xff20fc00, 0x65000800, MULTIPLY, BY_SIZE, SVE, "fmul"},
    {0xff20fc00, 0x65000c00, MULTIPLY, BY_SIZE, SVE, "ftsmul"},
    {0xff20f800, 0x65001800, FMA(1), BY_SIZE, SVE, "frecps/frsqrts"},
    // With a predicate, and then perhaps a number.
    {0xff3fe000, 0x65008000, ADD, BY_SIZE, SVE, "fadd"},
    {0xff3fe000, 0x65188000, ADD, BY_SIZE, SVE, "fadd"},
    {0xff3de000, 0x65018000, ADD, BY_SIZE, SVE, "fsub/fsubr"},
    {0xff3de000, 0x65198000, ADD, BY_SIZE, SVE, "fsub/fsubr"},
    {0xff3fe000, 0x65028000, MULTIPLY, BY_SIZE, SVE, "fmul"},
    {0xff3fe000, 0x651a8000, MULTIPLY, BY_SIZE, SVE, "fmul"},
    {0xff3de000, 0x65048000, ADD, BY_SIZE, SVE, "fmax/fmaxnm"},
    {0xff3de000, 0x651c8000, ADD, BY_SIZE, SVE, "fmax/fmaxnm"},
    {0xff3de000, 0x65058000, ADD, BY_SIZE, SVE, "fmin/fminnm"},
    {0xff3de000, 0x651d8000, ADD, BY_SIZE, SVE, "fmin/fminnm"},
    {0xff3fe000, 0x65088000, ADD, BY_SIZE, SVE, "fabd"},
    {0xff3fe000, 0x65098000, MULTIPLY, BY_SIZE, SVE, "fscale"},
    {0xff3fe000, 0x650a8000, MULTIPLY, BY_SIZE, SVE, "fmulx"},
    {0xff3ee000, 0x650c8000, DIVIDE, BY_SIZE, SVE, "fdiv/fdivr"},
    {0xff38fc00, 0x65108000, FMA(1), BY_SIZE, SVE, "ftmad"},
    {0xff206000, 0x65200000, FMA(1), BY_SIZE, SVE, "fmla/fmad"},
    {0xff206000, 0x65202000, FMA(1), BY_SIZE, SVE, "fmls/fmsb"},
    {0xff206000, 0x65204000, FMA(1), BY_SIZE, SVE, "fnmla/fnmad"},
    {0xff206000, 0x65206000, FMA(1), BY_SIZE, SVE, "fnmls/fnmsb"},
    {0xff3fe000, 0x65002000, ADD, BY_SIZE, SVE_ACROSS, "faddv"},
    {0xff3de000, 0x65042000, ADD, BY_SIZE, SVE_ACROSS, "fmaxv/fmaxnmv"},
    {0xff3de000, 0x65052000, ADD, BY_SIZE, SVE_ACROSS, "fminv/fminnmv"},
    {0xff3fe000, 0x65182000, ADD, BY_SIZE, SVE, "fadda"}, // adds each to a scalar
    {0xff3efc00, 0x650e3000, DIVIDE, BY_SIZE, SVE, "frecpe/frsqrte"},
    {0xff3fe000, 0x650ca000, DIVIDE, BY_SIZE, SVE, "frecpx"},
    {0xff3fe000, 0x650da000, DIVIDE, BY_SIZE, SVE, "fsqrt"},
    {0xff208000, 0x64000000, FMA(1), BY_SIZE, SVE, "fcmla"},
    {0xff3ee000, 0x64008000, ADD, BY_SIZE, SVE, "fcadd"},
    {0xff38e000, 0x64108000, ADD, BY_SIZE, SVE, "faddp/fmaxp/fminp/fmaxnmp/fminnmp"},
    // By an element, and widening.
    {0xff20f800, 0x64200000, FMA(1), BY_SIZE, SVE, "fmla/fmls"},
    {0xffe0f000, 0x64a01000, FMA(1), HALF, SVE, "fcmla"},
    {0xffe0f000, 0x64e01000, FMA(1), SINGLE, SVE, "fcmla"},
    {0xff20fc00, 0x64202000, MULTIPLY, BY_SIZE, SVE, "fmul"},
    {0xffe0fc00, 0x64604000, FMA(2), SINGLE, SVE, "bfdot"},
    {0xffe0fc00, 0x64608000, FMA(2), SINGLE, SVE, "bfdot"},
    {0xffa0d000, 0x64a04000, FMA(1), SINGLE, SVE, "widening multiply-add"},
    {0xffa0d800, 0x64a08000, FMA(1), SINGLE, SVE, "widening multiply-add"},
    {0xffe0fc00, 0x6460e400, FMA(4), SINGLE, SVE, "bfmmla"},
    {0xffa0fc00, 0x64a0e400, FMA(2), BY_SIZE, SVE, "fmmla"},
    // Integers.
    {0xff30c000, 0x04000000, INTEGER, SVE}, // add, sub, max, min, abd, and their reductions
    {0xff38e000, 0x04100000, INTEGER, SVE}, // mul, div
    {0xff204000, 0x04004000, INTEGER, SVE}, // mla, mad
    {0xff3ee000, 0x0416a000, INTEGER, SVE}, // abs, neg
    {0xff20e000, 0x04200000, INTEGER, SVE}, // add and sub without a predicate
    {0xff20e000, 0x04206000, INTEGER, SVE}, // mul without one
    {0xff30c000, 0x2520c000, INTEGER, SVE}, // add, sub, max and min with a number
    {0xff38c000, 0x2530c000, INTEGER, SVE}, // mul with one
    {0xff30e000, 0x44008000, NOTHING},      // shifts
    {0xff3ee000, 0x4400a000, NOTHING},      // urecpe, ursqrte
    {0xff000000, 0x44000000, INTEGER, SVE}, // dot products, and most of SVE2
    {0xff20f800, 0x45006800, NOTHING},      // pmull
    {0xff208000, 0x45000000, INTEGER, SVE}, // widening
    {0xff20f000, 0x45008000, INTEGER, SVE},
    {0xff20fc00, 0x45009800, INTEGER, SVE}, // matrices
    {0xff20e000, 0x4500c000, INTEGER, SVE}, // accumulating
    {0xff20f800, 0x4500f800, INTEGER, SVE},
    {0xff20e000, 0x45206000, INTEGER, SVE}, // narrowing
    {0}};

static bool is_sve(uint32_t word)
{
    return bits_of(word, 25, 4) == 2;
}

static const struct form *find_form(uint32_t word)
{
    static const struct form none[] = {{0}};
    const struct form *form = is_sve(word)                        ? sve_forms
                              : (word & 0x5e000000) == 0x1e000000 ? scalar_forms
                              : (word & 0x0e000000) == 0x0e000000 ? neon_forms
                                                                  : none;
    while ((word & form->mask) != form->value)
        form++;
    return form;
}

static unsigned element_bytes(const struct form *form, uint32_t word)
{
    static const uint8_t sizes[][4] = {[BY_TYPE] = {4, 8, 4, 2},
                                       [BY_SIZE] = {2, 2, 4, 8},
                                       [BY_BIT] = {4, 8, 4, 8},
                                       [HALF] = {2, 2, 2, 2},
                                       [SINGLE] = {4, 4, 4, 4}};
    return sizes[form->precision][bits_of(word, 22, 2)];
}

static unsigned vector_bytes(const struct form *form, uint32_t word)
{
    if (form->shape == PAIR)
        return 2 * element_bytes(form, word);
    if (form->shape >= SVE)
        return 16;
    if (form->shape == SCALAR || bits_of(word, 28, 1))
        return 0;
    return form->shape == WIDE || bits_of(word, 30, 1) ? 16 : 8;
}

static bool is_sve_prefetch(uint32_t word)
{
    return (word & 0xffc08000) == 0x85c00000 || (word & 0xfe60c000) == 0x8400c000 ||
           (word & 0xbfa08000) == 0x84200000 || (word & 0xffe08000) == 0xc4608000 ||
           (word & 0xfe60e000) == 0xc400e000;
}

static void count_accesses(uint32_t word, struct effort *effort)
{
    if (is_sve(word) && word >> 31) {
        effort->stores = word >> 29 == 7;
        effort->loads = !effort->stores && !is_sve_prefetch(word);
    }
    if ((word & 0x0a000000) != 0x08000000)
        return;
    bool swaps = (word & 0x3fa00000) == 0x08a00000 || (word & 0xbfa00000) == 0x08200000 ||
                 ((word & 0x3f200c00) == 0x38200000 && bits_of(word, 12, 4) <= 8);
    bool is_single = (word & 0x1c000000) == 0x18000000; // one general register
    bool loads = bits_of(word, 22, 1) || (is_single && bits_of(word, 23, 1)) ||
                 (word & 0x3b000000) == 0x18000000 || (word & 0xff200400) == 0xf8200400;
    bool prefetches = word >> 24 == 0xd8 || (word & 0xffc00000) == 0xf9800000 ||
                      (word & 0xffe00c00) == 0xf8800000 || (word & 0xffe00c00) == 0xf8a00800;
    effort->loads = !prefetches && (loads || swaps);
    effort->stores = !loads || swaps;
}

struct effort aarch64_effort(uint32_t word)
{
    const struct form *form = find_form(word);
    unsigned element = element_bytes(form, word), vector = vector_bytes(form, word);
    bool reduces = form->shape == PAIR || form->shape == ACROSS || form->shape == SVE_ACROSS;
    struct effort effort = {.kind = form->kind,
                            .flops =
                                (uint8_t)(form->flops * (vector ? vector / element - reduces : 1)),
                            .vector_bytes = (uint8_t)vector,
                            .is_double = form->flops && element == 8,
                            .caveats = form->shape >= SVE ? ARITHMETIC_SCALABLE : 0};
    // SME's outer products grow with the square of a length that is not in the code.
    if ((word & 0xde000000) == 0x80000000 || word >> 24 == 0xc1)
        effort.caveats = ARITHMETIC_UNCOUNTED;
    count_accesses(word, &effort);
    return effort;
}

const char *aarch64_sve_name(uint32_t word)
{
    if (!is_sve(word))
        return NULL;
    const struct form *form = find_form(word);
    struct effort effort = aarch64_effort(word);
    return form->names     ? form->names
           : form->kind    ? "integer arithmetic"
           : effort.loads  ? "load"
           : effort.stores ? "store"
                           : "instruction";
}
