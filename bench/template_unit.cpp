// One unit of a program with very much DWARF. The benchmark links many copies of its object file,
// in each of which it has replaced the digits of unit0000.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace unit0000
{
template <int Kind> struct Cell {
    long key;
    double value;
};

template <int Kind> bool operator<(const Cell<Kind> &a, const Cell<Kind> &b)
{
    return std::tie(a.key, a.value) < std::tie(b.key, b.value);
}

template <int Kind> __attribute__((noinline)) double work(int size)
{
    std::vector<Cell<Kind>> cells;
    for (long i = 0; i < size; i++)
        cells.push_back({i * 7919 % (1000 + Kind), static_cast<double>(i)});
    std::sort(cells.begin(), cells.end());
    std::map<Cell<Kind>, std::string> names;
    std::unordered_map<long, std::shared_ptr<Cell<Kind>>> index;
    std::deque<std::function<double(const Cell<Kind> &)>> steps;
    for (const auto &cell : cells) {
        names[cell] = std::to_string(cell.key);
        index[cell.key] = std::make_shared<Cell<Kind>>(cell);
        steps.emplace_back([&index](const Cell<Kind> &at) { return index[at.key]->value; });
    }
    return std::accumulate(steps.begin(), steps.end(), 0.0,
                           [&](double sum, const auto &step) { return sum + step(cells[0]); });
}

template <int... Kinds> double work_on_all(int size, std::integer_sequence<int, Kinds...>)
{
    return (work<Kinds>(size) + ...);
}
} // namespace unit0000

extern "C" double run_unit0000(int size)
{
    return unit0000::work_on_all(size, std::make_integer_sequence<int, 8>());
}
