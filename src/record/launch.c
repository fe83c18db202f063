#include "record/launch.h"

#include <limits.h>
#include <unistd.h>

#include "agent/executable.h"
#include "base/text.h"
#include "mpi/rank.h"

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

// What only runs the rest of its command.
static bool is_wrapper(const char *word)
{
    static const char *const names[] = {"env",     "timeout", "time",       "nice",
                                        "nohup",   "stdbuf",  "taskset",    "numactl",
                                        "setarch", "chrt",    "hwloc-bind", "likwid-pin"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(string_base_name(word), names[i]) == 0)
            return true;
    return false;
}

// NULL if there is none.
static char *const *find_next_program(char *const *command)
{
    bool is_launcher = rank_is_launcher(string_base_name(command[0]));
    size_t skipped = 0;
    for (char *const *word = command + 1; *word; word++) {
        if (skipped && !strchr(word[-1], '='))
            skipped--;
        else if (**word == '-')
            skipped = is_launcher ? count_values(*word) : 0;
        else if (is_program(*word))
            return word;
    }
    return NULL;
}

const char *launch_application(char *const *command, bool is_rank)
{
    char *const *at = command;
    for (char *const *next;; at = next) {
        bool is_launcher = rank_is_launcher(string_base_name(*at));
        is_rank |= is_launcher;
        bool is_script = string_ends_with(*at, ".sh") && at[1] && is_program(at[1]);
        next = is_launcher || is_script || is_wrapper(*at) ? find_next_program(at) : NULL;
        if (!next)
            return is_rank ? *at : command[0];
    }
}
