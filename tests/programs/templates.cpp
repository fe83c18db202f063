// Time in functions with long C++ names, and in exceptions.
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "burn.h"

namespace physics
{
template <typename Storage> struct Grid {
    NOINLINE void relax(const Storage &cells, const std::string &label) const
    {
        burn(60000000 + static_cast<long>(cells.size() + label.size()));
    }
};

NOINLINE void step(int steps)
{
    burn(steps);
}
NOINLINE void step(double steps)
{
    burn(static_cast<long>(steps));
}
NOINLINE void fail()
{
    throw std::runtime_error("expected");
}
} // namespace physics

int main(int argc, char **)
{
    physics::Grid<std::map<std::string, std::vector<double>>>().relax({}, "grid");
    physics::step(argc * 20000000);
    physics::step(argc * 2e7);
    for (int round = 0; round < 30000; round++) {
        try {
            physics::fail();
        } catch (const std::exception &) {
            continue;
        }
    }
    return 0;
}
