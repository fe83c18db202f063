// Watchpoints: mem:ADDRESS[/LENGTH][:ACCESS].
#pragma once

#include "events/definition.h"

#define WATCHPOINT_PREFIX "mem:"
#define WATCHPOINT_FORM WATCHPOINT_PREFIX "ADDRESS[/LEN][:rw]"

enum {
    WATCHPOINT_REGISTERS = 4
};

// `text` follows the prefix.
struct error *watchpoints_parse(const char *text, struct event_definition *event);
