// Opens an address in the user's browser. Others can read a command line, so the browser is given a
// private file that leads there.
#pragma once

// Gives that file's path, which the caller removes and frees; NULL if no browser was started.
char *browser_open(const char *address);
