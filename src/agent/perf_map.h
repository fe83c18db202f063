// Follows the file /tmp/perf-PID.map, in which a runtime names the code that it generates, and
// passes on its lines as they appear. Signal-safe; one thread at a time.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "format/records.h"

enum {
    PERF_MAP_PIECE = 8192
};

struct perf_map {
    char path[64];
    uid_t owner;
    bool is_believed; // some of its lines were passed on
    bool is_stale;    // it holds only what an earlier process wrote
    bool is_in_long_line;
    struct stat seen;        // when it was last read
    uint64_t offset, ending; // how far, and a hash of the bytes before that
    uint64_t total;
    char piece[PERF_MAP_PIECE];
};

// Takes whole lines, of which the last may lack its newline.
typedef void perf_map_sink(void *context, struct bytes lines);

// `root` is the way to the process's root directory, or empty, and `pid` is the one that it sees.
// What was written before `since`, in nanoseconds since 1970, is another process's. True if there
// is such a file; then `perf_map_skip` must follow.
bool perf_map_begin(struct perf_map *map, const char *root, pid_t pid, uid_t owner, uint64_t since);
// Whether `perf_map_read` has work. Sets `*error` if the file is not to be believed, and else to 0.
bool perf_map_has_news(const struct perf_map *map, bool is_last, int *error);
// Only these two open the file. With `is_last`, a line that has not ended counts too.
void perf_map_skip(struct perf_map *map);
void perf_map_read(struct perf_map *map, bool is_last, perf_map_sink *sink, void *context);
