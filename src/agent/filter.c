#include "agent/filter.h"

#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#include "agent/arch.h"

enum {
    MAX_STEPS = 16 * BPF_MAXINSNS,
    MAX_OPEN_BRANCHES = 16, // they lie on the program's stack
};

// Values have 32 bits, which leaves room for this one.
#define UNKNOWN UINT64_MAX

// One way through the filter.
struct path {
    uint64_t next, a, x, memory[BPF_MEMWORDS];
};

static uint64_t load(const struct path *path, struct sock_filter step, int call)
{
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        return step.k == offsetof(struct seccomp_data, nr)     ? (uint64_t)call
               : step.k == offsetof(struct seccomp_data, arch) ? ARCH_AUDIT
                                                               : UNKNOWN;
    case BPF_IMM:
        return step.k;
    case BPF_MEM:
        return path->memory[step.k % BPF_MEMWORDS];
    default:
        return UNKNOWN;
    }
}

// A division by zero would end the filter and kill.
static bool may_divide_by_zero(int operation, uint64_t operand)
{
    return operation == BPF_DIV && (!operand || operand == UNKNOWN);
}

static uint64_t calculate(int operation, uint64_t a, uint64_t b)
{
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    switch (operation) {
    case BPF_ADD:
        return (uint32_t)(a + b);
    case BPF_SUB:
        return (uint32_t)(a - b);
    case BPF_MUL:
        return (uint32_t)(a * b);
    case BPF_DIV:
        return a / b;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return b < 32 ? (uint32_t)(a << b) : UNKNOWN;
    case BPF_RSH:
        return b < 32 ? a >> b : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

static bool holds(int comparison, uint64_t a, uint64_t b)
{
    return comparison == BPF_JEQ   ? a == b
           : comparison == BPF_JGT ? a > b
           : comparison == BPF_JGE ? a >= b
                                   : (a & b) != 0;
}

static enum filter_outcome outcome_of(uint64_t verdict)
{
    uint64_t action = verdict & ~(uint64_t)SECCOMP_RET_DATA;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return FILTER_ALLOWS;
    return action == SECCOMP_RET_ERRNO && verdict != action ? FILTER_FAILS : FILTER_HARMS;
}

enum filter_outcome filter_foretell(const struct sock_fprog *filter, int call)
{
    struct path paths[MAX_OPEN_BRANCHES], *path = paths;
    *path = (struct path){0};
    enum filter_outcome worst = FILTER_ALLOWS;
    for (int steps = 0; steps < MAX_STEPS && path->next < filter->len; steps++) {
        struct sock_filter step = filter->filter[path->next++];
        uint64_t operand = BPF_SRC(step.code) == BPF_X ? path->x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            path->a = load(path, step, call);
            break;
        case BPF_LDX:
            path->x = load(path, step, call);
            break;
        case BPF_ST:
        case BPF_STX:
            path->memory[step.k % BPF_MEMWORDS] = step.code == BPF_ST ? path->a : path->x;
            break;
        case BPF_ALU:
            if (may_divide_by_zero(BPF_OP(step.code), operand))
                return FILTER_HARMS;
            path->a = calculate(BPF_OP(step.code), path->a, operand);
            break;
        case BPF_MISC:
            path->a = path->x = BPF_MISCOP(step.code) == BPF_TAX ? path->a : path->x;
            break;
        case BPF_JMP:
            if (BPF_OP(step.code) == BPF_JA) {
                path->next += step.k;
            } else if (path->a != UNKNOWN && operand != UNKNOWN) {
                path->next += holds(BPF_OP(step.code), path->a, operand) ? step.jt : step.jf;
            } else if (path + 1 < paths + MAX_OPEN_BRANCHES) {
                // The longer jump goes first: it leaves a chain of tests, and so is soon done.
                path[1] = path[0];
                path++->next += MIN(step.jt, step.jf);
                path->next += MAX(step.jt, step.jf);
            } else {
                return FILTER_HARMS;
            }
            break;
        default: // BPF_RET
            worst = MAX(worst, outcome_of(BPF_RVAL(step.code) == BPF_A ? path->a : step.k));
            if (path == paths)
                return worst;
            path--;
        }
    }
    return FILTER_HARMS;
}
