// SPDX-License-Identifier: BSL-1.0
//
// A producer that is much faster than its pool. When the queue is full, `caller_runs` makes the
// producer do the next task itself, which slows it to the pool's pace. Nothing is lost, and the
// backlog never passes the capacity.

#include <spillway/pool.hpp>

#include <boost/asio/post.hpp>

#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>

int main()
{
    using namespace std::chrono_literals;

    std::atomic<int> resized = 0;
    spillway::pool thumbnails({
        .name = "thumbnails",
        .core_threads = 2,
        .queue = spillway::bounded(8, spillway::caller_runs),
    });

    for (int image = 0; image < 200; ++image) {
        boost::asio::post(thumbnails, [&resized] {
            std::this_thread::sleep_for(1ms); // stands for the work
            ++resized;
        });
    }
    thumbnails.join();

    const spillway::pool_stats stats = thumbnails.stats();
    std::cout << "resized: " << resized << '\n'
              << "by the producer: " << stats.caller_ran << '\n'
              << "longest queue: " << stats.peak_queued << '\n';
}
