#include "record/event_choice.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "events/watchpoints.h"
#include "record/event_trial.h"
#include "record/machine.h"

static struct error *refuse(const char *name, struct error *reason)
{
    struct error *error = error_failure("cannot count the event '%s': %s", name, reason->message);
    error_destroy(reason);
    return error;
}

static void tell_of_period(const struct record_request *request,
                           const struct event_definition *event, const char *why)
{
    SCOPED_FREE char *message =
        string_format("a period of %" PRIu64 " for %s is %s; sampling it every %" PRIu64,
                      event->period, event->name, why, event->spec.period);
    if (event->period && event->period != event->spec.period)
        request->warn(message);
}

struct error *event_choice_settle(struct session *session, const struct record_request *request,
                                  bool is_external)
{
    struct settings *settings = &session->settings;
    if (!request->event_count)
        return NULL;
    SCOPED(event_means) means =
        event_means_find(is_external ? SAMPLER_EXTERNAL : settings->sampler, settings->rate);
    size_t watchpoints = 0;
    for (size_t i = 0; i < request->event_count; i++)
        if (request->events[i].spec.access && ++watchpoints > WATCHPOINT_REGISTERS)
            return refuse(request->events[i].name,
                          error_failure("the processor has %d debug registers; watch fewer places "
                                        "at once",
                                        WATCHPOINT_REGISTERS));
    for (size_t i = 0; i < request->event_count; i++) {
        struct event_definition event = request->events[i];
        struct event_spec *spec = &event.spec;
        spec->rate = MIN(spec->rate, machine_max_rate());
        struct error *reason = event_try(&event, &means);
        if (reason)
            return refuse(event.name, reason);
        event_rehearse(spec);
        if (!is_external)
            spec->period = MAX(spec->period, spec->least_period);
        // A tally takes a register of its own, so without one only samples can count them all.
        bool is_crowded = spec->access && 2 * watchpoints > WATCHPOINT_REGISTERS;
        if (is_crowded)
            spec->traits &= ~(uint64_t)TRAIT_TALLIED;
        if (is_crowded && !is_external)
            spec->period = 1;
        tell_of_period(request, &event,
                       is_crowded ? "not possible beside so many other watchpoints"
                                  : "shorter than this machine allows");
        settings->events[settings->event_count++] = *spec;
    }
    return NULL;
}

void event_choice_log(struct session *session, const struct record_request *request)
{
    for (uint64_t i = 0; i < session->settings.event_count; i++) {
        const struct event_spec *spec = &session->settings.events[i];
        struct record_event record = {.source = SOURCE_FIRST_EVENT + i,
                                      .name = bytes_of(request->events[i].name),
                                      .meaning = bytes_of(request->events[i].meaning),
                                      .period = spec->traits & TRAIT_AUTOMATIC ? 0 : spec->period,
                                      .flags =
                                          spec->traits & TRAIT_IN_KERNEL ? 0 : EVENT_USER_ONLY};
        session_log(session, RECORD_EVENT, &record);
    }
}
