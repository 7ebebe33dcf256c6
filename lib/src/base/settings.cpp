// SPDX-License-Identifier: BSL-1.0

#include "base/settings.hpp"

#include "base/platform/system.hpp"

#include <spillway/cpu_count.hpp>

#include <algorithm>
#include <stdexcept>

namespace spillway {
namespace detail {
namespace {

constexpr std::size_t most_threads = std::size_t{1} << 22; // Linux has no more thread ids
constexpr std::size_t smallest_stack = std::size_t{32} << 10;

std::string text_of(duration value)
{
    using namespace std::chrono_literals;
    if (value % 1s == 0s)
        return std::to_string(value / 1s) + "s";
    if (value % 1ms == 0s)
        return std::to_string(value / 1ms) + "ms";
    return std::to_string(value / 1ns) + "ns";
}

void resolve_affinity(std::vector<unsigned>& cpus)
{
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
    if (!cpus.empty())
        require_within("cpu_affinity", cpus.back(), 0, platform::cpu_limit - 1);
}

void resolve_threads(options& settings, std::size_t fewest_threads)
{
    if (settings.core_threads)
        require_within("core_threads", *settings.core_threads, 0, most_threads);
    if (settings.max_threads)
        require_within("max_threads", *settings.max_threads, fewest_threads, most_threads);

    const bool is_adaptive = settings.growth == growth_order::adaptive;
    if (is_adaptive && !settings.core_threads)
        settings.core_threads = 1;
    const std::size_t cpus =
        settings.cpu_affinity.empty() ? most_threads : settings.cpu_affinity.size();
    const std::size_t core =
        settings.core_threads
            ? *settings.core_threads
            : std::min({available_cpus(), cpus, settings.max_threads.value_or(most_threads)});
    const std::size_t max = settings.max_threads.value_or(std::max(core, fewest_threads));
    if (core > max)
        throw_invalid("core_threads", std::to_string(core),
                      "is above max_threads (" + std::to_string(max) + ")");
    if (is_adaptive && max <= std::max<std::size_t>(core, 1))
        throw_invalid("max_threads", std::to_string(max),
                      "leaves growth_order::adaptive no room to grow; it must be above 1, and "
                      "above core_threads (" +
                          std::to_string(core) + ")");
    if (!settings.queue.capacity() && settings.growth == growth_order::queue_first &&
        max > std::max<std::size_t>(core, 1))
        throw_invalid("max_threads", std::to_string(max),
                      "can never be reached, as an unbounded queue never fills; use a bounded "
                      "queue, or growth_order::threads_first, or raise core_threads (" +
                          std::to_string(core) + ")");
    settings.core_threads = core;
    settings.max_threads = max;
}

} // namespace

void throw_invalid(std::string_view field, const std::string& value, std::string_view problem)
{
    throw std::invalid_argument("spillway: " + std::string(field) + " (" + value + ") " +
                                std::string(problem));
}

void require_within(std::string_view field, std::size_t value, std::size_t least, std::size_t most)
{
    if (const auto as_signed = static_cast<std::ptrdiff_t>(value); as_signed < 0)
        throw_invalid(field, std::to_string(as_signed), "is negative");
    if (value < least || value > most)
        throw_invalid(field, std::to_string(value),
                      "must be from " + std::to_string(least) + " to " + std::to_string(most));
}

void require_not_negative(std::string_view field, duration value)
{
    if (value < duration::zero())
        throw_invalid(field, text_of(value), "is negative; for no limit, use duration::max()");
}

void require_positive(std::string_view field, duration value)
{
    if (value <= duration::zero())
        throw_invalid(field, text_of(value), "must be positive");
}

options resolve(options settings, std::size_t fewest_threads)
{
    resolve_affinity(settings.cpu_affinity);
    resolve_threads(settings, fewest_threads);
    require_not_negative("keep_alive", settings.keep_alive);
    require_within("max_waiting", settings.max_waiting, 0, largest_count);
    require_within("permits", settings.permits, 1, largest_count);
    require_positive("max_queue_time", settings.max_queue_time);
    require_not_negative("shutdown_grace", settings.shutdown_grace);
    if (settings.stack_size != 0)
        require_within("stack_size", settings.stack_size, smallest_stack, largest_count);
    if (settings.niceness && (*settings.niceness < -20 || *settings.niceness > 19))
        throw_invalid("niceness", std::to_string(*settings.niceness), "must be from -20 to 19");
    return settings;
}

} // namespace detail

options validate(options settings)
{
    return detail::resolve(std::move(settings), 1);
}

} // namespace spillway
