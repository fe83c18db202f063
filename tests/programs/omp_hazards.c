/* OpenMP programs that a tool could break or misjudge. Each mode checks its own results. */
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <sonde.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static volatile int bound = 100, sink;

NOINLINE void balanced_work(void)
{
    spend(0.1);
}

NOINLINE void serial_work(void)
{
    double start = wall_seconds();
    spend(0.4);
    printf("truth serial %.4f\n", wall_seconds() - start);
}

NOINLINE void balanced_region(void)
{
    double finished[64] = {0}, last = 0;
    int size = 0;
#pragma omp parallel
    {
        balanced_work();
        finished[omp_get_thread_num()] = wall_seconds();
        size = omp_get_num_threads();
    }
    last = wall_seconds();
    for (int i = 0; i < size; i++)
        printf("truth join %.4f\n", last - finished[i]);
}

static void serial_between(void)
{
    balanced_region();
    serial_work();
    balanced_region();
}

static void sleep_between(void)
{
    balanced_region();
    usleep(300000);
    balanced_region();
}

NOINLINE void inner_work(void)
{
    spend(0.03);
}

NOINLINE void inner_region(void)
{
#pragma omp parallel num_threads(2)
    inner_work();
    KEEP_FRAME();
}

NOINLINE void outer_region(int size)
{
    omp_set_num_threads(size);
#pragma omp parallel
    inner_region();
    KEEP_FRAME();
}

static void nested(void)
{
    omp_set_max_active_levels(2);
    for (int size = 1; size <= 3; size++)
        outer_region(size);
    outer_region(2);
}

NOINLINE void task_work(void)
{
    spend(0.004);
}

NOINLINE void create_tasks(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp task
        task_work();
    }
    KEEP_FRAME();
}

NOINLINE void few_tasks(void)
{
    create_tasks(bound / 4);
    KEEP_FRAME();
}

NOINLINE void many_tasks(void)
{
    create_tasks(bound * 3 / 4);
    KEEP_FRAME();
}

NOINLINE void task_region(void)
{
#pragma omp parallel
#pragma omp single
    {
        few_tasks();
#pragma omp task
        many_tasks();
    }
    KEEP_FRAME();
}

static void tasks(void)
{
    task_region();
}

static void tasks_outside(void)
{
    few_tasks();
    many_tasks();
}

NOINLINE long fibonacci(int n)
{
    long a, b;
    if (n < 2) {
        burn(2000);
        return n;
    }
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b) untied
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

static void recursive_tasks(void)
{
#pragma omp parallel
#pragma omp single
    CHECK(fibonacci(22) == 17711);
}

static int dive(int depth)
{
    int result = 0;
    if (depth) {
#pragma omp task shared(result) if (bound < 0)
        result = dive(depth - 1) + 1;
    }
    return result;
}

static int open_deeply(int depth)
{
    int result = 0;
    if (depth) {
#pragma omp parallel num_threads(1)
        result = open_deeply(depth - 1) + 1;
    }
    return result;
}

static void *go_deep(void *unused)
{
#pragma omp parallel
#pragma omp master
    CHECK(dive(5000) == 5000);
    CHECK(open_deeply(700) == 700);
    return unused;
}

static void deep(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 20);
    CHECK(!pthread_create(&thread, &attributes, go_deep, NULL) && !pthread_join(thread, NULL));
    balanced_region();
}

static void reductions(void)
{
    int sum = 0, copied = 0;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 2;
        sum -= 2;
    }
    CHECK(sum == 0);
#pragma omp parallel
    {
        int own = 0;
#pragma omp single copyprivate(own)
        {
            own = 7;
#pragma omp taskgroup task_reduction(+ : sum)
            for (int i = 0; i < bound; i++) {
#pragma omp task in_reduction(+ : sum)
                sum += i;
            }
#pragma omp taskloop reduction(+ : copied) num_tasks(50)
            for (int i = 0; i < bound; i++)
                copied += i;
        }
        CHECK(own == 7);
    }
    CHECK(sum == 4950 && copied == 4950);
}

static void detached(void)
{
    int done = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_event_handle_t event = 0;
#pragma omp task detach(event) shared(done)
        {
            done = 1;
            omp_fulfill_event(event);
        }
#pragma omp taskwait
        CHECK(done);
    }
}

static void cancelled(void)
{
    int reached = 0;
    CHECK(omp_get_cancellation());
    for (int round = 0; round < 50; round++) {
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
        for (int i = 0; i < bound; i++) {
#pragma omp task
            {
#pragma omp cancel taskgroup
            }
        }
#ifndef __clang__ /* whose runtime hangs in these now and then */
#pragma omp parallel
#pragma omp for schedule(dynamic)
        for (int i = 0; i < bound; i++) {
#pragma omp cancel for if (i == 5)
        }
#pragma omp parallel
        {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
            reached = 1;
        }
#endif
    }
    CHECK(!reached);
    balanced_region();
}

