// Tasks whose data has constructors and an alignment of its own. It checks that each copy is made
// and destroyed once.
#include <atomic>
#include <string>

#include "burn.h"

namespace
{
std::atomic<int> alive, copies, sum;

class Counted
{
  public:
    Counted()
    {
        alive++;
    }
    Counted(const Counted &other) : text(other.text)
    {
        alive++;
        copies++;
        burn(100000);
    }
    Counted &operator=(const Counted &) = delete;
    ~Counted()
    {
        alive--;
    }
    int size() const
    {
        return static_cast<int>(text.size());
    }

  private:
    std::string text = std::string(100, 'x');
};

// The load faults unless its address is aligned.
int first_of(const double *values)
{
    __asm__ volatile("movapd %0, %%xmm0" : : "m"(*values) : "xmm0");
    return static_cast<int>(*values);
}
} // namespace

int main()
{
    {
        Counted original;
        alignas(64) double aligned[8] = {1};
#pragma omp parallel
#pragma omp single
        {
            for (int i = 0; i < 200; i++) {
#pragma omp task firstprivate(original, aligned)
                sum += original.size() + first_of(aligned);
            }
#pragma omp taskloop firstprivate(original) num_tasks(10)
            for (int i = 0; i < 100; i++)
                sum += original.size();
        }
    }
    return alive != 0 || copies < 210 || sum != 200 * 101 + 100 * 100;
}
