// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>
#include <spillway/limit_change.hpp>
#include <spillway/outcome.hpp>
#include <spillway/queue.hpp>

#include <boost/system/error_code.hpp>

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace boost {
class thread;
class thread_attributes;
} // namespace boost

namespace spillway {

/// When a pool at its core size starts more threads.
enum class growth_order {
    queue_first,   ///< As the JDK does: when the queue is full. Also when a task expires there.
    threads_first, ///< As Tomcat does: a thread starts whenever none is idle.
    adaptive, ///< As `threads_first`, up to a limit that the pool finds by measuring throughput.
};

/// Starts a thread that runs `body`, or throws.
using thread_factory = std::function<boost::thread(const boost::thread_attributes& attributes,
                                                   std::function<void()> body)>;

/// Everything that can be said about a pool. Only `queue` must be given.
///
/// Workers have the scheduling class and the floating-point mode of the pool's creator.
/// Hooks run under no lock and may call the pool. What they throw goes to `on_error`.
struct options
{
    /// Names the threads (`<name>-<n>`), the metrics and the error messages. A thread's name
    /// that would pass Linux's 15 bytes keeps both ends, with a digest between them.
    std::string name = "pool";

    /// Threads that stay when idle. By default `available_cpus()`, or `max_threads` or the size of
    /// `cpu_affinity` if less; but 1 under `growth_order::adaptive`.
    std::optional<std::size_t> core_threads = {};

    /// The most threads. By default `core_threads`, or 1 if that is 0.
    std::optional<std::size_t> max_threads = {};

    /// How long a thread above `core_threads` may be idle before it retires.
    saturating_duration keep_alive = std::chrono::seconds(60);

    /// `bounded(n, policy)`, `bounded(time, policy)`, `synchronous(policy)` or `unbounded()`.
    queue_options queue;

    growth_order growth = growth_order::queue_first;

    /// How many of `max_threads` take only tasks of `priority::high` and above from the queue. Any
    /// thread may run the completion of a socket or a timer.
    std::size_t reserved_threads = 0;

    /// Whether core threads also retire after `keep_alive`.
    bool core_threads_retire = false;

    /// Whether the core threads start with the pool, and not with the first tasks.
    bool prestart = false;

    /// The most `async_*` calls that may be suspended waiting for room, and the most for a permit.
    /// Also the most refusals that may wait for callbacks with no executor, and the most handlers
    /// that other pools' workers may queue over the bound; past those, the caller waits.
    std::size_t max_waiting = 65536;

    /// The most coroutines from `async_spawn`, and `permit` objects, that may be alive at once.
    std::size_t permits = 10000;

    /// How long a task from the pool's own calls may wait before it expires.
    saturating_duration max_queue_time = duration::max();

    /// How long the destructor lets queued tasks run.
    saturating_duration shutdown_grace = std::chrono::seconds(10);

    /// Whether cancelling a running task also interrupts its thread, as Boost.Thread does.
    bool interrupt_on_cancel = false;

    /// Bytes of stack for each thread; 0 is the system's default.
    std::size_t stack_size = 0;

    /// The threads' nice value, from -20 to 19. By default that of the pool's creator.
    std::optional<int> niceness = {};

    /// The numbers of the CPUs that the threads may run on. By default those of the pool's creator.
    std::vector<unsigned> cpu_affinity = {};

    /// By default, the constructor of `boost::thread`. The worker sets its own niceness and signal
    /// mask afterwards; a CPU mask or scheduling class that this gives it stays.
    thread_factory make_thread = {};

    /// On each worker, before its first task and after its last.
    std::function<void()> on_thread_start = {};
    std::function<void()> on_thread_stop = {};

    /// Around each task, on the thread that runs it. Not around handlers that the reactor runs.
    std::function<void()> before_task = {};
    std::function<void(outcome)> after_task = {};

    /// For each task that is rejected, dropped or expires before it starts, with the `errc`.
    std::function<void(boost::system::error_code)> on_refusal = {};

    /// When `growth_order::adaptive` has moved the limit on threads.
    std::function<void(limit_change)> on_limit_change = {};

    /// When the pool has stopped and its last worker has left.
    std::function<void()> on_termination = {};

    /// For each exception that nobody else can receive, in the failed task's context, and for each
    /// `incident`. A future that outlives the pool may still call it. By default, one line on
    /// standard error.
    std::function<void(std::exception_ptr)> on_error = {};
};

/// What `pool::reconfigure` changes. Whatever is left out stays as it is.
struct reconfiguration
{
    std::optional<std::size_t> core_threads = {};
    std::optional<std::size_t> max_threads = {};
    std::optional<saturating_duration> keep_alive = {};
    std::optional<queue_options> queue = {};
    std::optional<growth_order> growth = {};
    std::optional<std::size_t> reserved_threads = {};
    std::optional<saturating_duration> max_queue_time = {};
    std::optional<std::size_t> permits = {};
    std::optional<std::size_t> max_waiting = {};
};

/// Returns `settings` as a pool would take them, with the thread counts filled in.
/// @throws std::invalid_argument naming the field and the value, if a pool would refuse them.
SPILLWAY_DECL options validate(options settings);

/// The tag for a pool that runs nothing until `run()`, as an `io_context` does.
inline constexpr struct held_t
{
    explicit held_t() = default;
} held{};

/// The tag for a pool that has no threads and a clock of its own, for tests. See `pool::step`.
inline constexpr struct manual_t
{
    explicit manual_t() = default;
} manual{};

} // namespace spillway
