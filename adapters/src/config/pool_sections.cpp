// SPDX-License-Identifier: BSL-1.0

#include <spillway/config.hpp>

#include <algorithm>

namespace spillway {

pool_sections::pool_sections(std::vector<std::string> names)
    : is_pool_([names = std::move(names)](std::string_view name) {
          return std::ranges::find(names, name) != names.end();
      })
{
}

pool_sections::pool_sections(std::function<bool(std::string_view name)> is_pool)
    : is_pool_(std::move(is_pool))
{
    if (!is_pool_)
        throw std::invalid_argument("spillway: pool_sections (empty) needs a function");
}

} // namespace spillway
