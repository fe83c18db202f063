#include "record/destination.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "format/chunk.h"
#include "format/experiment.h"

#define ASIDE ".replaced"
#define SUFFIX ".sonde"

// All that is ours in an experiment. What a user put beside these stays.
static const char *const parts[] = {EXPERIMENT_DATA, EXPERIMENT_BINARIES, EXPERIMENT_JOB,
                                    EXPERIMENT_SUMMARY, EXPERIMENT_MARKER};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

static void remove_tree(const char *directory, const char *name)
{
    enum {
        OPEN_DIRECTORIES = 8
    };
    SCOPED_FREE char *path = string_format("%s/%s", directory, name);
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

// Returns 0 or an error number.
static int move_part(const char *from, const char *to, const char *part)
{
    SCOPED_FREE char *source = string_format("%s/%s", from, part);
    SCOPED_FREE char *target = string_format("%s/%s", to, part);
    return rename(source, target) && errno != ENOENT ? errno : 0;
}

static int move_between(const char *from, const char *to)
{
    int error = 0;
    for (size_t i = 0; !error && i < COUNT_OF(parts); i++)
        error = move_part(from, to, parts[i]);
    return error;
}

static int move_parts(const char *directory, const char *from, const char *to)
{
    SCOPED_FREE char *source = string_format("%s/%s", directory, from);
    SCOPED_FREE char *target = string_format("%s/%s", directory, to);
    return move_between(source, target);
}

static struct error *cannot_write(const char *name, int error)
{
    return error_failure("cannot write the experiment %s: %s; choose another place with -o DIR",
                         name, strerror(error));
}

static unsigned long highest_number(const char *stem, const char *suffix)
{
    unsigned long highest = 0;
    DIR *here = opendir(".");
    for (struct dirent *entry; here && (entry = readdir(here));) {
        if (!string_starts_with(entry->d_name, stem))
            continue;
        char *end;
        unsigned long number = strtoul(entry->d_name + strlen(stem), &end, 10);
        if (strcmp(end, suffix) == 0 && number > highest && number < UINT32_MAX)
            highest = number;
    }
    if (here)
        closedir(here);
    return highest;
}

static struct error *create_numbered(struct destination *destination, const char *program,
                                     const char *suffix)
{
    SCOPED_FREE char *stem = string_format("%.200s.", string_base_name(program));
    for (unsigned long number = highest_number(stem, suffix) + 1;; number++) {
        free(destination->name);
        destination->name = string_format("%s%lu%s", stem, number, suffix);
        if (mkdir(destination->name, 0777) == 0)
            return NULL;
        if (errno != EEXIST)
            return cannot_write(destination->name, errno);
    }
}

static struct error *create_named(struct destination *destination, const char *name,
                                  bool may_replace)
{
    destination->name = string_copy(name);
    if (mkdir(name, 0777) == 0)
        return NULL;
    if (errno != EEXIST)
        return cannot_write(name, errno);
    if (!experiment_exists(name))
        return error_failure(
            "%s exists and is not an experiment, so it is left alone; choose another name", name);
    if (!may_replace)
        return error_failure("%s exists already; choose another name, or replace it with -O", name);
    destination->replaces = true;
    return NULL;
}

static struct error *set_aside(const struct destination *destination)
{
    SCOPED_FREE char *aside = string_format("%s/" ASIDE, destination->name);
    remove_tree(destination->name, ASIDE);
    int error = mkdir(aside, 0777) ? errno : move_parts(destination->name, ".", ASIDE);
    if (!error)
        return NULL;
    move_parts(destination->name, ASIDE, ".");
    rmdir(aside);
    return cannot_write(destination->name, error);
}

struct error *destination_create(struct destination *destination, const char *name,
                                 bool may_replace, const char *program, const char *suffix)
{
    *destination = (struct destination){.lock = -1};
    TRY(name ? create_named(destination, name, may_replace)
             : create_numbered(destination, program, suffix ? suffix : SUFFIX));
    destination->lock = open(destination->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(destination->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return error_failure(
            "%s is still being recorded; wait for that run, or choose another name",
            destination->name);
    if (destination->replaces)
        TRY(set_aside(destination));
    destination->absolute = realpath(destination->name, NULL);
    int error = destination->absolute ? experiment_mark(destination->name) : errno;
    if (!error)
        return NULL;
    destination_undo(destination);
    return cannot_write(destination->name, error);
}

struct error *destination_join(struct destination *destination, const char *name)
{
    *destination = (struct destination){string_copy(name), realpath(name, NULL), .lock = -1};
    if (!destination->absolute)
        return cannot_write(name, errno);
    destination->lock = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(destination->lock, LOCK_SH | LOCK_NB);
    return NULL;
}

void destination_keep(struct destination *destination)
{
    flock(destination->lock, LOCK_SH | LOCK_NB);
    if (destination->replaces)
        remove_tree(destination->name, ASIDE);
}

static void remove_parts(const char *directory)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        remove_tree(directory, parts[i]);
}

void destination_undo(struct destination *destination)
{
    remove_parts(destination->name);
    if (!destination->replaces)
        rmdir(destination->name);
    else if (move_parts(destination->name, ASIDE, ".") == 0)
        remove_tree(destination->name, ASIDE);
}

void destination_unlock(struct destination *destination)
{
    if (destination->name && destination->lock >= 0)
        close(destination->lock);
    destination->lock = -1;
}

void destination_drop(struct destination *destination)
{
    destination_unlock(destination);
    free(destination->name);
    free(destination->absolute);
}

void destination_remove(const char *name)
{
    remove_parts(name);
    rmdir(name);
}

struct error *destination_move(const char *from, const char *to, const char *extra)
{
    SCOPED(destination) destination = {0};
    TRY(destination_create(&destination, to, true, from, NULL));
    int error = move_between(from, to);
    if (!error)
        error = move_part(from, to, extra);
    if (error) {
        move_between(to, from);
        destination_undo(&destination);
        return cannot_write(to, error);
    }
    destination_keep(&destination);
    rmdir(from);
    return NULL;
}