NOINLINE void ends_in_barrier(void)
{
    sink = 1;
#pragma omp barrier /* by a jump */
}

NOINLINE void ends_in_region(void)
{
#pragma omp parallel /* by a jump */
    {
        ends_in_barrier();
        if (omp_get_thread_num() == 0)
            task_work();
#pragma omp barrier /* by a jump from the body */
    }
}

static void tail_calls(void)
{
    void (*volatile indirectly)(void) = ends_in_region;
    for (int round = 0; round < bound / 5; round++) {
        ends_in_region();
        indirectly();
    }
}

static void *open_regions(void *unused)
{
    for (int round = 0; round < 200; round++) {
        int size = 0;
#pragma omp parallel num_threads(1 + round % 3) reduction(+ : size)
        size++;
        CHECK(size == 1 + round % 3);
    }
    return unused;
}

/* The openers end while their workers may still be sampled. */
static void passing_openers(void)
{
    for (int round = 0; round < 10; round++) {
        pthread_t threads[2];
        for (int i = 0; i < 2; i++)
            CHECK(!pthread_create(&threads[i], NULL, open_regions, NULL));
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
}

static void barriers(int count)
{
#pragma omp parallel
    for (int i = 0; i < count; i++) {
#pragma omp barrier
    }
}

static void phases(void)
{
    barriers(10);
    sonde_pause();
    barriers(100);
    sonde_resume();
    sonde_mark("second");
    barriers(30);
    sonde_mark("third");
    barriers(5);
}

static void forked(void)
{
    int status;
    for (int i = 0; i < 8; i++) {
        pid_t child = i == 5 ? fork() : 1;
#pragma omp critical
        sink++;
        if (!child) {
            barriers(3);
            exit(0);
        }
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static void killed(void)
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0) {
            serial_work();
            fflush(stdout);
            raise(SIGKILL);
        }
#pragma omp barrier
    }
}

static void rare_long_holds(void)
{
    omp_lock_t lock;
    double held = 0;
    omp_init_lock(&lock);
    for (int i = 1; i <= 2000000; i++) {
        omp_set_lock(&lock);
        if (i % 50000 == 0) {
            held -= wall_seconds();
            spend(0.01);
            held += wall_seconds();
        }
        omp_unset_lock(&lock);
    }
    printf("truth held %.4f\n", held);
}

/* The holder sometimes sleeps, so that the others do too, and must be woken. */
static void one_busy_lock(void)
{
    enum {
        TURNS = 100000
    };
    omp_lock_t lock;
    volatile long entries = 0;
    omp_init_lock(&lock);
#pragma omp parallel
    for (int i = 1; i <= TURNS; i++) {
        omp_set_lock(&lock);
        long seen = entries;
        if (i % 20000 == 0)
            usleep(5000);
        entries = seen + 1;
        omp_unset_lock(&lock);
    }
    CHECK(entries == (long)TURNS * omp_get_max_threads() && omp_test_lock(&lock));
    printf("truth entries %ld\n", entries);
}

/* LLVM 14's runtime then loses some of the first thread's addresses. */
static void loops_with_criticals(void)
{
#pragma omp parallel
    for (int round = 0; round < 3000; round++) {
#pragma omp for schedule(static)
        for (int i = 0; i < bound; i++) {
#pragma omp critical
            sink++;
        }
    }
}

static void exit_in_region(void)
{
#pragma omp parallel
    {
        balanced_work();
#pragma omp barrier
#pragma omp master
        sonde_mark("uneven");
        if (omp_get_thread_num() == 0) {
            serial_work();
            exit(0);
        }
#pragma omp barrier
    }
}

static void dependences(void)
{
    static _Atomic int has_started;
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task depend(out : has_started)
        {
            has_started = 1;
            serial_work();
        }
        while (!has_started)
            usleep(100);
        double start = wall_seconds();
#pragma omp task if (bound < 0) depend(in : has_started)
        printf("truth waited %.4f\n", wall_seconds() - start);
    }
}

NOINLINE void touch(char *pages, int count)
{
    for (long i = 0; i < count; i++)
        pages[i * 4096] = 1;
}

static void faults(void)
{
    static char pages[4][2000 * 4096];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
#pragma omp parallel num_threads(2) /* 1000 faults */
    touch(pages[omp_get_thread_num()], 500);
#pragma omp parallel num_threads(2) /* 4000 faults */
    touch(pages[2 + omp_get_thread_num()], 2000);
}

MODES(MODE(serial_between), MODE(sleep_between), MODE(nested), MODE(tasks), MODE(tasks_outside),
      MODE(recursive_tasks), MODE(deep), MODE(reductions), MODE(detached), MODE(cancelled),
      MODE(tail_calls), MODE(passing_openers), MODE(phases), MODE(forked), MODE(killed),
      MODE(rare_long_holds), MODE(loops_with_criticals), MODE(exit_in_region), MODE(dependences),
      MODE(faults), MODE(one_busy_lock))
