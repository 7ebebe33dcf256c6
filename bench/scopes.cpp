// SPDX-License-Identifier: BSL-1.0
//
// Entering `with` in a coroutine, and reading a slot in a stackful one. Each body counts what it
// finds, which proves that the scope was in force.
#include "spillway_peer.hpp"

#include <boost/asio/spawn.hpp>

namespace bench {
namespace {

spillway::context_slot<std::size_t> scoped_count;

template <class Function>
asio::awaitable<std::size_t> coroutine_of(Function function)
{
    co_return function();
}

void enter_with(const settings& s, const spillway_peer& peer)
{
    const auto enter = [&](const spillway::call_options& request, auto is_in_force) {
        await_calls_on(s, peer.executor,
                       [&] { return spillway::with(request, coroutine_of(is_in_force)); });
    };
    if (s.within == "slot")
        await_calls_on(s, peer.executor, [] {
            return scoped_count.with(1, coroutine_of([] { return *scoped_count.get(); }));
        });
    else if (s.within == "priority")
        enter(spillway::priority::high,
              [] { return spillway::current_priority() == spillway::priority::high; });
    else if (s.within == "deadline")
        enter(spillway::deadline(1min), [] { return spillway::time_left().has_value(); });
    else
        throw std::runtime_error("within must be slot, priority or deadline");
}

void read_on_stackful_coroutines(const settings& s, const spillway_peer& peer)
{
    time_tasks(s, [&](std::size_t n) {
        const auto body = [n](const asio::yield_context&) {
            scoped_count.with(1, [n] {
                for (std::size_t i = 0; i < n; ++i)
                    tally::add(*scoped_count.get());
            });
        };
        for (std::size_t i = 0; i < s.producers; ++i)
            asio::spawn(asio::any_io_executor(peer.executor), body, asio::detached);
    });
}

} // namespace

bool run_scopes(const settings& s, spillway_peer& peer)
{
    if (s.workload == "enter_with")
        enter_with(s, peer);
    else if (s.workload == "stackful_get")
        read_on_stackful_coroutines(s, peer);
    else
        return false;
    return true;
}

} // namespace bench
