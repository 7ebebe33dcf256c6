// SPDX-License-Identifier: BSL-1.0

#include "base/platform/thread_activity.hpp"

#include "base/process_wide.hpp"

#include "base/platform/system.hpp"

#ifdef SPILLWAY_USES_LINUX
#include <unistd.h>

#include <fstream>
#include <sstream>
#endif

namespace spillway::detail::platform {

#ifdef SPILLWAY_USES_LINUX

int id_of_this_thread() noexcept
{
    struct known_id
    {
        int id;
        unsigned generation;
    };
    thread_local constinit known_id own{};
    if (const unsigned generation = fork_generation(); own.id == 0 || own.generation != generation)
        own = {gettid(), generation};
    return own.id;
}

// The line is "id (name) state", ten more fields, and the user and system time. A name may hold any
// character.
thread_activity activity_of(int thread) noexcept
try {
    std::string line;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), line, '\0');
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    fields >> state;
    for (int skipped = 0; skipped < 10; ++skipped)
        fields >> line;
    std::uint64_t user = 0, system = 0;
    if (!(fields >> user >> system))
        return {};
    using enum thread_activity::state;
    return {state == 'R' ? runnable : asleep, user + system};
} catch (const std::bad_alloc&) {
    return {};
}

#else

int id_of_this_thread() noexcept
{
    static constinit std::atomic<int> last{0};
    thread_local const int own = last.fetch_add(1, std::memory_order_relaxed) + 1;
    return own;
}

thread_activity activity_of(int) noexcept
{
    return {};
}

#endif

} // namespace spillway::detail::platform
