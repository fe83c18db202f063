#include "unwind/steps.h"

enum {
    PREFIX_OPERAND_SIZE = 0x66,
    ESCAPE = 0x0f,
    IN_REGISTER = 3, // as the mode of an operand
};

// What follows each opcode, in rows of 16: m is an operand, b, w and v are numbers of 1, 2 and the
// operand size's bytes, and B and V are an operand and such a number. a is an address, p a prefix,
// - nothing, and x what ends a route or is decoded apart.
static const char one_byte_forms[] = "mmmmbv--mmmmbv-x"
                                     "mmmmbv--mmmmbv--"
                                     "mmmmbvp-mmmmbvp-"
                                     "mmmmbvp-mmmmbvp-"
                                     "----------------"
                                     "----------------"
                                     "--xmpppxvVbB----"
                                     "bbbbbbbbbbbbbbbb"
                                     "BVBBmmmmmmmmmmmm"
                                     "----------x-----"
                                     "aaaa----bv------"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw-xxBVx-xxxb-x"
                                     "mmmmbbx-mmmmmmmm"
                                     "bbbbbbbbvvxb----"
                                     "pxppx-mm------mm";
static const char escaped_forms[] = "mmmmx-----xxxm-x"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmxxxxmmmmmmmm"
                                    "------x-xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm-mmxxmmmm"
                                    "vvvvvvvvvvvvvvvv"
                                    "mmmmmmmmmmmmmmmm"
                                    "---mBmxx---mBmmm"
                                    "mmmmmmmmmxBmmmmm"
                                    "mmBmBBBm--------"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmx";

struct operands {
    unsigned mode, reg, base; // the base is REGISTER_COUNT unless the place is one register's
    int32_t displacement, number;
};

static void read_operand(struct cursor *code, struct operands *operands)
{
    uint8_t modrm = cursor_byte(code);
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool has_index = false;
    if (mode != IN_REGISTER && base == REGISTER_SP) {
        uint8_t sib = cursor_byte(code);
        base = sib & 7;
        has_index = bits_of(sib, 3, 3) != REGISTER_SP;
    }
    bool is_absolute = mode == 0 && base == REGISTER_FP;
    size_t size = mode == 2 || is_absolute ? 4 : mode == 1;
    *operands = (struct operands){mode, bits_of(modrm, 3, 3),
                                  has_index || is_absolute ? REGISTER_COUNT : base,
                                  size ? (int32_t)cursor_signed(code, size) : 0};
}

// Gives the opcode, with ESCAPE above it if it is not of one byte.
static unsigned read_opcode(struct cursor *code, size_t *operand_size, char *form)
{
    unsigned opcode;
    while (one_byte_forms[opcode = cursor_byte(code)] == 'p' && !code->failed)
        *operand_size = opcode == PREFIX_OPERAND_SIZE ? 2 : *operand_size;
    *form = one_byte_forms[opcode];
    unsigned map;
    if (opcode == ESCAPE) {
        opcode = cursor_byte(code);
        map = opcode == 0x38 ? 2 : opcode == 0x3a ? 3 : 1;
        opcode = map > 1 ? cursor_byte(code) : opcode;
    } else if (opcode == 0xc4 || opcode == 0xc5 || opcode == 0x62) { // the prefixes of AVX
        map = bits_of(cursor_byte(code), 0, 2);
        map = opcode == 0xc5 ? 1 : map;
        cursor_take(code, opcode == 0x62 ? 2 : opcode == 0xc4);
        opcode = cursor_byte(code);
    } else {
        return opcode;
    }
    *form = (char)(map == 1 ? escaped_forms[opcode] : map == 2 ? 'm' : 'B');
    return map == 1 ? ESCAPE << 8 | opcode : ESCAPE << 8;
}

static void push(struct steps *steps, unsigned subject)
{
    steps_add(steps, STEP_STORE, subject, REGISTER_SP, -WORD_SIZE);
    steps_add(steps, STEP_ADD, REGISTER_SP, REGISTER_SP, -WORD_SIZE);
}

static void pop(struct steps *steps, unsigned subject)
{
    steps_add(steps, STEP_LOAD, subject, REGISTER_SP, 0);
    if (subject != REGISTER_SP)
        steps_add(steps, STEP_ADD, REGISTER_SP, REGISTER_SP, WORD_SIZE);
}

static void leave_by(struct steps *steps, enum step_flow flow)
{
    pop(steps, REGISTER_PC);
    steps_go_through(steps, flow, REGISTER_PC);
}

