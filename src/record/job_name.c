#include "record/job_name.h"

#include <inttypes.h>
#include <unistd.h>

#include "agent/identity.h"
#include "base/sys.h"
#include "base/text.h"
#include "external/procfs.h"

// A subshell is no launcher of its own.
static bool has_only_forked(pid_t pid)
{
    enum {
        FIELDS_TO_FLAGS = 7,
        FORKED_WITHOUT_EXEC = 0x40
    };
    char text[1024];
    procfs_read(pid, "stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int field = 0; at && field < FIELDS_TO_FLAGS; field++)
        at = strchr(at + 1, ' ');
    return at && strtoul(at, NULL, 10) & FORKED_WITHOUT_EXEC;
}

// The nearest ancestor that is not this rank too.
static pid_t find_launcher(struct rank own)
{
    pid_t pid = getppid();
    for (pid_t parent; (parent = procfs_status_id(pid, "PPid")); pid = parent) {
        struct rank rank = procfs_rank(pid);
        if ((rank.variable != own.variable || rank.number != own.number) && !has_only_forked(pid))
            break;
    }
    return pid;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

char *job_name_find(struct rank rank, uint64_t *began)
{
    *began = 0;
    // Open MPI's numbers have only 16 bits of their own, and its key for transports is random.
    if (!string_starts_with(rank.variable, "PMI_") && *variable("PMIX_NAMESPACE"))
        return string_format("pmix %s %s", variable("PMIX_NAMESPACE"),
                             variable("OMPI_MCA_orte_precondition_transports"));
    if (*variable("PALS_APID"))
        return string_format("pals %s", variable("PALS_APID"));
    pid_t launcher = find_launcher(rank);
    char command[IDENTITY_MAX_COMMAND];
    const char *port =
        rank_control_port(command, procfs_read(launcher, "cmdline", command, sizeof command));
    if (port) {
        *began = procfs_real_time(procfs_start_ticks(launcher));
        return string_format("hydra %s %" PRIu32, port, rank.size);
    }
    const char *job = variable(getenv("SLURM_JOB_ID") ? "SLURM_JOB_ID" : "SLURM_JOBID"),
               *step = variable(getenv("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID");
    if (*job && *step)
        return string_format("slurm %s %s %s", job, step, variable("SLURM_RESTART_COUNT"));
    return string_format("process %" PRIx64 " %d %" PRIu64, identity_clock(), launcher,
                         procfs_start_ticks(launcher));
}
