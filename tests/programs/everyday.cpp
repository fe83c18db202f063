/* Faults as they come in ordinary C++, where the library's templates stand between the program and
 * the cost. A comment "here: MODE" marks the line that a finding should name.
 * Usage: everyday MODE [repaired] */
#include <sched.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "timed.h"

static bool repaired;
static std::mutex mutex;
static std::atomic<long> counter;
static volatile long sink;

/* Beside other work, the scheduler would leave both threads on one processor for a while. */
static void take_processor(int turn)
{
    cpu_set_t allowed, own;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&own);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && !turn--)
            CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
}

static void in_two_threads(void (*work)(int))
{
    auto start = [work](int id) {
        take_processor(id);
        work(id);
    };
    std::thread first(start, 0), second(start, 1);
    first.join();
    second.join();
}

WHOLE void hold(int)
{
    for (int i = 0; i < 15; i++) {
        burn_for(repaired ? 0.01 : 0);
        std::lock_guard<std::mutex> guard(mutex); // here: hold
        burn_for(repaired ? 0 : 0.01);
    }
}

WHOLE void tally(int)
{
    for (double end = wall_seconds() + 0.3; wall_seconds() < end;) {
        for (int i = 0; i < 1000 && !repaired; i++) {
            std::lock_guard<std::mutex> guard(mutex); // here: tally
            burn(20);
        }
        burn(1000);
    }
}

WHOLE void count(int)
{
    for (double end = cpu_seconds() + 0.15; cpu_seconds() < end; burn(100))
        for (int i = 0; i < 10000 && !repaired; i++)
            counter++; // here: count
}

WHOLE void shard(int id)
{
    burn_for(repaired ? 0.15 : id ? 0.27 : 0.03); // here: shard
}

WHOLE void gather(std::vector<int> &neighbours)
{
    for (int i = 0; i < 12; i++)
        neighbours.push_back(i); // here: gather
}

WHOLE void bucket(const std::vector<unsigned long> &keys, unsigned long size)
{
    for (unsigned long key : keys)
        sink = static_cast<long>(repaired ? key & (size - 1) : key % size); // here: bucket
}

WHOLE void nap()
{
    burn_for(0.03);
    if (!repaired)
        std::this_thread::sleep_for(std::chrono::milliseconds(60)); // here: nap
}

WHOLE void wave(std::vector<double> &values)
{
    for (double &value : values)
        value = repaired ? 1 - value : std::cos(value); // here: wave
}

WHOLE void grow()
{
    for (int i = 0; i < 100000; i++)
        sink = (long)new std::vector<char>(1000);
}

int main(int argc, char **argv)
{
    std::string mode = argv[1];
    repaired = argc > 2;
    void (*team)(int) = mode == "hold"    ? hold
                        : mode == "tally" ? tally
                        : mode == "count" ? count
                        : mode == "shard" ? shard
                                          : nullptr;
    std::vector<int> kept;
    std::vector<unsigned long> keys(1000, -1UL / 3);
    std::vector<double> values(1000, 0.5);
    if (team)
        in_two_threads(team);
    if (mode == "grow")
        grow();
    for (double end = cpu_seconds() + 0.15; !team && cpu_seconds() < end;) {
        for (int i = 0; mode == "gather" && i < 1000; i++) {
            std::vector<int> fresh;
            kept.clear();
            gather(repaired ? kept : fresh);
        }
        for (int i = 0; mode == "bucket" && i < 100; i++)
            bucket(keys, 1024);
        for (int i = 0; mode == "wave" && i < 100; i++)
            wave(values);
        if (mode == "nap")
            nap();
    }
}
