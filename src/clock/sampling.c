#include "clock/sampling.h"

#include "agent/identity.h"
#include "base/sys.h"
#include "mpi/exchange.h"

struct batch {
    uint64_t clock, other, count;
    struct clock_point points[];
};

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return sys_nanoseconds(time);
}

void sampling_run(const struct team *team, size_t points, uint64_t delay, uint32_t series,
                  struct clock_pairs *pairs)
{
    const struct mpi_library *mpi = &team->library;
    struct exchange *exchange = &(struct exchange){mpi, identity_clock(), now, delay};
    int size = (int)(sizeof(struct batch) + points * sizeof(struct clock_point));
    SCOPED_FREE struct batch *batch = memory_array(1, (size_t)size);
    exchange_open(exchange, true);
    batch->clock = exchange->clock;
    batch->count = exchange_run(exchange, batch->points, points, &batch->other);
    if (exchange->speaker)
        mpi->Send(batch, size, mpi->abi.byte, 0, 0, exchange->speakers);
    for (int speaker = 1; !team->rank && speaker < exchange->speaker_count; speaker++) {
        mpi->Recv(batch, size, mpi->abi.byte, speaker, 0, exchange->speakers,
                  mpi->abi.status_ignore);
        struct clock_pair *pair = clock_pairs_get(pairs, batch->clock, batch->other);
        for (size_t i = 0; i < batch->count && i < points; i++)
            *VECTOR_ADD(&pair->samples) = (struct clock_sample){batch->points[i], series};
    }
    exchange_close(exchange);
}
