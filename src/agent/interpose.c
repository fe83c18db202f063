#include "agent/interpose.h"

#include "agent/arch.h"

static const char *const names[] = {
#define X(name) #name,
    INTERPOSED(X)
#undef X
};

static void *_Atomic found[INTERPOSED_COUNT];

void *interpose_next(enum interposed which)
{
#ifdef ARCH_THREADS_VERSION // before glibc 2.36, dlsym gives their oldest forms, which do less
    if (!found[which] && (which == INTERPOSED_pthread_create || which == INTERPOSED_popen))
        found[which] = dlvsym(RTLD_NEXT, names[which], ARCH_THREADS_VERSION);
#endif
    // The store keeps dlsym from being a tail call; it goes by its return address.
    if (!found[which])
        found[which] = dlsym(RTLD_NEXT, names[which]);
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
