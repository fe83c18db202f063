#include "mpi/exchange.h"

#include "base/sys.h"

enum {
    TRIPS = 6, // for each point, of which the quickest is kept
    FEW_POINTS = 5,
};

void exchange_open(struct exchange *exchange, bool is_wanted)
{
    const struct mpi_library *mpi = exchange->library;
    int colour = is_wanted ? (int)(exchange->clock >> 33) : mpi->abi.undefined, place = -1;
    handle sharers = 0;
    if (!mpi->Comm_split(mpi->abi.world, colour, 0, &sharers) && is_wanted) {
        mpi->Comm_rank(sharers, &place);
        mpi->Comm_free(&sharers);
    }
    if (mpi->Comm_split(mpi->abi.world, place ? mpi->abi.undefined : 0, 0, &exchange->speakers) ||
        place)
        return;
    mpi->Comm_rank(exchange->speakers, &exchange->speaker);
    mpi->Comm_size(exchange->speakers, &exchange->speaker_count);
}

static void tell(const struct exchange *exchange, int peer, uint64_t word)
{
    const struct mpi_library *mpi = exchange->library;
    mpi->Send(&word, sizeof word, mpi->abi.byte, peer, 0, exchange->speakers);
}

static uint64_t hear(const struct exchange *exchange, int peer)
{
    const struct mpi_library *mpi = exchange->library;
    uint64_t word = 0;
    mpi->Recv(&word, sizeof word, mpi->abi.byte, peer, 0, exchange->speakers,
              mpi->abi.status_ignore);
    return word;
}

static struct clock_point take_point(const struct exchange *exchange, int parent)
{
    struct clock_point best = {.round_trip = INT64_MAX};
    for (int trip = 0; trip < TRIPS; trip++) {
        uint64_t sent = exchange->now();
        tell(exchange, parent, true);
        uint64_t theirs = hear(exchange, parent), round_trip = exchange->now() - sent;
        uint64_t middle = sent + round_trip / 2;
        if ((int64_t)round_trip < best.round_trip)
            best = (struct clock_point){(int64_t)middle, (int64_t)(middle - theirs),
                                        (int64_t)round_trip};
    }
    return best;
}

static size_t ask(const struct exchange *exchange, int parent, struct clock_point *points,
                  size_t most, uint64_t *other)
{
    *other = hear(exchange, parent);
    uint64_t began = exchange->now();
    size_t count = 0;
    while (count < most && (count < FEW_POINTS || !exchange->patience ||
                            exchange->now() - began < exchange->patience)) {
        if (count && exchange->delay)
            sys_sleep(exchange->delay);
        points[count++] = take_point(exchange, parent);
    }
    tell(exchange, parent, false);
    return count;
}

static void answer(const struct exchange *exchange, int child)
{
    tell(exchange, child, exchange->clock);
    while (hear(exchange, child))
        tell(exchange, child, exchange->now());
}

size_t exchange_run(const struct exchange *exchange, struct clock_point *points, size_t most,
                    uint64_t *other)
{
    size_t count = 0;
    int own = exchange->speaker;
    for (int known = 1; known < exchange->speaker_count; known *= 2) {
        if (own < known && own + known < exchange->speaker_count)
            answer(exchange, own + known);
        else if (own >= known && own < 2 * known)
            count = ask(exchange, own - known, points, most, other);
    }
    // Else the others would seem to wait for the speakers in the program's next call.
    exchange->library->Barrier(exchange->library->abi.world);
    return count;
}

void exchange_close(struct exchange *exchange)
{
    if (exchange->speaker_count)
        exchange->library->Comm_free(&exchange->speakers);
    exchange->speaker_count = 0;
}
