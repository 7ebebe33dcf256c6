// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>
#include <spillway/options.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace spillway::detail {

/// `settings` with the thread counts filled in.
/// @throws std::invalid_argument
options resolve(options settings, std::size_t fewest_threads);

/// @throws std::invalid_argument that names `field` and gives `value` and `problem`.
[[noreturn]] void throw_invalid(std::string_view field, const std::string& value,
                                std::string_view problem);

void require_within(std::string_view field, std::size_t value, std::size_t least, std::size_t most);
void require_not_negative(std::string_view field, duration value);
void require_positive(std::string_view field, duration value);

/// The largest capacity, count or size that an option may have.
inline constexpr std::size_t largest_count = PTRDIFF_MAX / 4;

} // namespace spillway::detail
