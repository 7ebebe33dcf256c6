// SPDX-License-Identifier: BSL-1.0

#include "values.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/value_semantic.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <stdexcept>
#include <utility>

namespace spillway::detail {
namespace {

using namespace std::chrono_literals;

struct time_unit
{
    duration length;
    std::array<std::string_view, 6> names;
};

constexpr std::array time_units{
    time_unit{24h, {"d", "day", "days"}},
    time_unit{1h, {"h", "hr", "hrs", "hour", "hours"}},
    time_unit{1min, {"min", "m", "mins", "minute", "minutes"}},
    time_unit{1s, {"s", "sec", "secs", "second", "seconds"}},
    time_unit{1ms, {"ms", "msec", "millis", "millisecond", "milliseconds"}},
    time_unit{1us, {"us", "\xc2\xb5s", "\xce\xbcs", "usec", "microsecond", "microseconds"}},
    time_unit{1ns, {"ns", "nsec", "nanosecond", "nanoseconds"}},
};

template <class Integer>
void read_integer(std::string_view text, Integer& number)
{
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc::result_out_of_range)
        throw std::invalid_argument("is too large");
    if (error != std::errc() || end != text.data() + text.size())
        throw std::invalid_argument("is not a whole number; write digits only");
}

void refuse_if_negative(std::string_view text)
{
    if (text.starts_with('-'))
        throw std::invalid_argument("is negative");
}

// Removes and returns the start of `text`, up to position `end`, and skips the spaces after it.
std::string_view take_until(std::string_view& text, std::size_t end)
{
    const std::string_view taken = text.substr(0, end);
    text.remove_prefix(std::min(text.find_first_not_of(" \t", taken.size()), text.size()));
    return taken;
}

// Takes one number and its unit from `text`, and returns them in ticks.
long double take_time(std::string_view& text, std::set<duration>& units_seen)
{
    const std::string_view digits = take_until(text, text.find_first_not_of("0123456789."));
    const std::string_view name = take_until(text, text.find_first_of("0123456789. \t"));
    const auto* const unit = std::ranges::find_if(time_units, [&](const time_unit& known) {
        return !name.empty() && std::ranges::count(known.names, name) > 0;
    });
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size() || unit == time_units.end())
        throw std::invalid_argument(
            "is not a time; write a number and a unit, such as 30s, 500 ms or 1.5 min, or never");
    // Likely an old value left beside a new one, and nobody means their sum.
    if (!units_seen.insert(unit->length).second)
        throw std::invalid_argument(
            "has the same unit twice; write one time, such as 90s or 1min 30s");
    return static_cast<long double>(number) * static_cast<long double>(unit->length.count());
}

// In the order of the enumeration.
constexpr std::array<std::string_view, 3> growth_names{"queue_first", "threads_first", "adaptive"};

constexpr const char* not_a_cpu_list =
    "is not a list of CPUs; write numbers and ranges with commas between them, such as 0-3, 8";

unsigned take_cpu(std::string_view& text)
{
    const std::string_view digits = take_until(text, text.find_first_not_of("0123456789"));
    if (digits.empty())
        throw std::invalid_argument(not_a_cpu_list);
    unsigned cpu = 0;
    read_integer(digits, cpu);
    return cpu;
}

void check_cpu(unsigned cpu)
{
    validate({.queue = unbounded(), .cpu_affinity = {cpu}});
}

bool take_mark(std::string_view& text, char mark)
{
    return text.starts_with(mark) && !take_until(text, 1).empty();
}

} // namespace

std::string lower_case(const std::string& text)
{
    return boost::to_lower_copy(text, std::locale::classic());
}

void read_value(const std::string& text, std::size_t& count)
{
    refuse_if_negative(text);
    std::ptrdiff_t number = 0; // the core takes anything larger for a negative number
    read_integer(text, number);
    count = static_cast<std::size_t>(number);
}

void read_value(const std::string& text, int& number)
{
    read_integer(text, number);
}

void read_value(const std::string& text, bool& on)
{
    try {
        boost::any value;
        boost::program_options::validate(value, std::vector{text}, &on, 0);
        on = boost::any_cast<bool>(value);
    } catch (const boost::program_options::error&) {
        throw std::invalid_argument("is not true or false");
    }
}

void read_value(const std::string& text, duration& span)
{
    refuse_if_negative(text);
    const std::string lower = lower_case(text);
    if (lower == "never" || lower == "0") {
        span = lower == "0" ? duration::zero() : duration::max();
        return;
    }
    long double ticks = 0;
    std::set<duration> units_seen;
    std::string_view rest = lower;
    do
        ticks += take_time(rest, units_seen);
    while (!rest.empty());
    if (ticks >= static_cast<long double>(duration::max().count()))
        throw std::invalid_argument("is too long; for no limit, write never");
    span = duration(std::llround(ticks));
}

void read_value(const std::string& text, growth_order& order)
{
    const auto* const name = std::ranges::find(growth_names, lower_case(text));
    if (name == growth_names.end())
        throw std::invalid_argument("is not queue_first, threads_first or adaptive");
    order = static_cast<growth_order>(name - growth_names.begin());
}

void read_value(const std::string& text, std::vector<unsigned>& cpus)
{
    std::vector<std::pair<unsigned, unsigned>> ranges;
    unsigned highest = 0;
    std::string_view rest = text;
    take_until(rest, 0);
    do {
        const unsigned first = take_cpu(rest);
        const unsigned last = take_mark(rest, '-') ? take_cpu(rest) : first;
        if (last < first) {
            check_cpu(first); // or the advice would be refused in its turn
            throw std::invalid_argument("has a range that runs backwards; write " +
                                        std::to_string(last) + '-' + std::to_string(first));
        }
        ranges.emplace_back(first, last);
        highest = std::max(highest, last);
    } while (take_mark(rest, ','));
    if (!rest.empty())
        throw std::invalid_argument(not_a_cpu_list);

    // The core's limit comes first, and no CPU is listed twice, so that no text takes much memory.
    check_cpu(highest);
    std::ranges::sort(ranges);
    cpus.clear();
    for (const auto& [first, last] : ranges) {
        for (unsigned cpu = cpus.empty() ? first : std::max(first, cpus.back() + 1); cpu <= last;
             ++cpu)
            cpus.push_back(cpu);
    }
}

std::string written(std::size_t count)
{
    return std::to_string(count);
}

std::string written(int number)
{
    return std::to_string(number);
}

std::string written(bool on)
{
    return on ? "true" : "false";
}

std::string written(duration span)
{
    if (span == duration::max() || span == duration::zero())
        return span == duration::zero() ? "0" : "never";
    const auto* const unit = std::ranges::find_if(
        time_units, [span](const time_unit& known) { return span % known.length == 0s; });
    return std::to_string(span / unit->length) + std::string(unit->names.front());
}

std::string written(growth_order order)
{
    return std::string(growth_names.at(static_cast<std::size_t>(order)));
}

std::string written(const std::vector<unsigned>& cpus)
{
    std::string text;
    for (auto first = cpus.begin(); first != cpus.end();) {
        auto last = first;
        while (last + 1 != cpus.end() && last[1] == *last + 1)
            ++last;
        text.append(text.empty() ? "" : ", ").append(std::to_string(*first));
        if (last != first)
            text.append("-").append(std::to_string(*last));
        first = last + 1;
    }
    return text.empty() ? "the default" : text;
}

} // namespace spillway::detail
