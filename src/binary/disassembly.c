#include "binary/disassembly.h"

#include <inttypes.h>

#include "binary/names.h"

static void add_target(struct text *out, const struct structure *structure,
                       const struct operation *operation)
{
    if (!operation->transfer || operation->transfer == TRANSFER_INDIRECT || !operation->target)
        return;
    if (operation->through_slot) {
        const char *symbol = binary_callee_symbol(structure->binary, operation->target, true);
        SCOPED_FREE char *name = symbol ? name_demangle(symbol, strcspn(symbol, "@"), false) : NULL;
        if (name)
            text_format(out, " <%s>", name);
    } else if (operation->target == structure->entry ||
               flow_block_at(&structure->flow, operation->target) == NONE) {
        text_format(out, " <%s>", binary_name(structure->binary, operation->target).function);
    }
}

static void add_data(struct text *out, const struct code_module *code,
                     const struct operation *operation)
{
    struct cursor bytes = code_module_code(code, operation->address);
    text_format(out, "%s 0x%0*" PRIx64,
                operation->length == 1   ? ".byte"
                : operation->length == 2 ? ".short"
                                         : ".word",
                2 * operation->length, cursor_unsigned(&bytes, operation->length));
}

void disassembly_add(struct text *out, const struct structure *structure,
                     const struct operation *operation, enum syntax syntax)
{
    struct machine_code *machine = binary_machine(structure->binary);
    const struct flow *flow = &structure->flow;
    if (operation->is_data)
        add_data(out, machine->code, operation);
    else
        machine->set->add_text(out, machine, operation, syntax);
    if (operation->has_delay_slot &&
        operation + 1 < flow->operations.items + flow->operations.count)
        add_target(out, structure, operation + 1);
    else if (!operation->is_delay_slot)
        add_target(out, structure, operation);
}
