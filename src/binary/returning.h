// Which calls come back.
#pragma once

#include "base/map.h"
#include "binary/binary.h"
#include "binary/operation.h"

// `known` remembers the answers for one binary. In doubt, a call returns.
bool returning_call(struct map *known, struct binary *binary, const struct operation *call);