static void describe_move(struct steps *steps, unsigned opcode, const struct operands *operands)
{
    bool is_register = operands->mode == IN_REGISTER;
    if (opcode == 0x89 && is_register)
        steps_add(steps, STEP_ADD, operands->base, operands->reg, 0);
    else if (opcode == 0x89 && operands->base < REGISTER_COUNT)
        steps_add(steps, STEP_STORE, operands->reg, operands->base, operands->displacement);
    else if (operands->base < REGISTER_COUNT)
        steps_add(steps, opcode == 0x8d || is_register ? STEP_ADD : STEP_LOAD, operands->reg,
                  operands->base, operands->displacement);
    else if (opcode != 0x89)
        steps_add(steps, STEP_FORGET, operands->reg, 0, 0);
}

static void describe_arithmetic(struct steps *steps, unsigned opcode,
                                const struct operands *operands)
{
    enum {
        ADD = 0,
        SUBTRACT = 5,
        COMPARE = 7
    };
    bool has_number = opcode >= 0x80;
    unsigned kind = has_number ? operands->reg : opcode >> 3;
    unsigned subject = !has_number && opcode & 2       ? operands->reg
                       : operands->mode == IN_REGISTER ? operands->base
                                                       : REGISTER_COUNT;
    if (subject == REGISTER_COUNT || kind == COMPARE)
        return;
    if (has_number && (kind == ADD || kind == SUBTRACT))
        steps_add(steps, STEP_ADD, subject, subject,
                  (int32_t)(kind == ADD ? operands->number : -(int64_t)operands->number));
    else
        steps_add(steps, STEP_FORGET, subject, 0, 0);
}

static void describe(struct steps *steps, unsigned opcode, const struct operands *operands)
{
    uint64_t target = (uint32_t)steps_displace(steps->next, operands->number);
    bool is_group = opcode == 0xff;
    if (opcode >> 3 == 0x50 >> 3) {
        push(steps, opcode & 7);
    } else if (opcode >> 3 == 0x58 >> 3) {
        pop(steps, opcode & 7);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (is_group && operands->reg == 6) ||
               (opcode == 0xe8 && !operands->number)) { // the last only fetches its own address
        push(steps, REGISTER_PC);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        steps_add(steps, STEP_ADD, REGISTER_SP, REGISTER_SP, WORD_SIZE);
    } else if (opcode == 0xc9) {
        steps_add(steps, STEP_ADD, REGISTER_SP, REGISTER_FP, 0);
        pop(steps, REGISTER_FP);
    } else if (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d) {
        describe_move(steps, opcode, operands);
    } else if (opcode == 0x81 || opcode == 0x83 || (opcode < 0x40 && (opcode & 5) == 1)) {
        describe_arithmetic(steps, opcode, operands);
    } else if (opcode == 0xc2 || opcode == 0xc3) {
        leave_by(steps, FLOW_RETURN);
    } else if (opcode == 0xe8 || (is_group && operands->reg == 2)) {
        steps_go(steps, FLOW_CALL, is_group ? 0 : target);
    } else if (opcode == 0xe9 || opcode == 0xeb) {
        steps_go(steps, FLOW_JUMP, target);
    } else if (opcode >> 4 == 0x7 || opcode >> 4 == (ESCAPE << 4 | 0x8) ||
               opcode >> 2 == 0xe0 >> 2) {
        steps_go(steps, FLOW_BRANCH, target);
    } else if (is_group && operands->reg == 4 && operands->mode != IN_REGISTER &&
               operands->base == DWARF_EBX) {
        leave_by(steps, FLOW_TAIL); // a stub of the linker
    } else if ((is_group && operands->reg > 2) || opcode == 0x60 || opcode == 0x61) {
        steps_go(steps, FLOW_STOP, 0);
    }
}

void steps_decode(const struct code_module *module, uint64_t address, struct steps *steps)
{
    struct cursor code = code_module_code(module, address);
    const uint8_t *start = code.at;
    size_t size = WORD_SIZE;
    char form;
    unsigned opcode = read_opcode(&code, &size, &form);
    struct operands operands = {0};
    if (form == 'm' || form == 'B' || form == 'V')
        read_operand(&code, &operands);
    if ((opcode == 0xf6 || opcode == 0xf7) &&
        operands.reg < 2) // of this group, only a test has a number
        form = opcode == 0xf6 ? 'b' : 'v';
    size = form == 'b' || form == 'B'   ? 1
           : form == 'w'                ? 2
           : form == 'a'                ? 4
           : form == 'v' || form == 'V' ? size
                                        : 0;
    operands.number = size ? (int32_t)cursor_signed(&code, size) : 0;
    steps->count = 0;
    steps->next = address + (uint64_t)(code.at - start);
    steps_go(steps, code.failed || form == 'x' ? FLOW_STOP : FLOW_ON, 0);
    if (steps->flow == FLOW_ON)
        describe(steps, opcode, &operands);
}
