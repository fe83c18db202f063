// Stresses what threads share, under ThreadSanitizer. Only the main thread may assert, so the
// others count faults. Their counters are relaxed, since a stronger order would hide races.
#include <pthread.h>
#include <sched.h>

#include "format/reader.h"
#include "scratch_file.h"
#include "unwind/recipe_cache.h"

enum {
    THREADS = 4
};

static _Atomic unsigned faults, successes;

static void count(_Atomic unsigned *counter, bool happened)
{
    if (happened)
        atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

static void run_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

enum {
    LOCK_ROUNDS = 20000
};

static struct lock lock;
static unsigned guarded;

static void *take_turns(void *unused)
{
    for (int round = 0; round < LOCK_ROUNDS; round++) {
        if (round % 2 || !lock_try(&lock))
            lock_acquire(&lock);
        unsigned before = guarded;
        if (round % 512 == 0) // so that others find it held, even on one processor
            sched_yield();
        guarded = before + 1;
        lock_release(&lock);
    }
    return unused;
}

TEST(the_lock_excludes_and_wakes)
{
    run_threads(take_turns);
    assert_int_equal(guarded, THREADS * LOCK_ROUNDS);
}

static struct recipe_cache cache;

// More frames than slots, which threads meet in different orders, and many of them with one recipe.
static void *use_recipes(void *thread)
{
    enum {
        FRAMES = 2 * RECIPE_BUCKETS * RECIPE_WAYS
    };
    for (uint64_t i = 0; i < FRAMES; i++) {
        uint64_t address = i ^ (uintptr_t)thread * 1021;
        uint64_t frame = frame_make(FRAME_FIRST_MODULE, address);
        struct recipe expected = {.kind = RECIPE_SIMPLE, .offset = (int32_t)(address / 16)};
        const struct recipe *found = recipe_cache_find(&cache, frame);
        if (!found)
            recipe_cache_add(&cache, frame, &expected);
        count(&successes, found);
        count(&faults, found && (found->kind != expected.kind || found->offset != expected.offset));
    }
    return NULL;
}

TEST(a_recipe_is_whole_when_it_is_found)
{
    faults = successes = 0;
    run_threads(use_recipes);
    assert_int_equal(faults, 0);
    assert_true(successes > 0);
}

enum {
    GENERATIONS = 10,
    SAMPLES = 1500, // by each thread of each generation
    TOTAL = GENERATIONS * THREADS * SAMPLES,
};

static struct data_file file;
static struct stream streams[THREADS];
static _Atomic bool all_written;

// As in the agent, a thread takes any stream that an earlier one has left.
static struct lock pool_lock;
static bool is_taken[THREADS];
static uint64_t written[THREADS];

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
int __real_sys_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
int __wrap_sys_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    uint8_t copy[size + 1];
    for (size_t i = 0; i < size; i++)
        copy[i] = ((const volatile uint8_t *)bytes)[i];
    return __real_sys_write_at(fd, copy, size, offset);
}
// NOLINTEND(bugprone-reserved-identifier)

static size_t take_stream(void)
{
    lock_acquire(&pool_lock);
    size_t index = 0;
    while (is_taken[index])
        index++;
    is_taken[index] = true;
    lock_release(&pool_lock);
    return index;
}

// A stream's nth sample has path n, time 1000 n and weight n n.
static void *write_samples(void *unused)
{
    for (int generation = 0; generation < GENERATIONS; generation++) {
        size_t index = take_stream();
        for (int i = 0; i < SAMPLES; i++) {
            uint64_t n = ++written[index];
            struct record_sample sample = {.path = n, .weights = {n * n}};
            count(&faults, !stream_write_sample(&streams[index], &sample, 1000 * n));
            if (n % 997 == 0)
                stream_flush(&streams[index]);
            if (n % 1999 == 0)
                stream_seal(&streams[index]);
            if (n % 101 == 0)
                sched_yield();
        }
        lock_acquire(&pool_lock);
        is_taken[index] = false;
        lock_release(&pool_lock);
    }
    return unused;
}

