// What `sonde record` does without options, for a front end to start from.
#pragma once

#include "record/record.h"

struct record_request record_defaults(void);
