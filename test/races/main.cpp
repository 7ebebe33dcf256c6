// SPDX-License-Identifier: BSL-1.0

#include "checker/report.hpp"
#include "checker/scheduler.hpp"
#include "races.hpp"

#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr const char* usage =
    "Usage: races [RUNS]                         every scenario, and then every mutant\n"
    "       races explore SCENARIO RUNS [MUTANT]\n"
    "       races replay SCENARIO SEED [MUTANT]  one run, with its last switches\n";

constexpr std::uint64_t default_runs = 1000;
constexpr std::uint64_t runs_to_catch_a_mutant = 50'000;

template <class Item>
Item& named(std::string_view name)
{
    std::string known;
    for (Item* item = Item::first; item; item = item->next) {
        if (item->name == name)
            return *item;
        known += std::string("\n  ") + item->name;
    }
    throw std::invalid_argument("'" + std::string(name) + "' is none of these:" + known);
}

std::uint64_t number(std::string_view text)
{
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || value == 0)
        throw std::invalid_argument("'" + std::string(text) + "' is not a positive number");
    return value;
}

/// Returns the exit status of a process that tries these seeds. A run that fails cannot be unwound.
int explore(const races::scenario& chosen, std::uint64_t first_seed, std::uint64_t runs,
            races::mutant* fault)
{
    std::printf("%-36s ", fault ? fault->name : chosen.name);
    std::fflush(stdout);
    if (const pid_t child = fork(); child != 0) {
        int status = 0;
        return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    }

    __libc_single_threaded = 0; // or the standard library would skip its atomics
    for (const int signal : {SIGSEGV, SIGABRT})
        std::signal(signal, [](int) { races::fail("it crashed"); });
    if (!races::report::is_detailed)
        close(STDERR_FILENO); // a mutant may fail an assertion
    // Seed 0 builds the static variables, so that a seed means the same whatever came before it.
    for (auto* each = races::scenario::first; each; each = each->next)
        races::scheduler::run(each->body, 0, false);
    if (fault)
        fault->is_active = true;
    std::uint64_t steps = 0;
    for (std::uint64_t seed = first_seed; seed < first_seed + runs; ++seed)
        steps += races::scheduler::run(chosen.body, seed, runs == 1);
    std::printf("no fault in %s runs of %s steps\n", std::to_string(runs).c_str(),
                std::to_string(steps / runs).c_str());
    std::fflush(stdout);
    _exit(0);
}

int check_everything(std::uint64_t runs)
{
    int failures = 0;
    std::puts("Scenarios, which must pass:");
    for (auto* next = races::scenario::first; next; next = next->next)
        failures += explore(*next, 1, runs, nullptr) != 0;

    std::puts("Mutants, which must be caught:");
    races::report::is_detailed = false;
    for (auto* next = races::mutant::first; next; next = next->next)
        failures += explore(named<races::scenario>(next->hunter), 1, runs_to_catch_a_mutant,
                            next) != races::report::fault_found;

    std::printf("%d failed\n", failures);
    return failures != 0;
}

} // namespace

int main(int argc, char** argv)
try {
    const std::vector<std::string_view> words(argv + 1, argv + argc);
    if (words.size() < 2)
        return check_everything(words.empty() ? default_runs : number(words[0]));
    if (words.size() < 3 || words.size() > 4 || (words[0] != "explore" && words[0] != "replay"))
        throw std::invalid_argument("wrong arguments");

    const auto& chosen = named<races::scenario>(words[1]);
    auto* const fault = words.size() == 4 ? &named<races::mutant>(words[3]) : nullptr;
    return words[0] == "explore" ? explore(chosen, 1, number(words[2]), fault)
                                 : explore(chosen, number(words[2]), 1, fault);
} catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "races: %s\n%s", error.what(), usage);
    return 2;
}
