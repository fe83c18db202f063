#include "base/files.h"

#include <sys/resource.h>
#include <sys/stat.h>

bool files_are_same(const char *path, const char *other)
{
    struct stat first, second;
    return !stat(path, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool files_is_smaller(const char *path, const char *other)
{
    struct stat first, second;
    return !stat(path, &first) && !stat(other, &second) && first.st_size < second.st_size;
}

void files_allow_many(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
