// Says why a program was not measured, and the remedy. For the commands.
#pragma once

#include "format/records.h"

// Completes "PROGRAM was not measured: ...". The caller frees it.
char *explanation_of_unmeasured(const struct record_unmeasured *record);
// Why the external sampler failed with this error number.
const char *explanation_of_external(int error);
// NULL if the notice is not about the events of -e; else the caller frees it.
char *explanation_of_event_notice(const struct record_notice *notice);
