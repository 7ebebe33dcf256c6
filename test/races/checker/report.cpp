// SPDX-License-Identifier: BSL-1.0

#include "report.hpp"

#include "scheduler.hpp"

#include <execinfo.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <deque>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace races::report {
namespace {

struct note
{
    std::string text;
    std::vector<const void*> frames;
};

constexpr std::size_t most_notes = 150;
std::deque<note> notes;

void add_note(const char* text, const void* const* frames, int count)
{
    const int thread = std::exchange(scheduler::current, scheduler::no_thread);
    if (notes.size() == most_notes)
        notes.pop_front();
    notes.push_back({text, std::vector<const void*>(frames, frames + count)});
    scheduler::current = thread;
}

void print_notes()
{
    std::string command = "addr2line -e /proc/" + std::to_string(getpid()) + "/exe";
    for (const note& entry : notes) {
        for (const void* frame : entry.frames)
            command += ' ' + (std::ostringstream()
                              << std::hex << reinterpret_cast<std::uintptr_t>(frame) - 1)
                                 .str();
    }
    std::FILE* const lines = popen(command.c_str(), "r");
    for (const note& entry : notes) {
        std::printf("  %s:", entry.text.c_str());
        char line[1024];
        for (auto left = entry.frames.size(); left > 0 && std::fgets(line, sizeof line, lines);
             --left) {
            const std::string_view path(line, std::strcspn(line, " \n"));
            const bool is_noise = path.starts_with("??") || path.starts_with("/usr/") ||
                                  path.find("races/checker") != path.npos;
            if (!is_noise || entry.frames.size() == 1)
                std::printf(" %s", std::string(path.substr(path.rfind('/') + 1)).c_str());
        }
        std::printf("\n");
    }
    pclose(lines);
}

} // namespace

void note_stack(const char* text)
{
    void* frames[40];
    const int thread = std::exchange(scheduler::current, scheduler::no_thread);
    add_note(text, frames, backtrace(frames, std::size(frames)));
    scheduler::current = thread;
}

void note_place(const char* text, const void* return_address)
{
    add_note(text, &return_address, 1);
}

void finish(const char* reason, std::uint64_t seed)
{
    scheduler::current = scheduler::no_thread;
    std::printf("seed %s: %s\n", std::to_string(seed).c_str(), reason);
    if (is_detailed && !notes.empty())
        print_notes();
    std::fflush(stdout);
    _exit(fault_found);
}

} // namespace races::report
