#include "binary/returning.h"

#include "base/text.h"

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
static bool has_way_out(struct binary *binary, const struct decoder *decoder, uint64_t address)
{
    enum {
        MAX_SIZE = 2048
    };
    const struct code_module *code = binary_code(binary);
    struct piece piece = binary_piece(binary, address);
    if (piece.start != address || piece.end - piece.start > MAX_SIZE)
        return true;
    struct operation last = {0};
    for (uint64_t at = piece.start; at < piece.end;) {
        struct operation operation = operation_decode(decoder, code, at);
        bool is_direct =
            operation.transfer == TRANSFER_JUMP || operation.transfer == TRANSFER_BRANCH;
        if (operation.returns || operation.transfer == TRANSFER_INDIRECT ||
            (is_direct && operation.target - piece.start >= piece.end - piece.start))
            return true;
        last = operation.is_padding ? last : operation;
        at += operation.length;
    }
    return last.transfer == TRANSFER_NONE || last.transfer == TRANSFER_BRANCH; // it runs on
}

bool returning_call(struct map *known, struct binary *binary, const struct decoder *decoder,
                    const struct operation *call)
{
    if (!call->target)
        return true;
    uint32_t answer = map_find(known, 0, call->target);
    if (answer != NONE)
        return answer;
    const char *symbol = binary_callee_symbol(binary, call->target, call->through_slot);
    bool returns = !(symbol && is_known_to_stop(symbol)) &&
                   (call->through_slot || has_way_out(binary, decoder, call->target));
    return map_intern(known, 0, call->target, returns);
}
