// SPDX-License-Identifier: BSL-1.0

#include <spillway/limit_change.hpp>

namespace spillway {

const char* describe(limit_change::cause why) noexcept
{
    using enum limit_change::cause;
    switch (why) {
    case more_throughput: return "more threads got more done";
    case no_gain: return "fewer threads got as much done";
    case bursts: return "bursts were turned away";
    case overruns: return "tasks ran past their deadlines";
    case stall: return "tasks were queued and none ended";
    case unused: return "the threads were not needed";
    }
    return "unknown";
}

} // namespace spillway
