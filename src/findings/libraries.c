#include "findings/libraries.h"

#include "base/text.h"
#include "binary/binary.h"
#include "profile/construct_names.h"

static bool is_module(const char *name, const char *stem)
{
    return string_starts_with(name, stem) && name[strlen(stem)] && strchr(".-", name[strlen(stem)]);
}

static bool is_system_module(const char *name)
{
    static const char *const stems[] = {
        "ld",        "ld64",   "libc",      "libm",        "libmvec",     "libpthread",
        "libstdc++", "libc++", "libc++abi", "libgcc_s",    "libgfortran", "libquadmath",
        "libgomp",   "libomp", "libiomp5",  "libjemalloc", "libtcmalloc", "libmimalloc"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (is_module(name, stems[i]))
            return true;
    return strcmp(name, BINARY_VDSO_NAME) == 0;
}

bool libraries_is_header(const char *file)
{
    return file && (string_starts_with(file, "/usr/include/") || strstr(file, "/include/c++/"));
}

// A template's name may begin with the type that it returns.
static bool is_in_std(const char *name)
{
    const char *end = name + strcspn(name, "<(");
    const char *space = memrchr(name, ' ', (size_t)(end - name));
    name = space ? space + 1 : name;
    return string_starts_with(name, "std::") || string_starts_with(name, "__gnu_cxx::");
}

// Such names are a static library's, except for those that Cython makes.
static bool is_reserved(const char *name)
{
    return (string_starts_with(name, "__") && !string_starts_with(name, "__pyx")) ||
           string_starts_with(name, "_IO_");
}

const char *libraries_plain_name(const char *name, int *length)
{
    static const char *const prefixes[] = {"GI_", "libc_", "ieee754_"};
    static const char *const suffixes[] = {"_fma", "_fma4", "_avx", "_avx2", "_sse2", "_sse41"};
    for (size_t i = 0; i <= COUNT_OF(prefixes) && *name == '_'; i++) {
        name += strspn(name, "_");
        for (size_t j = 0; j < COUNT_OF(prefixes); j++)
            name += string_starts_with(name, prefixes[j]) ? strlen(prefixes[j]) : 0;
    }
    *length = (int)strcspn(name, "([@");
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (string_ends_with(name, suffixes[i]))
            *length = (int)(strlen(name) - strlen(suffixes[i]));
    return name;
}

static bool is_among(const char *name, int length, const char *words)
{
    for (const char *at = words; *at; at += strcspn(at, ",") + 1)
        if (strncmp(at, name, (size_t)length) == 0 && at[length] == ',')
            return true;
    return false;
}

static unsigned activities_of(const char *function)
{
    static const struct {
        unsigned activities;
        const char *names;
    } kinds[] = {
        {IN_ALLOCATOR, "malloc,calloc,realloc,memalign,posix_memalign,aligned_alloc,operator new,"},
        {IN_ALLOCATOR | IN_FREE, "free,cfree,operator delete,"},
        {IN_RELEASE, "munmap,madvise,"},
        {IN_BREAK, "brk,sbrk,"},
        {IN_TRANSFER,
         "read,write,pread,pread64,pwrite,pwrite64,readv,writev,recv,send,recvfrom,sendto,"},
        {IN_LOCK, "pthread_mutex_lock,pthread_mutex_trylock,pthread_mutex_unlock,"
                  "pthread_mutex_unlock_usercnt,pthread_rwlock_rdlock,pthread_rwlock_wrlock,"
                  "pthread_rwlock_unlock,"},
        {IN_LOCK | IN_SPIN, "pthread_spin_lock,"},
        {IN_JOIN, "pthread_join,pthread_clockjoin_ex,wait,waitpid,wait4,waitid,system,pclose,"
                  "pthread_barrier_wait,"},
        {IN_MATH,
         "exp,expf,exp2,exp2f,log,logf,log2,log2f,log10,pow,powf,sin,sinf,cos,cosf,sincos,"
         "sincosf,tan,tanf,asin,acos,atan,atan2,sinh,cosh,tanh,erf,erfc,cbrt,hypot,fmod,"}};
    int length;
    const char *name = libraries_plain_name(function, &length);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_among(name, length, kinds[i].names))
            return kinds[i].activities;
    return 0;
}

struct role libraries_role(const struct profile *profile, const struct site *site)
{
    if (site->module == NONE || site->module == profile->kernel.module)
        return (struct role){BY_NOBODY};
    if (profile_module_is_folded(profile, site->module))
        return (struct role){BY_LIBRARY, site->module == profile->mpi.module ? IN_MPI : IN_OPENMP};
    const char *module = profile->modules.items[site->module].name;
    const struct function *function = &profile->functions.items[site->function];
    if (is_module(module, "libm"))
        return (struct role){BY_LIBRARY, IN_MATH};
    if (is_system_module(module) || string_ends_with(function->name, "@plt"))
        return (struct role){BY_LIBRARY, activities_of(function->name)};
    const char *file = site->kind == SITE_INLINE ? site->source.file : function->source.file;
    if (file ? libraries_is_header(file) : is_in_std(function->name))
        return (struct role){BY_HEADER};
    unsigned linked_in = file ? 0 : activities_of(function->name);
    if (linked_in || (!file && is_reserved(function->name)))
        return (struct role){BY_LIBRARY, linked_in};
    return (struct role){BY_PROGRAM, strstr(function->name, BODY_MARK) ? IN_REGION : 0};
}
