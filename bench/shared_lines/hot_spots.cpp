// SPDX-License-Identifier: BSL-1.0

#include "hot_spots.hpp"

#include "test/races/races.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>
#include <string_view>

namespace shared_lines {
namespace {

struct hot_spot
{
    std::uintptr_t address;
    std::uint64_t writes;
};

hot_spot hot_spots[1 << 14]; // more than the program has writes

void print_source_lines(std::uintptr_t address)
{
    char text[1024];
    std::snprintf(text, sizeof text, "addr2line -i -e /proc/%d/exe %zx", getpid(), address - 1);
    std::FILE* const answer = popen(text, "r");
    races::expect(answer != nullptr, "addr2line cannot be started");
    constexpr int most_frames = 4;
    int frames = 0;
    const char* name = "?";
    while (frames < most_frames && std::fgets(text, sizeof text, answer)) {
        text[std::strcspn(text, " \n")] = '\0';
        const std::string_view path = text;
        name = text + (path.rfind('/') + 1);
        if (!path.starts_with("/usr/"))
            std::printf("%s%s", frames++ == 0 ? "" : " < ", name);
    }
    std::puts(frames == 0 ? name : "");
    pclose(answer);
}

} // namespace

void note_hot_spot(const void* return_address) noexcept
{
    const auto address = reinterpret_cast<std::uintptr_t>(return_address);
    for (std::size_t slot = address;; ++slot) {
        hot_spot& found = hot_spots[slot % std::size(hot_spots)];
        if (found.address == 0 || found.address == address) {
            found = {address, found.writes + 1};
            return;
        }
    }
}

void print_hot_spots(std::uint64_t tasks)
{
    std::ranges::sort(hot_spots, std::greater(), &hot_spot::writes);
    for (const hot_spot& each : std::span(hot_spots).first(12)) {
        if (each.writes == 0)
            break;
        std::printf("%8.4f  ", static_cast<double>(each.writes) / static_cast<double>(tasks));
        print_source_lines(each.address);
    }
}

} // namespace shared_lines
