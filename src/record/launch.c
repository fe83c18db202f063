#include "record/launch.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "agent/executable.h"
#include "agent/identity.h"
#include "base/text.h"
#include "external/procfs.h"

// Only those matter whose values may look like programs.
static size_t count_values(const char *option)
{
    static const char *const with_one[] = {"x",
                                           "H",
                                           "host",
                                           "hosts",
                                           "hostfile",
                                           "machinefile",
                                           "f",
                                           "map-by",
                                           "rank-by",
                                           "bind-to",
                                           "launcher",
                                           "launcher-exec",
                                           "rmk",
                                           "wdir",
                                           "bootstrap",
                                           "demux",
                                           "bootstrap-exec",
                                           "launch-agent",
                                           "J",
                                           "job-name",
                                           "p",
                                           "partition",
                                           "A",
                                           "account",
                                           "w",
                                           "nodelist",
                                           "task-prolog",
                                           "prolog",
                                           "task-epilog",
                                           "epilog",
                                           "mpi",
                                           "q",
                                           "qos",
                                           "C",
                                           "constraint",
                                           "preload-files",
                                           "genvlist",
                                           "envlist",
                                           "output-filename"};
    static const char *const with_two[] = {"mca", "gmca", "prtemca", "pmixmca", "genv", "env"};
    option += strspn(option, "-");
    for (size_t i = 0; i < COUNT_OF(with_one); i++)
        if (strcmp(option, with_one[i]) == 0)
            return 1;
    for (size_t i = 0; i < COUNT_OF(with_two); i++)
        if (strcmp(option, with_two[i]) == 0)
            return 2;
    return 0;
}

static bool is_program(const char *word)
{
    char path[PATH_MAX];
    SCOPED_FREE char *here = string_format("./%s", word); // launchers look there too
    return !executable_search(word, getenv("PATH"), path) || !executable_search(here, "", path);
}

const char *launch_application(char *const *command)
{
    if (!rank_is_launcher(string_base_name(command[0])))
        return command[0];
    size_t skipped = 0;
    for (char *const *word = command + 1; *word; word++) {
        if (skipped && !strchr(word[-1], '='))
            skipped--;
        else if (**word == '-')
            skipped = count_values(*word);
        else if (is_program(*word))
            return *word;
    }
    return command[0];
}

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

// Hydra has a proxy on each host, and they all report to one place.
static char *find_control_port(pid_t launcher)
{
    char command[IDENTITY_MAX_COMMAND];
    size_t size = procfs_read(launcher, "cmdline", command, sizeof command);
    const char *previous = "";
    for (char *word = command; word < command + size; previous = word, word += strlen(word) + 1)
        if (strcmp(previous, "--control-port") == 0)
            return string_copy(word);
    return NULL;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

char *launch_identify(struct rank rank)
{
    // Open MPI's numbers have only 16 bits of their own, and its key for transports is random.
    if (!string_starts_with(rank.variable, "PMI_") && *variable("PMIX_NAMESPACE"))
        return string_format("pmix %s %s", variable("PMIX_NAMESPACE"),
                             variable("OMPI_MCA_orte_precondition_transports"));
    if (*variable("PALS_APID"))
        return string_format("pals %s", variable("PALS_APID"));
    pid_t launcher = find_launcher(rank);
    SCOPED_FREE char *port = find_control_port(launcher);
    if (port)
        return string_format("hydra %s %" PRIu32, port, rank.size);
    const char *job = variable(getenv("SLURM_JOB_ID") ? "SLURM_JOB_ID" : "SLURM_JOBID"),
               *step = variable(getenv("SLURM_STEP_ID") ? "SLURM_STEP_ID" : "SLURM_STEPID");
    if (*job && *step)
        return string_format("slurm %s %s %s", job, step, variable("SLURM_RESTART_COUNT"));
    return string_format("process %" PRIx64 " %d %" PRIu64, identity_clock(), launcher,
                         procfs_start_ticks(launcher));
}
