// Keeps the loader's and the allocator's locks busy in many threads.
// Usage: loader_storm exceptions|thread_data LIBRARY...
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "burn.h"

namespace
{
std::atomic<bool> done;
std::vector<const char *> libraries;

void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library || reinterpret_cast<int (*)()>(dlsym(library, "touch"))() == 1000)
        std::abort();
    return library;
}

void load_and_unload()
{
    std::vector<void *> loaded;
    loaded.reserve(libraries.size());
    for (const char *path : libraries)
        loaded.push_back(load(path));
    for (void *library : loaded)
        dlclose(library);
}

void throw_and_catch()
{
    try {
        throw std::runtime_error("expected");
    } catch (const std::runtime_error &) {
        burn(10);
    }
}

void list_libraries()
{
    dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return burn(300), 0; }, nullptr);
}

void allocate_in_fresh_thread()
{
    std::thread([] {
        for (size_t i = 0; i < 3000; i++) {
            void *volatile block = std::malloc(2000 + i); // too large for the lock-free cache
            std::free(block);
        }
    }).join();
}
} // namespace

extern "C" NOINLINE void work()
{
    double start = cpu_seconds();
    burn(60000000);
    std::printf("truth work %.4f\n", cpu_seconds() - start);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    libraries.assign(argv + 2, argv + argc);
    std::vector<void (*)()> jobs = {load_and_unload, allocate_in_fresh_thread};
    if (std::string(argv[1]) == "exceptions")
        jobs = {load_and_unload, throw_and_catch, list_libraries};
    std::vector<std::thread> threads;
    for (size_t i = 0; i < 3 * jobs.size(); i++)
        threads.emplace_back([job = jobs[i % jobs.size()]] {
            while (!done)
                job();
        });
    while (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.4)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    done = true;
    for (std::thread &thread : threads)
        thread.join();
    work();
    return 0;
}
