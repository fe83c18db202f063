// The three forms of `sonde display`. `words` are those after the keyword, and end with NULL.
#pragma once

#include "cli/command.h"
#include "compat/gprofng/study.h"

struct error *display_text(char **words);
struct error *display_source(char **words);
struct error *display_html(char **words);
// Reads commands from standard input until it ends, and goes on after those that fail.
void display_interpret(struct study *study);
