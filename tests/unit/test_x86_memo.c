#include "base/hash.h"
#include "binary/sweep.h"
#include "unit.h"

enum {
    LONGEST = 15, // with fewer bytes at hand, the memo is not asked
    RANDOM_SIZE = 1 << 19,
};

static struct operation decode(const uint8_t *bytes, size_t room, uint64_t address)
{
    struct sweep sweep = sweep_over(&(struct machine_code){&set_x86_64}, (struct piece){0});
    struct operation operation;
    memset(&operation, 0, sizeof operation);
    operation.address = address;
    set_x86_64.decode(&sweep, cursor_over(bytes, room), &operation);
    return operation;
}

// Every offset is taken for an instruction's start. Returns how many had a target.
static size_t compare_with_decoder(const uint8_t *bytes, size_t size)
{
    set_x86_64.prepare(&(struct machine_code){&set_x86_64}, NULL);
    size_t targets = 0;
    for (size_t at = 0; at + LONGEST <= size; at++) {
        struct operation recalled = decode(bytes + at, LONGEST, at);
        struct operation decoded = decode(bytes + at, LONGEST - 1, at);
        if (recalled.length < LONGEST)
            assert_memory_equal(&recalled, &decoded, sizeof decoded);
        targets += decoded.target != 0;
    }
    return targets;
}

// Bytes from a small alphabet repeat their heads with other tails.
TEST(what_is_recalled_is_what_the_decoder_gives)
{
    static const uint8_t common[] = {0x00, 0x04, 0x05, 0x0f, 0x15, 0x24, 0x25, 0x48, 0x58, 0x63,
                                     0x66, 0x67, 0x74, 0x83, 0x84, 0x8b, 0x8d, 0x90, 0xc4, 0xc5,
                                     0xc7, 0xe8, 0xe9, 0xeb, 0xf2, 0xf3, 0xf8, 0xff};
    static uint8_t bytes[RANDOM_SIZE];
    for (size_t i = 0; i < sizeof bytes; i++) {
        uint64_t random = hash_pair(1, i);
        bytes[i] = random >> 8 & 3 ? common[(random >> 16) % sizeof common] : (uint8_t)random;
    }
    assert_true(compare_with_decoder(bytes, sizeof bytes) > sizeof bytes / 20);
}

TEST(an_opcode_after_the_operands_is_not_taken_for_an_immediate)
{
    // pfadd, and then the same with an opcode that 3DNow! does not have.
    uint8_t bytes[LONGEST] = {0x0f, 0x0f, 0x40, 0x08, 0x9e};
    set_x86_64.prepare(&(struct machine_code){&set_x86_64}, NULL);
    assert_int_equal(decode(bytes, LONGEST, 0).length, 5);
    bytes[4] = 0;
    assert_true(decode(bytes, LONGEST, 0).is_invalid);
}

RUN_TESTS(CASE(what_is_recalled_is_what_the_decoder_gives),
          CASE(an_opcode_after_the_operands_is_not_taken_for_an_immediate))
