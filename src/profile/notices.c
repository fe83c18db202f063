#include "profile/notices.h"

#include <errno.h>

#include "base/sys.h"
#include "format/explanation.h"
#include "record/installation.h"

static void warn_of_unknown_mpi(struct profile *profile, const char *program, int error)
{
    SCOPED_FREE char *recipe = installation_adapter_recipe();
    profile->mpi.is_explained = true;
    if (error == ENOTUNIQ)
        profile_warn(
            profile,
            "%s has loaded several MPI libraries, so calls may go unmeasured; link it with one",
            program);
    else
        profile_warn(profile,
                     "%s %s, so its ranks are only sampled; build an adapter with that "
                     "MPI's compiler, by \"%s\", and record with --mpi-adapter adapter.so",
                     program,
                     error ? "could not use the file of --mpi-adapter"
                           : "uses an MPI that Sonde does not know",
                     recipe);
}

// What follows the program's name; NULL for a notice that is not about generated code.
static const char *explain_jit(const struct record_notice *notice)
{
    switch (notice->code) {
    case NOTICE_UNKNOWN_JVM:
        return notice->error ? "runs a JVM, whose frames Sonde does not know on this processor, so "
                               "its Java methods are <unknown code>; have it write a perf map"
                             : "runs a JVM that does not describe itself as HotSpot does, so its "
                               "Java methods are <unknown code>; use OpenJDK 8 to 25";
    case NOTICE_JVM_FROM_OUTSIDE:
        return "runs a JVM, whose Java frames the external sampler cannot read; start it with "
               "'sonde record', without --pid or --sampler external";
    case NOTICE_JAVA_SAFEPOINTS:
        return "ran with -XX:-DebugNonSafepoints, so time in compiled Java code moves to the line "
               "and inlined method of the next safepoint; leave out that option";
    case NOTICE_JAVA_FAULTS:
        return "handles SIGSEGV or SIGBUS in a way that Sonde cannot follow, so its Java frames "
               "were not read from then on; have it install its handlers with sigaction";
    case NOTICE_JAVA_BLOCKED:
        return "runs a JVM, and only its CPU time and events have Java frames; split blocked time "
               "with --by thread";
    case NOTICE_TOO_MANY_METHODS:
        return "ran more lines of Java than the agent can name, and the later ones are <unknown "
               "code>; record a shorter part";
    case NOTICE_PERF_MAP_REFUSED:
        return notice->error == ESTALE
                   ? "has a perf map in /tmp that an earlier process wrote, so its names are not "
                     "used; remove it"
               : notice->error == EFBIG
                   ? "wrote a perf map of over 256 MB, whose later names are left out; record a "
                     "shorter part"
                   : "has a perf map in /tmp that is no plain file of its own user, so its names "
                     "are not used; remove it";
    default:
        return NULL;
    }
}

void notices_warn(struct profile *profile, struct image_file *file,
                  const struct record_notice *notice)
{
    const struct record_image *image = &file->start;
    const char *error = strerror((int)notice->error);
    double age = (double)(notice->time - image->time) / NS_PER_SECOND;
    switch (notice->code) {
    case NOTICE_WRITE_FAILED:
        file->ran_out = profile->facts.ran_out = true;
        profile_warn(profile, "the data of %s ends %.1f s after its start (%s); record to %s",
                     image->name.chars, age, error,
                     notice->error == EACCES || notice->error == ENOENT
                         ? "a place that it can reach and write to until its end"
                         : "a place with more room");
        break;
    case NOTICE_WITHDRAWN:
        profile_warn(profile,
                     "%s and its children were not measured from %.1f s after its start, when it "
                     "installed a seccomp filter that forbids system calls that Sonde needs; turn "
                     "its sandbox off to measure them",
                     image->name.chars, age);
        break;
    case NOTICE_PERF_FORBIDDEN:
        profile_warn(profile,
                     "%s installed a seccomp filter that forbids perf events, so the timer sampled "
                     "it from then on; turn its sandbox off for the full rate",
                     image->name.chars);
        break;
    case NOTICE_NO_SAMPLER:
        profile_warn(profile,
                     "some threads could not be sampled (%s), so their time is <unsampled>; see "
                     "'sonde doctor'",
                     error);
        break;
    case NOTICE_NO_DECODER:
        profile_warn(profile, "the agent could not load its instruction decoder, so stacks "
                              "stop in code without unwind tables; install Sonde again");
        break;
    case NOTICE_TIMER_MAY_INTERRUPT:
        profile_warn(profile,
                     "on this kernel the timer sampler can make a system call fail "
                     "with EINTR; allow perf events, or use Linux 5.10 on x86 or 5.16 on AArch64");
        break;
    case NOTICE_NO_KERNEL_TIME:
        profile_warn(profile, "time in the kernel could not be sampled and is <unsampled>; "
                              "that needs CPU timers and Linux 5.10 on x86 or 5.16 on AArch64");
        break;
    case NOTICE_TOO_MANY_MODULES:
        profile_warn(
            profile,
            "%s used more libraries than the agent can track, and the rest is <unknown code>",
            image->name.chars);
        break;
    case NOTICE_LOST_TRACK:
        profile_warn(profile,
                     "the external sampler fell behind, so it may lack short threads and part of "
                     "the CPU time of others; raise 'ulimit -l', or leave it a processor");
        break;
    case NOTICE_NO_BLOCKED_STACKS:
        profile_warn(profile,
                     "some blocked time has no stack, since its process may not be traced; it must "
                     "be dumpable, and kernel.yama.ptrace_scope at most 1, or 0 for --pid");
        break;
    case NOTICE_OTHER_OMP_TOOL:
        profile->sync.is_explained = true;
        profile_warn(profile,
                     "OpenMP's constructs were not seen in %s: its runtime serves one tool, and it "
                     "has another; run it without that, OMP_TOOL_LIBRARIES or ThreadSanitizer",
                     image->name.chars);
        break;
    case NOTICE_TOO_MANY_SITES:
        profile_warn(profile,
                     "%s has more sites of constructs and locks than the agent can track, and the "
                     "later ones are left out",
                     image->name.chars);
        break;
    case NOTICE_TOO_MANY_ORIGINS:
        profile_warn(profile,
                     "%s creates tasks on more call paths than the agent can track, so some stand "
                     "under another path to the same directive",
                     image->name.chars);
        break;
    case NOTICE_RATE_HALVED:
        file->was_thinned = true;
        profile_warn(profile,
                     "%s stored fewer samples as it went on, to stay within --max-size; totals are "
                     "right, but late phases are rougher than 'share_error' says",
                     image->name.chars);
        break;
    case NOTICE_UNKNOWN_MPI:
        warn_of_unknown_mpi(profile, image->name.chars, (int)notice->error);
        break;
    case NOTICE_TOO_MANY_MPI_SITES:
        profile_warn(profile,
                     "%s calls MPI from more sites than the agent can track, and the later ones "
                     "share the place <unknown code>",
                     image->name.chars);
        break;
    default: {
        SCOPED_FREE char *explanation = explanation_of_event_notice(notice);
        if (explanation)
            profile_warn(profile, "%s", explanation);
        else if (explain_jit(notice))
            profile_warn(profile, "%s %s", image->name.chars, explain_jit(notice));
    }
    }
}
