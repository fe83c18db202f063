#include "record/job.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"
#include "base/text.h"
#include "base/vector.h"
#include "format/chunk.h"
#include "record/job_name.h"

#define PATIENCE (60 * NS_PER_SECOND) // for the rank whose turn it is
#define LATE_START NS_PER_SECOND      // of the last rank, after a short one has ended
#define PREVIOUS_END (10 * NS_PER_SECOND)
#define CLOCK_SLACK (10 * NS_PER_MS) // a process's start is rounded down to this
#define MAX_TRIES 100
#define RANKS_IN_FOLDER 512

// In the job's directory. Each of the first two has folders, with a file for each rank.
#define JOINED "joined"
#define RUNNING "running"
#define SUMMED_UP "summed-up"

// Returns 0 or an error number.
static int create_file(const char *directory, const char *name)
{
    SCOPED_FREE char *path = string_format("%s/%s", directory, name);
    int fd = sys_open(path, O_WRONLY | O_CREAT | O_EXCL);
    sys_close(fd);
    return fd < 0 ? -fd : 0;
}

static char *directory_in(const struct job *job, const char *experiment)
{
    return string_format("%s/" EXPERIMENT_JOB "/%s", experiment, job->identity);
}

static bool has_ended_before(const struct job *job, const char *directory)
{
    SCOPED_FREE char *path = string_format("%s/" SUMMED_UP, directory);
    struct stat status;
    return job->began && stat(path, &status) == 0 &&
           sys_nanoseconds(status.st_mtim) < job->began + CLOCK_SLACK;
}

static char *folder_of(const struct job *job, const char *directory, const char *list)
{
    return string_format("%s/%s/%" PRIu32, directory, list, job->rank.number / RANKS_IN_FOLDER);
}

// The last rank to leave removes the folders, and may do so again meanwhile.
static bool enter_list(const struct job *job, const char *directory, const char *list)
{
    SCOPED_FREE char *top = string_format("%s/%s", directory, list);
    SCOPED_FREE char *folder = folder_of(job, directory, list);
    SCOPED_FREE char *name = string_format("%" PRIu32, job->rank.number);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        int error = create_file(folder, name);
        if (error != ENOENT || (mkdir(top, 0777) && errno != EEXIST))
            return !error;
        mkdir(folder, 0777);
    }
    return false;
}

// False if it is another job's, or if this rank has been in it: a job may run several programs.
static bool take_place(struct job *job, const char *directory)
{
    if (has_ended_before(job, directory) || !enter_list(job, directory, JOINED))
        return false;
    enter_list(job, directory, RUNNING);
    return true;
}

static int by_number(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static char *try_to_join(struct job *job, const char *output)
{
    SCOPED_FREE char *pattern =
        directory_in(job, "{.,}*.{sonde,er}"); // as `collect` names them too
    glob_t found = {0};
    if (!output)
        glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found);
    vector_sort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_number);
    char *joined = NULL;
    for (size_t i = 0; !joined && i < (output ? 1 : found.gl_pathc); i++) {
        SCOPED_FREE char *name =
            output ? string_copy(output)
                   : string_format("%.*s", (int)strcspn(found.gl_pathv[i], "/"), found.gl_pathv[i]);
        SCOPED_FREE char *directory = directory_in(job, name);
        if (take_place(job, directory)) {
            job->directory = string_copy(directory);
            joined = string_copy(name);
        }
    }
    globfree(&found);
    return joined;
}

static void give_up_turn(struct job *job)
{
    if (job->turn)
        rmdir(job->turn);
    free(job->turn);
    job->turn = NULL;
}

// Sleeps for a growing share of the time so far, so that many ranks do not flood a file server.
static bool wait_a_little(uint64_t since, uint64_t patience)
{
    uint64_t waited = sys_clock(CLOCK_MONOTONIC) - since;
    if (waited < patience)
        sys_sleep(NS_PER_MS + waited / 8);
    return waited < patience;
}

