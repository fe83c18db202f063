#include "format/explanation.h"

#include <errno.h>

#include "base/text.h"

static const char *explain_reason(uint64_t reason)
{
    switch (reason) {
    case UNMEASURED_STATIC:
        return "it is linked statically";
    case UNMEASURED_MUSL:
        return "it uses musl or another C library than glibc";
    case UNMEASURED_SANITIZER:
        return "it is built with a sanitizer";
    case UNMEASURED_GO:
        return "it is a Go program";
    case UNMEASURED_FOREIGN:
        return "it is for another processor, or for another word size than what started it; that "
               "needs "
               "the 32-bit agent, and a dynamically linked glibc build without a sanitizer";
    case UNMEASURED_SET_ID:
        return "it is set-id or has file capabilities; measure a plain copy";
    case UNMEASURED_UNREADABLE:
        return "its file cannot be read; make it readable to measure it";
    case UNMEASURED_NO_AGENT:
        return "it could not reach Sonde's agent or the experiment; keep both where the "
               "program's user and root directory can use them";
    case UNMEASURED_SECCOMP:
        return "a seccomp filter forbids system calls that Sonde needs; run it without that "
               "filter to measure it";
    case UNMEASURED_OTHER_USER:
        return "it became a user who cannot write to the experiment; run 'sonde record' as that "
               "user";
    default:
        return "the reason is one that this version of Sonde does not know";
    }
}

const char *explanation_of_external(int error)
{
    switch (error) {
    case ENOMEM:
        return "its rings could not be locked in memory; raise 'ulimit -l'";
    case EMFILE:
        return "it ran out of descriptors, needing two for each thread and processor; raise "
               "'ulimit -n'";
    case EAGAIN:
        return "no process could be started for it; raise 'ulimit -u'";
    case ENOENT:
    case ENOEXEC:
        return "its helper did not start; install Sonde again";
    case EDEADLK:
        return "the program would have had to adopt its helper, as a subreaper or a namespace's "
               "first process does; put 'sonde record' directly before the program";
    case ENOTSUP:
        return "another sampler was asked for, or the program is the shell of system or popen; "
               "leave out --sampler, or start it directly";
    default:
        return "perf events are denied; 'sonde doctor' tells why";
    }
}

char *explanation_of_unmeasured(const struct record_unmeasured *record)
{
    if (!unmeasured_needs_external(record->reason))
        return string_copy(explain_reason(record->reason));
    return string_format("%s, so it needs the external sampler, but %s",
                         explain_reason(record->reason),
                         explanation_of_external((int)record->error));
}

char *explanation_of_event_notice(const struct record_notice *notice)
{
    if (notice->code == NOTICE_PERIOD_RAISED)
        return string_copy("an event came too often for its period, which was raised to keep the "
                           "program going; totals are right, but give it a longer period or none");
    if (notice->code != NOTICE_NO_EVENT)
        return NULL;
    int error = (int)notice->error;
    return string_format("some threads could not sample an event (%s), so its count may be too "
                         "low; %s",
                         strerror(error),
                         error == ENOMEM   ? "raise 'ulimit -l', or record fewer events"
                         : error == EMFILE ? "raise 'ulimit -n'"
                         : error == ENOSPC ? "watch fewer places at once"
                                           : "try --sampler external");
}
