/* Calls libgomp as GCC did before version 4.9, and its locks as before 4.4. */
#include <omp.h>
#include <stdbool.h>

#include "check.h"

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_loop_dynamic_start(void (*body)(void *), void *data, unsigned threads,
                                      long start, long end, long step, long chunk);
void GOMP_parallel_sections_start(void (*body)(void *), void *data, unsigned threads,
                                  unsigned count);
void GOMP_parallel_end(void);
bool GOMP_loop_dynamic_next(long *start, long *end);
void GOMP_loop_end_nowait(void);
unsigned GOMP_sections_next(void);
void GOMP_sections_end_nowait(void);

/* This one has 8 bytes, where today's has 16. */
static struct {
    long lock, after;
} old = {.after = 77};
void old_init(long *lock), old_set(long *lock), old_unset(long *lock);
__asm__(".symver old_init, omp_init_nest_lock@OMP_1.0\n"
        ".symver old_set, omp_set_nest_lock@OMP_1.0\n"
        ".symver old_unset, omp_unset_nest_lock@OMP_1.0");

NOINLINE void add_locked(long *sum, long more)
{
    old_set(&old.lock);
    old_set(&old.lock);
    *sum += more;
    old_unset(&old.lock);
    old_unset(&old.lock);
}

NOINLINE void plain_body(void *sum)
{
    work();
    add_locked(sum, 1);
    KEEP_FRAME();
}

NOINLINE void loop_body(void *sum)
{
    for (long start, end; GOMP_loop_dynamic_next(&start, &end);)
        add_locked(sum, end - start);
    GOMP_loop_end_nowait();
}

NOINLINE void sections_body(void *sum)
{
    for (unsigned section; (section = GOMP_sections_next());)
        add_locked(sum, section);
    GOMP_sections_end_nowait();
}

NOINLINE void open_regions(void)
{
    long sum = 0;
    old_init(&old.lock);
    GOMP_parallel_start(plain_body, &sum, 2);
    plain_body(&sum);
    GOMP_parallel_end();
    GOMP_parallel_loop_dynamic_start(loop_body, &sum, 2, 0, 1000, 1, 10);
    loop_body(&sum);
    GOMP_parallel_end();
    GOMP_parallel_sections_start(sections_body, &sum, 2, 3);
    sections_body(&sum);
    GOMP_parallel_end();
    CHECK(sum == 2 + 1000 + 6 && old.after == 77);
}

MODES(MODE(open_regions))
