// Answers `sonde --complete WORD...`, which the shells' scripts in share/ call at each Tab.
//
// The words are those after `sonde`, up to the one that is being typed. The answer is lines:
//
//     word<TAB>WORD<TAB>MEANING   a candidate for the whole last word; the meaning may be empty
//     files, directories          the shell adds these itself
//     program<TAB>N               the last N words are a command line of their own
//
// They are data, and no shell evaluates them. A wrong call has no candidates, and is no error.
#pragma once

// `words` ends with NULL.
void completion_print(char **words);