static unsigned check_samples(struct chunk *chunk)
{
    unsigned samples = 0;
    uint64_t kind, time = chunk->start_time, n = time / 1000;
    for (struct cursor body; record_next(&chunk->records, &kind, &body); n++, samples++) {
        struct record_sample sample;
        bool decoded = kind == RECORD_SAMPLE && record_decode_sample(body, &sample);
        count(&faults, !decoded || sample.path != n || sample.weights[0] != n * n ||
                           (time += sample.delay) != 1000 * n);
    }
    return samples;
}

// Through a mapping of its own, as a report does. Returns the number of samples.
static unsigned check_file(void)
{
    struct stat status;
    int fd = open(file.path, O_RDONLY);
    size_t size = fstat(fd, &status) ? 0 : (size_t)status.st_size;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) : NULL;
    struct chunk_scan scan = {.bytes = bytes, .size = size};
    uint32_t sequences[THREADS] = {0}, samples = 0;
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        count(&faults, chunk.sequence != sequences[chunk.writer % THREADS]++);
        samples += check_samples(&chunk);
        count(&faults, chunk.records.failed && !scan.cut);
    }
    bool has_grown = fstat(fd, &status) == 0 && (size_t)status.st_size > size;
    count(&faults, scan.damaged != (scan.cut && has_grown));
    close(fd);
    if (size)
        munmap(bytes, size);
    return samples;
}

// Through the writer's own addresses, by which the sanitizer knows the memory. The lock keeps a
// buffer from being reused, but not its writer from going on.
static void check_current_chunk(const struct stream *stream)
{
    lock_acquire(&file.lock);
    if (stream->chunk) {
        struct chunk_scan scan = {.bytes = (const uint8_t *)stream->chunk,
                                  .size = sizeof *stream->chunk + stream->chunk->capacity};
        struct chunk chunk;
        bool found = chunk_next(&scan, &chunk);
        count(&successes, found && check_samples(&chunk));
        count(&faults, !found || chunk.records.failed);
    }
    lock_release(&file.lock);
}

// Settling shortens a mapped file, and a mapping of the part that went would raise SIGBUS.
static pthread_mutex_t size_mutex = PTHREAD_MUTEX_INITIALIZER;

static void settle(void)
{
    pthread_mutex_lock(&size_mutex);
    data_file_settle(&file);
    pthread_mutex_unlock(&size_mutex);
}

static void *keep_settling(void *unused)
{
    while (!atomic_load_explicit(&all_written, memory_order_relaxed)) {
        settle();
        for (int i = 0; i < THREADS; i++)
            check_current_chunk(&streams[i]);
        usleep(200);
    }
    return unused;
}

static void *keep_reading(void *unused)
{
    for (unsigned before = 0; !atomic_load_explicit(&all_written, memory_order_relaxed);) {
        if (file.mode == WRITE_MAPPED)
            pthread_mutex_lock(&size_mutex);
        unsigned samples = check_file();
        if (file.mode == WRITE_MAPPED)
            pthread_mutex_unlock(&size_mutex);
        count(&faults, samples < before);
        before = samples;
        usleep(200);
    }
    return unused;
}

static void write_while_others_look(enum write_mode mode)
{
    faults = successes = 0;
    all_written = false;
    scratch_file_create(&file, mode);
    for (uint32_t i = 0; i < THREADS; i++) {
        stream_init(&streams[i], &file, STREAM_SAMPLES, i);
        written[i] = 0;
    }
    pthread_t settler, reader;
    assert_int_equal(pthread_create(&settler, NULL, keep_settling, NULL), 0);
    assert_int_equal(pthread_create(&reader, NULL, keep_reading, NULL), 0);
    run_threads(write_samples);
    settle();
    all_written = true;
    pthread_join(settler, NULL);
    pthread_join(reader, NULL);
    unsigned samples = check_file();
    scratch_file_remove(&file);
    assert_int_equal(samples, TOTAL);
    assert_int_equal(faults, 0);
    assert_true(successes > 0);
}

TEST(mapped_chunks_are_whole_for_every_observer)
{
    write_while_others_look(WRITE_MAPPED);
}

TEST(buffered_chunks_are_whole_for_every_observer)
{
    write_while_others_look(WRITE_BUFFERED);
}

RUN_TESTS(CASE(the_lock_excludes_and_wakes), CASE(a_recipe_is_whole_when_it_is_found),
          CASE(mapped_chunks_are_whole_for_every_observer),
          CASE(buffered_chunks_are_whole_for_every_observer))
