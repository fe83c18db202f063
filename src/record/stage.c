#include "record/stage.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "format/experiment.h"
#include "format/staging.h"

struct error *stage_choose(struct settings *settings, const char *directory)
{
    enum {
        ROOM_FOR_NAMES = 256
    };
    mkdir(directory, 0777);
    SCOPED_FREE char *absolute = realpath(directory, NULL);
    SCOPED_FREE char *inside = string_format("%s/.", directory);
    if (!absolute || access(inside, W_OK | X_OK))
        return error_failure("--stage cannot use %s: %s; name a directory on a local disk that you "
                             "may write to, such as /tmp",
                             directory, strerror(errno));
    if (strlen(absolute) + ROOM_FOR_NAMES > sizeof settings->stage)
        return error_usage("the path of --stage is too long; choose a shorter one");
    snprintf(settings->stage, sizeof settings->stage, "%s/sonde-%016" PRIx64, absolute,
             XXH3_64bits(settings->job, strlen(settings->job)));
    return NULL;
}

struct error *stage_sweep(const struct settings *settings)
{
    SCOPED(file_list) files = {0};
    if (!*settings->stage || access(settings->stage, F_OK))
        return NULL;
    TRY(experiment_list_data(settings->stage, &files));
    VECTOR_EACH(path, &files.paths) {
        int error = staging_deliver(*path, settings->experiment, rank_find(environ).number);
        if (error && error != ENOENT)
            return error_failure("cannot move the data from %s: %s; copy its files into "
                                 "%s/" EXPERIMENT_DATA " by hand",
                                 settings->stage, strerror(error), settings->experiment);
    }
    staging_remove(settings->stage);
    return NULL;
}
