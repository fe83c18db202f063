// op_scope_papi_avail and op_scope_papi_native_avail, which are `sonde events` for some kinds.
#include "cli/op_scope/programs.h"

enum {
    AVAILABLE,
    ALL,
    EVENT,
    FORMAT
};

static const struct option options[] = {
    [AVAILABLE] = {'a', "--available", NULL, "list only the events that work here"},
    [ALL] = {0, "--all", NULL, "list the others too, with the reason; this is the default"},
    [EVENT] = {'e', "--event", "NAME", "show only this event"},
    [FORMAT] = {0, "--format", "FORMAT", "text, csv or json"},
    {0},
};

static struct error *list(const struct invocation *call, char **kinds, size_t count, int *status)
{
    if (call->operand_count)
        return error_usage("'%s' is no option; write -e %s to see that event", call->operands[0],
                           call->operands[0]);
    char *event[] = {(char *)call->values[EVENT], NULL};
    SCOPED(invocation) events = {.operands = *event ? event : kinds,
                                 .operand_count = *event ? 1 : count};
    if (call->values[ALL] || !call->values[AVAILABLE])
        command_give(&command_events, &events, "all", NULL);
    if (call->values[FORMAT])
        command_give(&command_events, &events, "format", call->values[FORMAT]);
    return command_events.run(&events, status);
}

static struct error *list_presets(const struct invocation *call, int *status)
{
    return list(call, (char *[]){"preset", NULL}, 1, status);
}

static struct error *list_natives(const struct invocation *call, int *status)
{
    return list(call, (char *[]){"native", "software", NULL}, 2, status);
}

const struct op_program op_program_presets = {
    {.name = "op_scope_papi_avail",
     .operands = "[OPTIONS]",
     .description = "Lists the preset events that OP_SCOPE_EVENTS can name, and tries each as the "
                    "current user.",
     .options = options,
     .examples = (const struct example[]){{"op_scope_papi_avail -a", "Those that work here."}, {0}},
     .run = list_presets},
    command_parse};

const struct op_program op_program_natives = {
    {.name = "op_scope_papi_native_avail",
     .operands = "[OPTIONS]",
     .description = "Lists the processor's own events and the kernel's software events, which "
                    "OP_SCOPE_EVENTS can name, and tries each as the current user. 'sonde events' "
                    "has further kinds.",
     .options = options,
     .examples = (const struct example[]){{"op_scope_papi_native_avail -e page-faults",
                                           "How one is encoded, or why it does not work."},
                                          {0}},
     .run = list_natives},
    command_parse};
