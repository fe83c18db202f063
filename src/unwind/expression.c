#include "unwind/expression.h"

#include <dwarf.h>

enum {
    STACK_SIZE = 32,
    MAX_OPERATIONS = 1000
};

// Any fault fails `in`, which ends the evaluation.
struct evaluation {
    struct cursor in;
    const uint8_t *start;
    const struct registers *registers;
    struct stack_memory *memory;
    unsigned depth;
    uint64_t stack[STACK_SIZE];
};

static bool require(struct evaluation *state, bool condition)
{
    if (!condition)
        cursor_fail(&state->in);
    return condition;
}

static void push(struct evaluation *state, uint64_t value)
{
    if (require(state, state->depth < STACK_SIZE))
        state->stack[state->depth++] = value;
}

static uint64_t peek(struct evaluation *state, unsigned below_top)
{
    return require(state, below_top < state->depth) ? state->stack[state->depth - 1 - below_top]
                                                    : 0;
}

static uint64_t pop(struct evaluation *state)
{
    return require(state, state->depth > 0) ? state->stack[--state->depth] : 0;
}

static void push_register(struct evaluation *state, uint64_t number)
{
    uint64_t offset = (uint64_t)cursor_sleb(&state->in);
    number = register_of_column(number);
    if (require(state, number < REGISTER_COUNT && state->registers->known >> number & 1))
        push(state, state->registers->values[number] + offset);
}

static void dereference(struct evaluation *state, unsigned size)
{
    uint64_t word = 0, address = pop(state);
    if (require(state, size >= 1 && size <= WORD_SIZE && !state->in.failed &&
                           stack_memory_read(state->memory, address, &word)))
        push(state, word & UINT64_MAX >> (64 - 8 * size));
}

static void branch(struct evaluation *state, bool taken)
{
    int64_t distance = cursor_signed(&state->in, 2);
    if (taken && require(state, !state->in.failed && distance >= state->start - state->in.at &&
                                    distance <= state->in.end - state->in.at))
        state->in.at += distance;
}

// Moves the top value below the `count` - 1 under it.
static void rotate(struct evaluation *state, unsigned count)
{
    if (!require(state, count <= state->depth))
        return;
    uint64_t *bottom = &state->stack[state->depth - count], top = bottom[count - 1];
    memmove(bottom + 1, bottom, (count - 1) * sizeof top);
    *bottom = top;
}

static uint64_t combine(struct evaluation *state, uint8_t opcode)
{
    uint64_t b = pop(state), a = pop(state);
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        if (b == UINT64_MAX) // dividing the smallest number by -1 would trap
            return -a;
        return require(state, b != 0) ? (uint64_t)((int64_t)a / (int64_t)b) : 0;
    case DW_OP_mod:
        return require(state, b != 0) ? a % b : 0;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        return require(state, false);
    }
}

static void execute(struct evaluation *state, uint8_t opcode)
{
    struct cursor *in = &state->in;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(state, opcode - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s: { // by size, unsigned then signed
        unsigned index = opcode - DW_OP_const1u;
        size_t size = (size_t)1 << index / 2;
        push(state, index % 2 ? (uint64_t)cursor_signed(in, size) : cursor_unsigned(in, size));
        break;
    }
    case DW_OP_constu:
        push(state, cursor_uleb(in));
        break;
    case DW_OP_consts:
        push(state, (uint64_t)cursor_sleb(in));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(state, opcode - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(state, cursor_uleb(in));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(state, peek(state, opcode == DW_OP_over));
        break;
    case DW_OP_pick:
        push(state, peek(state, cursor_byte(in)));
        break;
    case DW_OP_drop:
        pop(state);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(state, opcode == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_deref:
        dereference(state, WORD_SIZE);
        break;
    case DW_OP_deref_size:
        dereference(state, cursor_byte(in));
        break;
    case DW_OP_abs:
    case DW_OP_neg: {
        uint64_t value = pop(state);
        push(state, opcode == DW_OP_neg || (int64_t)value < 0 ? -value : value);
        break;
    }
    case DW_OP_not:
        push(state, ~pop(state));
        break;
    case DW_OP_plus_uconst: {
        uint64_t addend = cursor_uleb(in);
        push(state, pop(state) + addend);
        break;
    }
    case DW_OP_skip:
    case DW_OP_bra:
        branch(state, opcode == DW_OP_skip || pop(state));
        break;
    case DW_OP_nop:
        break;
    default:
        push(state, combine(state, opcode));
    }
}

bool expression_evaluate(struct cursor expression, const uint64_t *pushed,
                         const struct registers *registers, struct stack_memory *memory,
                         uint64_t *result)
{
    struct evaluation state = {
        .in = expression, .start = expression.at, .registers = registers, .memory = memory};
    if (pushed)
        push(&state, *pushed);
    for (unsigned done = 0; cursor_left(&state.in) && require(&state, done < MAX_OPERATIONS);
         done++)
        execute(&state, cursor_byte(&state.in));
    *result = pop(&state);
    return !state.in.failed;
}
