#include "output/folded.h"

#include <inttypes.h>

#include "base/sys.h"
#include "output/escape.h"
#include "profile/calltree.h"

static void add_frame(struct text *line, const char *name)
{
    size_t start = line->length;
    escape_printable(line, name);
    for (size_t i = start; i < line->length; i++) // the format has no way to escape its separator
        if (line->chars[i] == ';')
            line->chars[i] = ':';
}

void folded_write(FILE *stream, const struct profile *profile, uint32_t metric)
{
    SCOPED(calltree) tree = calltree_by_name(profile);
    SCOPED(text) line = {0};
    VECTOR(size_t) lengths = {0}; // of the line before each frame
    size_t depth = 0;
    for (uint32_t call = 0; (call = calltree_next(&tree, call, &depth));) {
        if (depth < lengths.count)
            text_truncate(&line, lengths.items[depth]);
        lengths.count = depth;
        *VECTOR_ADD(&lengths) = line.length;
        text_add(&line, depth ? ";" : "");
        add_frame(&line, profile->functions.items[tree.calls.items[call].key].name);
        uint64_t self = tree.weights.self[call * tree.weights.metric_count + metric];
        if (profile->metrics.items[metric].is_time)
            self = (self + NS_PER_US / 2) / NS_PER_US;
        if (self)
            fprintf(stream, "%s %" PRIu64 "\n", text_string(&line), self);
    }
    VECTOR_FREE(&lengths);
}
