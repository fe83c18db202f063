#include "binary/returning.h"

#include "base/text.h"
#include "binary/sweep.h"

static bool is_known_to_stop(const char *name)
{
    static const char *const whole[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "err",
                                        "errx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "pthread_exit",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "__fortify_fail",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "__cxa_call_unexpected",
                                        "__cxa_throw_bad_array_new_length",
                                        "_ZSt9terminatev"};
    static const char *const starts[] = {"_gfortran_stop_", "_gfortran_error_stop_",
                                         "_gfortran_runtime_error", "_gfortran_os_error"};
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        if (strlen(whole[i]) == length && memcmp(name, whole[i], length) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (string_starts_with(name, starts[i]))
            return true;
    return string_starts_with(name, "_ZSt") && strstr(name, "__throw_");
}

// Whether the function has a return, or a jump to another. Those that have none are small.
static bool has_way_out(struct binary *binary, uint64_t address)
{
    enum {
        MAX_SIZE = 2048
    };
    struct piece piece = binary_piece(binary, address);
    if (piece.start != address || piece.end - piece.start > MAX_SIZE)
        return true;
    struct operation last = {0};
    SCOPED(sweep) sweep = sweep_over(binary_machine(binary), piece);
    for (struct operation operation; sweep_next(&sweep, &operation);) {
        if (operation.returns || operation.transfer == TRANSFER_INDIRECT ||
            (operation_is_direct(&operation) && !piece_holds(piece, operation.target)))
            return true;
        last = operation.is_padding ? last : operation;
    }
    return last.transfer == TRANSFER_NONE || operation_forks(&last); // it runs on
}

bool returning_call(struct map *known, struct binary *binary, const struct operation *call)
{
    if (!call->target)
        return true;
    uint32_t answer = map_find(known, 0, call->target);
    if (answer != NONE)
        return answer;
    const char *symbol = binary_callee_symbol(binary, call->target, call->through_slot);
    bool returns = !(symbol && is_known_to_stop(symbol)) &&
                   (call->through_slot || has_way_out(binary, call->target));
    return map_intern(known, 0, call->target, returns);
}
