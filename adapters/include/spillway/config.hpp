// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/pool.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace spillway {

/// A file that was refused. `what()` is one printable line: `FILE:LINE: pool "NAME": PROBLEM`.
/// It shows invisible characters as `\xNN` or `\u{NNNN}`.
class SPILLWAY_DECL config_error : public std::runtime_error
{
public:
    config_error(const std::string& message, std::size_t line) : runtime_error(message), line_(line)
    {
    }

    /// From 1; or 0 when no line is to blame.
    std::size_t line() const noexcept { return line_; }

private:
    std::size_t line_;
};

/// Says which sections are pools, in a file that also has the application's own.
class SPILLWAY_DECL pool_sections
{
public:
    /// The sections with these names.
    explicit pool_sections(std::vector<std::string> names);

    /// The sections whose names `is_pool` accepts. It is called on every reload too.
    /// @throws std::invalid_argument if it is empty.
    explicit pool_sections(std::function<bool(std::string_view name)> is_pool);

    bool contains(std::string_view name) const { return is_pool_(name); }

private:
    std::function<bool(std::string_view)> is_pool_;
};

/// Makes and owns a pool for each section of an INI file. See docs/configuration.md for the keys.
/// The pools are destroyed from the last in the file to the first.
///
/// Thread safety: every member but the destructor may be called from any thread at any time.
class SPILLWAY_DECL configured_pools
{
public:
    /// Adds what a file cannot say, such as hooks. It is called for each pool on every reload too,
    /// but then only the settings that can change live are taken from its result.
    using adjustment = std::function<options(options)>;

    /// @throws config_error if anything in the file is wrong.
    explicit configured_pools(std::filesystem::path file, adjustment adjust = {});

    /// For a file that is shared with the application. Only the sections in `which` are read.
    /// @throws config_error if anything in those is wrong, or the file has none of them.
    configured_pools(std::filesystem::path file, pool_sections which, adjustment adjust = {});

    configured_pools(const configured_pools&) = delete;
    configured_pools& operator=(const configured_pools&) = delete;
    ~configured_pools();

    /// The pool of the section `name`.
    /// @throws config_error if the file has no such section.
    pool& at(std::string_view name) const;

    /// Every pool, in the order of the file.
    std::vector<std::reference_wrapper<pool>> all() const;

    /// Reads the file again and reconfigures the pools. Returns a printable line for each setting
    /// that changed.
    /// @throws config_error if anything that is read is wrong, or needs a restart. No pool has
    /// then been changed.
    std::vector<std::string> reload();

private:
    struct state;
    std::unique_ptr<state> state_;
};

} // namespace spillway
