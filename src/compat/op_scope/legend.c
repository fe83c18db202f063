#include "compat/op_scope/legend.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "base/text.h"
#include "events/directory.h"

static char *path_in(const char *experiment)
{
    return string_format("%s/" OP_LEGEND_FILE, experiment);
}

bool op_legend_exists(const char *experiment)
{
    SCOPED_FREE char *path = path_in(experiment);
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

struct error *op_legend_write(const struct op_legend *legend, const char *experiment)
{
    SCOPED_FREE char *path = path_in(experiment);
    FILE *stream = fopen(path, "we");
    if (stream) {
        VECTOR_EACH(event, &legend->events)
            fprintf(stream, "%s\t%s\t%s\t%" PRIu64 "\n", event->name, event->key, event->metric,
                    event->bucket);
        if (fclose(stream) == 0)
            return NULL;
    }
    return error_failure("cannot write %s: %s; make room, or set OP_SCOPE_CTRLOC to another place",
                         path, strerror(errno));
}

static bool add_line(struct op_legend *legend, const char *line)
{
    char *rest = arena_copy(&legend->arena, line, strcspn(line, "\r\n"));
    struct op_event *event = VECTOR_ADD(&legend->events);
    event->name = strsep(&rest, "\t");
    event->key = strsep(&rest, "\t");
    event->metric = strsep(&rest, "\t");
    return directory_parse_number(strsep(&rest, "\t"), &event->bucket);
}

struct error *op_legend_read(struct op_legend *legend, const char *experiment)
{
    if (!op_legend_exists(experiment))
        return NULL;
    SCOPED_FREE char *path = path_in(experiment);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_failure("cannot read %s: %s; ask its owner for read access", path,
                             strerror(errno));
    struct stat status;
    legend->written = fstat(fileno(stream), &status) ? 0 : sys_nanoseconds(status.st_mtim);
    SCOPED_FREE char *line = NULL;
    bool is_sound = true;
    for (size_t size = 0; is_sound && getline(&line, &size, stream) > 0;)
        is_sound = add_line(legend, line);
    fclose(stream);
    return is_sound ? NULL
                    : error_failure("%s is damaged in line %zu; remove it to see the run without "
                                    "its bucket sizes",
                                    path, legend->events.count);
}

void op_legend_drop(struct op_legend *legend)
{
    arena_deinit(&legend->arena);
    VECTOR_FREE(&legend->events);
}
