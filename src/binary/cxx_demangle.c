#include "binary/cxx_demangle.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>

#include "base/text.h"

enum {
    MAX_RESULT = 1 << 20, // back references can double it with every few characters
    MAX_FOR_ANY_STACK = DEMANGLE_RECURSION_LIMIT / 2,
    STACK_PER_CHARACTER = 2048,
};

struct job {
    const char *mangled;
    int options;
    struct text result;
    bool is_done;
    jmp_buf too_long;
};

// The demangler allocates only on the stack, so it can be left by a jump.
static void add_output(const char *chars, size_t length, void *context)
{
    struct job *job = context;
    if (job->result.length + length > MAX_RESULT)
        longjmp(job->too_long, 1);
    text_append(&job->result, chars, length);
}

static void *run_job(void *context)
{
    struct job *job = context;
    if (!setjmp(job->too_long))
        job->is_done = cplus_demangle_v3_callback(job->mangled, job->options, add_output, job);
    return NULL;
}

// libiberty refuses a long name for fear of the stack that it may need.
static void run_on_own_stack(struct job *job, size_t length)
{
    pthread_attr_t attributes;
    pthread_t thread;
    job->options |= DMGL_NO_RECURSE_LIMIT;
    pthread_attr_init(&attributes);
    if (!pthread_attr_setstacksize(&attributes, length * STACK_PER_CHARACTER) &&
        !pthread_create(&thread, &attributes, run_job, job))
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

char *cxx_demangle(const char *mangled)
{
    struct job job = {mangled, DMGL_PARAMS | DMGL_ANSI};
    size_t length = strlen(mangled);
    if (length <= MAX_FOR_ANY_STACK)
        run_job(&job);
    else
        run_on_own_stack(&job, length);
    char *name = job.is_done ? text_take(&job.result) : NULL;
    text_drop(&job.result);
    return name;
}
