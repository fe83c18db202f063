// What an export must get right: recursion, inlining, a cold part, threads and page faults.
#include <sys/mman.h>

#include <thread>
#include <utility>

static volatile long sink;

template <typename Count> [[gnu::always_inline]] inline void spin(Count steps)
{
    for (Count i = 0; i < steps; i++)
        sink = sink + i;
}

[[gnu::noinline]] void pong(int depth);

[[gnu::noinline]] void ping(int depth)
{
    spin(2000000L);
    if (depth)
        pong(depth - 1);
    sink = 0;
}

void pong(int depth)
{
    spin(1000000);
    ping(depth);
    sink = 0;
}

[[gnu::noinline]] void descend(std::pair<int, long> work)
{
    spin(work.second);
    if (work.first)
        descend({work.first - 1, work.second});
    sink = 0;
}

[[gnu::noinline, gnu::cold]] void touch()
{
    const long size = 16 << 20, page = 4096;
    auto *bytes = static_cast<char *>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(bytes, size, MADV_NOHUGEPAGE);
    for (long at = 0; at < size; at += page)
        bytes[at] = 1;
}

[[gnu::noinline]] void rarely(bool happens)
{
    if (happens) {
        touch();
        spin(10000000);
    }
}

int main()
{
    std::thread other(ping, 8);
    descend({6, 4000000});
    rarely(true);
    other.join();
}
