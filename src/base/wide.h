// Unsigned integers of 128 bits, which the compilers for 32-bit processors lack.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __SIZEOF_INT128__

typedef unsigned __int128 wide;

static inline wide wide_make(uint64_t high, uint64_t low)
{
    return (wide)high << 64 | low;
}

static inline uint64_t wide_high(wide number)
{
    return (uint64_t)(number >> 64);
}

static inline uint64_t wide_low(wide number)
{
    return (uint64_t)number;
}

static inline wide wide_least(wide a, wide b)
{
    return a < b ? a : b;
}

static inline wide wide_product(uint64_t a, uint64_t b)
{
    return (wide)a * b;
}

// It must fit.
static inline uint64_t wide_quotient(wide number, uint64_t divisor)
{
    return (uint64_t)(number / divisor);
}

#else

typedef struct {
    uint64_t low, high;
} wide;

static inline wide wide_make(uint64_t high, uint64_t low)
{
    return (wide){low, high};
}

static inline uint64_t wide_high(wide number)
{
    return number.high;
}

static inline uint64_t wide_low(wide number)
{
    return number.low;
}

static inline wide wide_least(wide a, wide b)
{
    return a.high < b.high || (a.high == b.high && a.low < b.low) ? a : b;
}

static inline wide wide_product(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * b_high + (uint32_t)first;
    return (wide){a * b, a_high * b_high + (first >> 32) + (second >> 32)};
}

static inline uint64_t wide_quotient(wide number, uint64_t divisor)
{
    if (!number.high)
        return number.low / divisor;
    for (int bit = 0; bit < 64; bit++) { // the remainder moves up, and the quotient fills in below
        bool carries = number.high >> 63;
        number = (wide){number.low << 1, number.high << 1 | number.low >> 63};
        if (carries || number.high >= divisor)
            number = (wide){number.low | 1, number.high - divisor};
    }
    return number.low;
}

#endif

static inline wide wide_sum(wide a, wide b)
{
    uint64_t low = wide_low(a) + wide_low(b);
    return wide_make(wide_high(a) + wide_high(b) + (low < wide_low(a)), low);
}

// The first less the second, which is no larger.
static inline double wide_distance(wide a, wide b)
{
    uint64_t high = wide_high(a) - wide_high(b) - (wide_low(a) < wide_low(b));
    return (double)high * 0x1p64 + (double)(wide_low(a) - wide_low(b));
}

// `value` times `times` over `over`, or UINT64_MAX if that is more.
static inline uint64_t wide_scale(uint64_t value, uint64_t times, uint64_t over)
{
    wide product = wide_product(value, times);
    return wide_high(product) < over ? wide_quotient(product, over) : UINT64_MAX;
}
