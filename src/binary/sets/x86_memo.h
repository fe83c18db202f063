// Spares the decoder most 64-bit instructions: code repeats a few thousand heads, which are the
// bytes before any displacement or immediate. Each thread remembers its own.
#pragma once

#include "binary/sets/x86.h"

// Fills in all but the operation's address, if an instruction with the same head is remembered.
bool x86_memo_recall(struct cursor bytes, struct operation *operation);
// `operation` must follow from nothing but these bytes and its address.
void x86_memo_learn(struct cursor bytes, const ZydisDecodedInstruction *info,
                    const struct operation *operation);
