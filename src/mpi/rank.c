#include "mpi/rank.h"

#include <string.h>

#include "base/environment.h"
#include "base/fixed_text.h"

static bool read_number(char *const *environment, const char *name, uint32_t *number)
{
    const char *start = environment_find(environment, name), *at = start;
    uint64_t value = at ? fixed_text_parse(&at, 10) : 0;
    bool is_good = at != start && !*at && at - start < 10 && value < RANK_LIMIT;
    *number = is_good ? (uint32_t)value : 0;
    return is_good;
}

// A batch script and an interactive shell have a task's number too, and are no ranks.
static bool is_slurm_task(char *const *environment)
{
    uint32_t step;
    if (environment_find(environment, "SLURM_PTY_PORT"))
        return false;
    if (environment_find(environment, "SLURM_STEP_ID"))
        return read_number(environment, "SLURM_STEP_ID", &step);
    return environment_find(environment, "SLURM_STEPID")
               ? read_number(environment, "SLURM_STEPID", &step)
               : !environment_find(environment, "SLURM_JOB_NODELIST");
}

struct rank rank_find(char *const *environment)
{
    // MPI's launchers come first, since they may run inside a step of Slurm's.
    static const char *const variables[][3] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMIX_RANK", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMI_ID", "PMI_SIZE"},
        {"PALS_RANKID", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}};
    size_t count = sizeof variables / sizeof *variables;
    for (size_t i = 0; i < count; i++) {
        struct rank rank = {variables[i][0]};
        if (!read_number(environment, rank.variable, &rank.number) ||
            (i == count - 1 && !is_slurm_task(environment)))
            continue;
        if (!read_number(environment, variables[i][1], &rank.size) && variables[i][2])
            read_number(environment, variables[i][2], &rank.size);
        rank.size = rank.size > rank.number ? rank.size : 0;
        return rank;
    }
    return (struct rank){0};
}

bool rank_is_listed(const char *list, uint32_t number)
{
    for (const char *at = list;; at++) {
        uint64_t first = fixed_text_parse(&at, 10), last = first;
        if (*at == '-') {
            at++;
            last = fixed_text_parse(&at, 10);
        }
        if (number >= first && number <= last)
            return true;
        if (*at != ',')
            return false;
    }
}

bool rank_is_launcher(const char *name)
{
    static const char *const stems[] = {
        "mpirun", "mpiexec",    "orterun",         "prterun",   "oshrun",
        "srun",   "orted",      "prted",           "prte",      "prun",
        "aprun",  "jsrun",      "hydra_pmi_proxy", "pmi_proxy", "hydra_bstrap_proxy",
        "ibrun",  "mpirun_rsh", "mpispawn"};
    // Distributions add a suffix for each MPI, as in mpirun.openmpi.
    size_t length = strcspn(name, ".");
    const char *suffix = name + length;
    if (*suffix && !strstr(suffix, "mpi") && strcmp(suffix, ".hydra") != 0 &&
        strcmp(suffix, ".gforker") != 0)
        return false;
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strlen(stems[i]) == length && strncmp(name, stems[i], length) == 0)
            return true;
    return false;
}

const char *rank_control_port(const char *command, size_t size)
{
    const char *previous = "";
    for (const char *word = command; size && word < command + size;
         previous = word, word += strlen(word) + 1)
        if (strcmp(previous, "--control-port") == 0)
            return word;
    return NULL;
}
