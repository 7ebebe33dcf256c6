// SPDX-License-Identifier: BSL-1.0

#include "measurement.hpp"

#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using namespace shared_lines;

constexpr const char* usage =
    "Usage: bench-shared-lines                                   the table\n"
    "       bench-shared-lines WORKLOAD WORKERS TASK_NS [TASKS]  one cell, with its hot spots\n";

const workload& named(std::string_view name)
{
    std::string known;
    for (const workload& each : workloads()) {
        if (each.name == name)
            return each;
        known += std::string("\n  ") + each.name;
    }
    throw std::invalid_argument("'" + std::string(name) + "' is none of these:" + known);
}

unsigned number(std::string_view text, unsigned least, unsigned most)
{
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || value < least || value > most)
        throw std::invalid_argument("'" + std::string(text) + "' is not a number from " +
                                    std::to_string(least) + " to " + std::to_string(most));
    return value;
}

bool print_table()
{
    bool is_sound = true;
    std::puts("| Workload | Empty, 2 workers | 8 | 32 | 2 µs, 2 workers | 8 | 32 |");
    std::puts("|---|--:|--:|--:|--:|--:|--:|");
    for (const workload& each : workloads()) {
        std::printf("| `%s`%s |", each.name, each.known_answer ? " (calibration)" : "");
        for (const int task_ns : {0, 2'000}) {
            for (const std::size_t workers : {2, 8, 32}) {
                std::printf(" ");
                is_sound &= measure({&each, workers, std::chrono::nanoseconds(task_ns)});
                std::printf(" |");
            }
        }
        std::puts("");
    }
    return is_sound;
}

} // namespace

int main(int argc, char** argv)
try {
    if (argc == 1)
        return print_table() ? 0 : 1;
    if (argc != 4 && argc != 5)
        throw std::invalid_argument("wrong arguments");
    measurement wanted{.subject = &named(argv[1]),
                       .workers = number(argv[2], 2, 56), // the rest are for the other threads
                       .task_time = std::chrono::nanoseconds(number(argv[3], 0, 10'000)),
                       .lists_hot_spots = true};
    if (argc == 5)
        wanted.tasks = number(argv[4], 1'000, 10'000'000);
    if (measure(wanted))
        return 0;
    std::puts("");
    return 1;
} catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "bench-shared-lines: %s\n%s", error.what(), usage);
    return 2;
}
