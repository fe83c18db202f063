/* For MPI programs that count their own calls, bytes and messages. */
#pragma once

#include <mpi.h>
#include <pthread.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define NO_STATUSES MPI_STATUSES_IGNORE

static int rank, size;

static struct {
    char name[48];
    long value;
} tallies[512];

static inline void tally(const char *kind, const char *name, long amount)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char key[sizeof tallies->name];
    snprintf(key, sizeof key, "%s:%s", kind, name);
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (*tallies[i].name && strcmp(tallies[i].name, key) != 0)
        i++;
    memcpy(tallies[i].name, key, sizeof key);
    tallies[i].value += amount;
    pthread_mutex_unlock(&lock);
}

/* `to` is a rank of the world. */
static inline void tally_message(int to, long bytes)
{
    char pair[32];
    snprintf(pair, sizeof pair, "%d:%d", rank, to);
    tally("messages", pair, 1);
    tally("volume", pair, bytes);
}

#define MOVE(bytes, name, ...)                         \
    do {                                               \
        CHECK(MPI_##name(__VA_ARGS__) == MPI_SUCCESS); \
        tally("count", "MPI_" #name, 1);               \
        tally("bytes", "MPI_" #name, bytes);           \
    } while (0)
#define CALL(name, ...) MOVE(0, name, __VA_ARGS__)
#define POST(to, bytes, name, ...)      \
    do {                                \
        MOVE(bytes, name, __VA_ARGS__); \
        tally_message(to, bytes);       \
    } while (0)

static inline void begin(int threads)
{
    int provided;
    CALL(Init_thread, NULL, NULL, threads, &provided);
    CHECK(provided >= threads);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
}

static inline void finish(void)
{
    CALL(Finalize);
    for (size_t i = 0; *tallies[i].name; i++) {
        printf("truth %s %ld\n", tallies[i].name, tallies[i].value);
        fflush(stdout); /* a launcher may mix the ranks' output anywhere but in one write */
    }
}
