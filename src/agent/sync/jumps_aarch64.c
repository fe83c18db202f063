#include "agent/sync/jumps.h"

#include "unwind/steps.h"

enum {
    LENGTH = 4
};

// "adrp x16, PAGE; ldr x17, [x16, OFFSET]", perhaps after a landing pad.
uint64_t jumps_past_stub(const struct code_module *module, uint64_t address)
{
    uint64_t at = address + (jumps_read(module, address, LENGTH) == 0xd503245f ? LENGTH : 0);
    uint32_t first = (uint32_t)jumps_read(module, at, LENGTH),
             second = (uint32_t)jumps_read(module, at + LENGTH, LENGTH);
    if ((first & 0x9f00001f) != 0x90000010 || (second & 0xffc003ff) != 0xf9400211)
        return address;
    int64_t pages = signed_bits_of(first, 5, 19) * INT64_C(4) + bits_of(first, 29, 2);
    uint64_t slot = steps_displace(at & ~UINT64_C(0xfff), pages * 0x1000) +
                    bits_of(second, 10, 12) * (uint64_t)WORD_SIZE;
    return return_address_of(jumps_read(module, slot, WORD_SIZE));
}

static bool is_direct_call(uint32_t word)
{
    return word >> 26 == 0x25;
}

uint64_t jumps_callee(struct code_reader *reader, uint64_t return_address)
{
    uint64_t at = return_address - LENGTH;
    const struct code_module *module = reader->find(reader, at);
    uint32_t word = (uint32_t)jumps_read(module, at, LENGTH);
    return is_direct_call(word)
               ? jumps_past_stub(module,
                                 steps_displace(at, signed_bits_of(word, 0, 26) * INT64_C(4)))
               : 0;
}

bool jumps_call_is_direct(uint64_t return_address)
{
    return is_direct_call(((const uint32_t *)return_address)[-1]);
}

uint64_t jumps_read_jump(const struct code_module *module, uint64_t at, uint64_t end,
                         uint64_t *last)
{
    (void)end;
    if (at % LENGTH)
        return 0;
    struct steps steps;
    steps_decode(module, at - module->bias, &steps);
    *last = at + LENGTH - 1;
    return steps.flow == FLOW_JUMP || steps.flow == FLOW_BRANCH ? steps.target + module->bias : 0;
}
