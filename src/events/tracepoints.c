#include "events/tracepoints.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "events/directory.h"

static const char *const places[] = {"/sys/kernel/tracing/events",
                                     "/sys/kernel/debug/tracing/events"};

static const char *find_place(void)
{
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (access(places[i], R_OK | X_OK) == 0)
            return places[i];
    return NULL;
}

const char *tracepoints_absence(void)
{
    if (find_place())
        return NULL;
    return access(places[0], F_OK) && errno == ENOENT
               ? "tracepoints need tracefs; as root, run 'mount -t tracefs none "
                 "/sys/kernel/tracing'"
               : "tracepoints need /sys/kernel/tracing, which this user may not read; run as root";
}

bool tracepoints_find(const char *name, struct event_definition *event)
{
    const char *place = find_place(), *colon = strchr(name, ':');
    if (!place || !colon || strchr(name, '/'))
        return false;
    SCOPED_FREE char *text =
        directory_read_line("%s/%.*s/%s/id", place, (int)(colon - name), name, colon + 1);
    uint64_t id;
    if (!directory_parse_number(text, &id))
        return false;
    event->family = FAMILY_TRACEPOINT;
    definition_add_unit(event, (struct event_code){PERF_TYPE_TRACEPOINT, id});
    return true;
}

void tracepoints_list(struct catalog *catalog)
{
    const char *place = find_place();
    if (!place)
        return;
    SCOPED(directory) systems = directory_read("%s", place);
    VECTOR_EACH(system, &systems.names) {
        if (strcmp(*system, "ftrace") == 0) // the tracer's own kinds of record
            continue;
        SCOPED(directory) events = directory_read("%s/%s", place, *system);
        VECTOR_EACH(name, &events.names)
            if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0)
                *VECTOR_ADD(&catalog->entries) =
                    (struct catalog_entry){arena_format(&catalog->arena, "%s:%s", *system, *name),
                                           NULL, FAMILY_TRACEPOINT};
    }
}
