// The user's terminal, and Sonde's messages on standard error.
#pragma once

#include "output/render.h"

// Of standard output.
struct terminal console_terminal(void);
// How many rows of a table make a screenful.
size_t console_rows(void);
// One line, after "sonde: ". Whatever the arguments hold stays text.
void console_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void console_warn(const char *message);
// Whether those two say nothing from now on.
void console_silence(bool is_silent);
// A bar on a terminal, once the work has lasted a moment. It goes when the work is done.
void console_progress(uint64_t done, uint64_t total);
// Closes the stream, and fails if anything written to it was lost.
struct error *console_finish(FILE *stream, const char *name);
