// SPDX-License-Identifier: BSL-1.0
//
// The peers that Debian packages.
#include "asio_workloads.hpp"
#include "boost_thread_executors.hpp"
#include "parallel_workloads.hpp"
#include "pool_life.hpp"
#include "tbb_parallel_peer.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/thread_pool.hpp>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

namespace {

using namespace bench;

bool run_on_thread_pool(const settings& s)
{
    if (s.workload == "pool_life")
        return time_pool_lives<asio::thread_pool>(s, s.workers);
    asio::thread_pool pool(s.workers);
    return run_asio_workload(s, asio_peer<asio::thread_pool::executor_type>{pool.get_executor()});
}

bool run_on_io_context_group(const settings& s)
{
    asio::io_context io(static_cast<int>(s.workers)); // The hint of 1 enables a faster path.
    const auto work = asio::make_work_guard(io);
    std::vector<std::jthread> threads(s.workers);
    for (std::jthread& thread : threads)
        thread = std::jthread([&io](const std::stop_token& token) {
            const std::stop_callback stop(token, [&io] { io.stop(); });
            io.run();
        });
    return run_asio_workload(s, asio_peer<asio::io_context::executor_type>{io.get_executor()});
}

struct boost_thread_peer
{
    boost::executors::basic_thread_pool pool;

    explicit boost_thread_peer(const settings& s) : pool(static_cast<unsigned>(s.workers)) {}

    template <class Task>
    void post(Task task)
    {
        pool.submit(std::move(task));
    }
};

// Work from outside is enqueued in an arena that keeps no slot for the caller. Work from a task
// goes to a task group, and so to the worker's own deque.
class tbb_peer
{
public:
    explicit tbb_peer(const settings& s)
        : limit_(tbb::global_control::max_allowed_parallelism, s.workers + 1),
          arena_(static_cast<int>(s.workers), 0)
    {
    }

    ~tbb_peer()
    {
        arena_.execute([this] { group_.wait(); });
    }

    template <class Task>
    void post(Task task)
    {
        arena_.enqueue(std::move(task));
    }

    template <class Task>
    void post_from_task(Task task)
    {
        group_.run(std::move(task));
    }

private:
    tbb::global_control limit_;
    tbb::task_arena arena_;
    tbb::task_group group_;
};

bool run_on_tbb(const settings& s)
{
    return run_parallel_workload(s, [&] { return tbb_parallel_peer(s); }) || run_on<tbb_peer>(s);
}

bool run(const settings& s)
{
    return (s.peer == "thread_pool" && run_on_thread_pool(s)) ||
           (s.peer == "io_context" && run_on_io_context_group(s)) ||
           (s.peer == "boost_thread" && run_on<boost_thread_peer>(s)) ||
           (s.peer == "tbb" && run_on_tbb(s));
}

} // namespace

int main(int argc, char** argv)
{
    return run_case(argc, argv, run);
}
