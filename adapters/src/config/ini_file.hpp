// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/config.hpp>

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spillway::detail {

struct ini_entry
{
    std::string key; ///< In lower case.
    std::string value;
    std::size_t line;
};

struct ini_section
{
    std::filesystem::path file;
    std::string name;
    std::size_t line;
    std::vector<ini_entry> entries = {};

    const ini_entry* find(std::string_view key) const noexcept;

    /// Throws `config_error`, at the line of `key`, or of the section if it lacks that key.
    [[noreturn]] void refuse(std::string_view key, const std::string& problem) const;
};

/// The sections that are pools: those in `which`, or all of them without it. There is at least one.
/// No two have the same name, nor two entries of one the same key.
/// @throws config_error
std::vector<ini_section> read_ini_file(const std::filesystem::path& file,
                                       const std::optional<pool_sections>& which);

/// `text` without the spaces, and then the pair of quotes, that are round it.
std::string unquoted(std::string text);

/// Throws `config_error`. `line` may be 0.
[[noreturn]] void refuse_file(const std::filesystem::path& file, std::size_t line,
                              const std::string& problem);

} // namespace spillway::detail
