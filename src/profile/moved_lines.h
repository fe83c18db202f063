// Finds where the source lines of a function went between two builds. It goes by the machine code
// of each line, since the older source is seldom there any more, and by the text where it is.
#pragma once

#include "profile/open_modules.h"
#include "profile/source_file.h"

// What has been read of the code of one profile. Set `profile`, and zero the rest.
struct code_lines {
    const struct profile *profile;
    struct open_modules open;
    uint32_t *first_site, *next_site; // of each function
    VECTOR(struct digest) digests;
    VECTOR(struct alignment) alignments;
    VECTOR(struct source_file) files;
    struct map digest_index, alignment_index, file_index;
};

// Where `place`, a line in the code of the function `from`, is in that of `to`. The result has no
// file if the line is gone. A function must always be held against the same other one.
struct source_line moved_lines_find(struct code_lines *older, uint32_t from,
                                    struct code_lines *newer, uint32_t to,
                                    struct source_line place);
// A hash of a function's name less the lines in it, as in "solve [omp:12]". Gives the first of
// those, or 0, if `line` is not NULL.
uint64_t moved_lines_stem(const char *name, uint32_t *line);
void code_lines_drop(struct code_lines *lines);
