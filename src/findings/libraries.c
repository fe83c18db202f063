#include "findings/libraries.h"

#include "base/text.h"
#include "binary/binary.h"

static bool is_module(const struct profile *profile, const struct site *site, const char *stem)
{
    const char *name = profile->modules.items[site->module].name;
    return string_starts_with(name, stem) && name[strlen(stem)] && strchr(".-", name[strlen(stem)]);
}

bool libraries_is_programs(const struct profile *profile, const struct site *site)
{
    static const char *const stems[] = {"ld",       "ld64",        "libc",        "libm",
                                        "libmvec",  "libpthread",  "libstdc++",   "libc++",
                                        "libgcc_s", "libgfortran", "libgomp",     "libomp",
                                        "libiomp5", "libjemalloc", "libtcmalloc", "libmimalloc"};
    if (profile_module_is_folded(profile, site->module) ||
        strcmp(profile->modules.items[site->module].name, BINARY_VDSO_NAME) == 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (is_module(profile, site, stems[i]))
            return false;
    // A loop stays the program's, since the compiler has made it what it is there.
    const struct function *function = &profile->functions.items[site->function];
    const char *file = site->source.file;
    return site->kind == SITE_LOOP ||
           !(string_ends_with(function->name, "@plt") ||
             (site->kind == SITE_INLINE && file && strstr(file, "/include/c++/")));
}

static bool is_among(const char *name, const char *words)
{
    size_t length = strcspn(name, "([@");
    for (const char *at = words; *at; at += strcspn(at, ",") + 1)
        if (strncmp(at, name, length) == 0 && at[length] == ',')
            return true;
    return false;
}

unsigned libraries_activities(const struct profile *profile, const struct site *site)
{
    static const struct {
        enum activity activity;
        const char *names;
    } kinds[] = {
        {IN_ALLOCATOR, "malloc,calloc,realloc,free,cfree,memalign,posix_memalign,aligned_alloc,"
                       "operator new,operator delete,"},
        {IN_RELEASE, "munmap,madvise,brk,sbrk,"},
        {IN_TRANSFER,
         "read,write,pread,pread64,pwrite,pwrite64,readv,writev,recv,send,recvfrom,sendto,"},
        {IN_LOCK, "pthread_mutex_lock,pthread_mutex_unlock,pthread_spin_lock,pthread_rwlock_rdlock,"
                  "pthread_rwlock_wrlock,"},
        {IN_JOIN, "pthread_join,wait,waitpid,wait4,waitid,system,pclose,pthread_barrier_wait,"}};
    if (site->module == profile->sync.module)
        return IN_OPENMP;
    if (site->module == profile->mpi.module)
        return IN_MPI;
    const char *name = profile->functions.items[site->function].name;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_among(name, kinds[i].names))
            return kinds[i].activity;
    return is_module(profile, site, "libm") ? IN_MATH : 0;
}
