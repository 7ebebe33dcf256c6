// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/options.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// Values as people write them. `read_value` throws `std::invalid_argument` with words that can
// follow the value, such as "is negative"; `written` gives text that it reads back.

namespace spillway::detail {

void read_value(const std::string& text, std::size_t& count);
void read_value(const std::string& text, int& number);
void read_value(const std::string& text, bool& on);
void read_value(const std::string& text, duration& span);
void read_value(const std::string& text, growth_order& order);
void read_value(const std::string& text, std::vector<unsigned>& cpus);

template <class T>
void read_value(const std::string& text, std::optional<T>& value)
{
    read_value(text, value.emplace());
}

std::string written(std::size_t count);
std::string written(int number);
std::string written(bool on);
std::string written(duration span);
std::string written(growth_order order);
std::string written(const std::vector<unsigned>& cpus); ///< They must be in order.

template <class T>
std::string written(const std::optional<T>& value)
{
    return value ? written(*value) : "the default";
}

std::string lower_case(const std::string& text);

} // namespace spillway::detail
