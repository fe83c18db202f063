/* Every kind of construct, with checked results. A comment gives its name and its count: a number
   of times, or with T so many for each of the team's threads. */
#include <omp.h>

#include "check.h"

enum {
    N = 100
};

static omp_lock_t lock;
static omp_nest_lock_t nest;
static volatile int bound = N;
static volatile unsigned long long wide_bound = N;

static void add(int *sum, int more)
{
    __atomic_fetch_add(sum, more, __ATOMIC_RELAXED);
}

NOINLINE void exclusion(void)
{
    int plain = 0, named = 0, locked = 0, nested = 0, size = 0;
    long double wide = 0;
    omp_init_lock(&lock);      /* lock_init 1 */
    omp_init_nest_lock(&nest); /* nest_lock_init 1 */
#pragma omp parallel           /* parallel 1 */
    for (int i = 0; i < bound; i++) {
#pragma omp critical /* critical 100T */
        plain++;
#pragma omp critical(name) /* critical 100T */
        named++;
#pragma omp atomic /* atomic 100T by GCC */
        wide += 1;
        omp_set_lock(&lock); /* lock 100T */
        locked++;
        size = omp_get_num_threads();
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);              /* nest_lock 100T */
        CHECK(omp_test_nest_lock(&nest) == 2); /* nest_lock_test 100T */
        nested++;
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
    }
    CHECK(omp_test_lock(&lock)); /* lock_test 1 */
    omp_unset_lock(&lock);
    omp_destroy_lock(&lock);      /* lock_destroy 1 */
    omp_destroy_nest_lock(&nest); /* nest_lock_destroy 1 */
    size *= N;
    CHECK(plain == size && named == size && wide == size && locked == size && nested == size);
}

NOINLINE void loops(void)
{
    int sum = 0, next = 0, chain[N] = {0};
#pragma omp parallel /* parallel 1 */
    {
#pragma omp for schedule(dynamic) nowait /* loop 1T */
        for (int i = 0; i < bound; i++)
            add(&sum, i);
#pragma omp for schedule(guided) nowait /* loop 1T */
        for (int i = 0; i < bound; i++)
            add(&sum, i);
#pragma omp for schedule(runtime) nowait /* loop 1T */
        for (unsigned long long i = 0; i < wide_bound; i++)
            add(&sum, (int)i);
#pragma omp for schedule(static, 1) ordered nowait /* loop 1T */
        for (int i = 0; i < bound; i++) {
#pragma omp ordered /* ordered 100 */
            CHECK(next++ == i);
        }
#pragma omp barrier /* barrier 1T */
        CHECK(sum == 3 * N * (N - 1) / 2);
    }
#pragma omp parallel for schedule(dynamic, 3) /* parallel 1, loop 1T */
    for (int i = 0; i < N; i++)
        add(&sum, 1);
    CHECK(sum == 3 * N * (N - 1) / 2 + N);
#pragma omp parallel for ordered(1) schedule(static, 1) /* parallel 1, loop 1T */
    for (int i = 1; i < N; i++) {
#pragma omp ordered depend(sink : i - 1) /* ordered any */
        chain[i] = chain[i - 1] + 1;
#pragma omp ordered depend(source)
    }
    CHECK(chain[N - 1] == N - 1);
}

NOINLINE void shares(void)
{
    int sum = 0;
#pragma omp parallel /* parallel 1 */
    for (int i = 0; i < bound; i++) {
#pragma omp single nowait /* single 100T */
        add(&sum, 1);
#pragma omp sections nowait /* sections 100T */
        {
#pragma omp section
            add(&sum, 1);
#pragma omp section
            add(&sum, 1);
        }
    }
#pragma omp parallel sections /* parallel 1, sections 1T */
    {
#pragma omp section
        add(&sum, 1);
#pragma omp section
        add(&sum, 1);
    }
    CHECK(sum == 3 * N + 2);
}

NOINLINE void tasks(void)
{
    int sum = 0, order = 0;
#pragma omp parallel /* parallel 1 */
    if (omp_get_thread_num() == 0) {
        for (int i = 0; i < bound; i++) {
            _Alignas(256) int aligned[3] = {i, i, i};
#pragma omp task firstprivate(aligned) /* task 100 */
            add(&sum, aligned[2]);
#pragma omp task depend(inout : order) /* task 100 */
            CHECK(order++ == i);
        }
#pragma omp taskwait /* taskwait 1 */
        CHECK(sum == N * (N - 1) / 2 && order == N);
#pragma omp taskgroup /* taskgroup 1 */
        {
#pragma omp task if (bound < 0) /* task 1 */
            add(&sum, 1);
        }
#pragma omp taskloop grainsize(7) nogroup /* taskloop 1 */
        for (int i = 0; i < bound; i++)
            add(&sum, 1);
    }
#pragma omp task shared(sum) /* task 1 */
    add(&sum, 1);
#pragma omp taskwait /* taskwait 1 */
    CHECK(sum == N * (N - 1) / 2 + N + 2);
}

static void all(void)
{
    exclusion();
    loops();
    shares();
    tasks();
}

MODES(MODE(all))