// Under -O, other ranks may still be ending the job's previous program.
static void await_previous(const struct job *job, const char *output)
{
    SCOPED_FREE char *directory = directory_in(job, output);
    SCOPED_FREE char *running = string_format("%s/" RUNNING, directory);
    for (uint64_t since = sys_clock(CLOCK_MONOTONIC);
         access(running, F_OK) == 0 && wait_a_little(since, PREVIOUS_END);)
        ;
}

struct error *job_enter(struct job *job, struct rank rank, const char *output, char **joined)
{
    *job = (struct job){rank};
    SCOPED_FREE char *name = job_name_find(rank, &job->began);
    job->identity = string_format("%016" PRIx64, XXH3_64bits(name, strlen(name)));
    SCOPED_FREE char *path = string_copy(output ? output : ".");
    SCOPED_FREE char *turn = string_format("%s/.sonde-%s", dirname(path), job->identity);
    for (uint64_t since = sys_clock(CLOCK_MONOTONIC); !(*joined = try_to_join(job, output));) {
        if (job->turn) {
            if (output)
                await_previous(job, output);
            return NULL;
        }
        if (mkdir(turn, 0777) == 0)
            job->turn = string_copy(turn);
        else if (errno != EEXIST)
            return error_failure("cannot write the experiment beside %s: %s; choose another place "
                                 "with -o DIR",
                                 turn, strerror(errno));
        else if (!wait_a_little(since, PATIENCE))
            return error_failure("another rank began to make the experiment and did not finish; "
                                 "remove %s and start the job again",
                                 turn);
    }
    give_up_turn(job);
    return NULL;
}

void job_publish(struct job *job, const char *experiment)
{
    if (!job->turn)
        return;
    SCOPED_FREE char *parent = string_format("%s/" EXPERIMENT_JOB, experiment);
    SCOPED_FREE char *draft = string_format("%s/draft", parent);
    job->directory = directory_in(job, experiment);
    mkdir(parent, 0777);
    mkdir(draft, 0777);
    take_place(job, draft);
    rename(draft, job->directory);
    give_up_turn(job);
}

static bool have_all_joined(const struct job *job)
{
    uint32_t count = 0;
    for (uint32_t first = 0; first < job->rank.size && count == first; first += RANKS_IN_FOLDER) {
        SCOPED_FREE char *path =
            string_format("%s/" JOINED "/%" PRIu32, job->directory, first / RANKS_IN_FOLDER);
        DIR *directory = opendir(path);
        for (const struct dirent *entry; directory && (entry = readdir(directory));)
            count += entry->d_name[0] != '.';
        if (directory)
            closedir(directory);
    }
    return count >= job->rank.size;
}

static void stop_running(struct job *job)
{
    SCOPED_FREE char *folder = folder_of(job, job->directory, RUNNING);
    SCOPED_FREE char *own = string_format("%s/%" PRIu32, folder, job->rank.number);
    if (unlink(own) == 0)
        rmdir(folder);
}

enum job_ending job_leave(struct job *job)
{
    if (!job->identity)
        return JOB_ENDED;
    SCOPED_FREE char *running = string_format("%s/" RUNNING, job->directory);
    SCOPED_FREE char *summed_up = string_format("%s/" SUMMED_UP, job->directory);
    stop_running(job);
    if (rmdir(running)) // only the last can
        return JOB_GOES_ON;
    if (access(summed_up, F_OK) == 0)
        return job->rank.size && have_all_joined(job) ? JOB_ENDED_AGAIN : JOB_GOES_ON;
    // Whoever starts meanwhile takes over.
    for (uint64_t since = sys_clock(CLOCK_MONOTONIC);
         !have_all_joined(job) && wait_a_little(since, LATE_START);)
        ;
    return access(running, F_OK) && !create_file(job->directory, SUMMED_UP) ? JOB_ENDED
                                                                            : JOB_GOES_ON;
}

void job_drop(struct job *job)
{
    if (job->directory)
        stop_running(job);
    give_up_turn(job);
    free(job->identity);
    free(job->directory);
}
