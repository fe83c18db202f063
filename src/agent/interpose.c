#include "agent/interpose.h"

#include "agent/arch.h"

static const char *const names[] = {
#define X(name) #name,
    INTERPOSED(X)
#undef X
};

// Before glibc 2.36, dlsym gives the oldest forms of these, which behave differently.
static const char *const versions[INTERPOSED_COUNT] = {
    [INTERPOSED_posix_spawn] = "GLIBC_2.15",
    [INTERPOSED_posix_spawnp] = "GLIBC_2.15",
    [INTERPOSED_timer_create] = "GLIBC_2.3.3",
#ifdef ARCH_THREADS_VERSION
    [INTERPOSED_pthread_create] = ARCH_THREADS_VERSION,
    [INTERPOSED_popen] = ARCH_THREADS_VERSION,
#endif
};

static void *_Atomic found[INTERPOSED_COUNT];

static bool share_a_module(void *a, void *b)
{
    Dl_info of_a, of_b;
    return a == b || (dladdr(a, &of_a) && dladdr(b, &of_b) && of_a.dli_fbase == of_b.dli_fbase);
}

void *interpose_next(enum interposed which)
{
    if (!found[which]) {
        void *current = versions[which] ? dlvsym(RTLD_NEXT, names[which], versions[which]) : NULL;
        // dlvsym passes over the wrapper of another preload, which must keep its turn.
        void *next = dlsym(RTLD_NEXT, names[which]);
        // The store keeps dlsym from being a tail call; it goes by its return address.
        found[which] = current && share_a_module(current, next) ? current : next;
    }
    return found[which];
}

void *interpose_next_if_known(enum interposed which)
{
    return found[which];
}

void interpose_resolve(void)
{
    for (enum interposed which = 0; which < INTERPOSED_COUNT; which++)
        interpose_next(which);
}
