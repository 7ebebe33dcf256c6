// SPDX-License-Identifier: BSL-1.0
#include "base/platform/cgroup.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace spillway::detail {
namespace {

enum class cgroup_version : std::uint8_t { v1, v2 };

struct cgroup_mount
{
    cgroup_version version;
    std::filesystem::path top_group; // a container mounts its own group, not the hierarchy's root
    std::filesystem::path mount_point;
};

bool lists_cpu_controller(const std::string& comma_separated)
{
    return (',' + comma_separated + ',').find(",cpu,") != std::string::npos;
}

// The kernel writes a space, tab, newline or backslash in a mount's path as three octal digits.
std::string unescape_mount_path(std::string_view text)
{
    std::string path;
    while (!text.empty()) {
        unsigned char code = 0;
        const bool escaped = text.size() >= 4 && text[0] == '\\' &&
                             std::from_chars(&text[1], &text[3] + 1, code, 8).ptr == &text[3] + 1;
        path += escaped ? static_cast<char>(code) : text[0];
        text.remove_prefix(escaped ? 4 : 1);
    }
    return path;
}

// A line is "id parent device root mount-point options [tags...] - type source super-options".
std::vector<cgroup_mount> cpu_cgroup_mounts(const std::filesystem::path& root)
{
    std::vector<cgroup_mount> mounts;
    std::ifstream file(root / "proc/self/mountinfo");
    for (std::string line; std::getline(file, line);) {
        const auto separator = line.find(" - ");
        if (separator == std::string::npos)
            continue;
        std::string skipped, top_group, mount_point, type, options;
        std::istringstream(line) >> skipped >> skipped >> skipped >> top_group >> mount_point;
        std::istringstream(line.substr(separator)) >> skipped >> type >> skipped >> options;
        if (type == "cgroup2" || (type == "cgroup" && lists_cpu_controller(options)))
            mounts.push_back({type == "cgroup2" ? cgroup_version::v2 : cgroup_version::v1,
                              unescape_mount_path(top_group), unescape_mount_path(mount_point)});
    }
    return mounts;
}

// A line is "id:controllers:group", and the v2 hierarchy names no controller.
std::filesystem::path own_cgroup(const std::filesystem::path& root, cgroup_version version)
{
    std::ifstream file(root / "proc/self/cgroup");
    std::string id, controllers, group;
    while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
           std::getline(file, group)) {
        if (version == cgroup_version::v2 ? controllers.empty() : lists_cpu_controller(controllers))
            return group;
    }
    return {};
}

// No quota is "max" in v2 and -1 in v1.
std::optional<std::size_t> cgroup_quota(const std::filesystem::path& folder, cgroup_version version)
{
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (version == cgroup_version::v2) {
        std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0)
        return std::nullopt;
    return static_cast<std::size_t>((quota - 1) / period + 1);
}

} // namespace

std::optional<std::size_t> cgroup_cpu_limit(const std::filesystem::path& root)
{
    std::optional<std::size_t> limit;
    for (const auto& mount : cpu_cgroup_mounts(root)) {
        const auto group = own_cgroup(root, mount.version).lexically_relative(mount.top_group);
        if (group.empty() || *group.begin() == "..")
            continue; // this mount shows a part of the hierarchy that we are not in

        auto folder = root / mount.mount_point.relative_path();
        for (const auto& step : "." / group) {
            folder /= step;
            if (const auto quota = cgroup_quota(folder, mount.version))
                limit = std::min(*quota, limit.value_or(*quota));
        }
    }
    return limit;
}

} // namespace spillway::detail
