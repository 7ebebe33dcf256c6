// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/platform/system.hpp"

#include <thread>
#include <utility>

namespace spillway::detail {

/// Starts a thread that takes no signal. The program does not know of it, and may block a signal
/// later in all its own threads, to take it with `sigwait`.
template <class Function>
std::thread start_service_thread(const char* name, Function function)
{
    struct mask_restorer
    {
        ~mask_restorer() { platform::set_signal_mask_of_this_thread(mask); }
        platform::signal_mask mask = platform::signal_mask_of_this_thread();
    } const restorer;
    platform::set_signal_mask_of_this_thread(platform::outside_signals());
    return std::thread([name, function = std::move(function)]() mutable {
        platform::name_this_thread(name, "");
        function();
    });
}

} // namespace spillway::detail
