// SPDX-License-Identifier: BSL-1.0
//
// Backpressure from end to end. Each line of standard input goes through a quick stage and then a
// slow one, each on its own pool. A full stage suspends the coroutines that feed it; those keep
// their permits; and with no permit free, the reader stops reading. So memory stays flat however
// long the input is.
//
//     seq 1000 | pipeline

#include <spillway/async.hpp>

#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <thread>

namespace asio = boost::asio;

namespace {

class pipeline
{
public:
    void feed(std::istream& input)
    {
        std::string line;
        while (std::getline(input, line)) {
            spillway::permit place = io_.async_acquire_permit(asio::use_future).get();
            most_in_flight_ = std::max(most_in_flight_, io_.stats().permits_held);
            asio::co_spawn(io_, process(line, std::move(place)), asio::detached);
        }
        io_.join();
    }

    void print_summary() const
    {
        std::cout << "sum: " << sum_ << '\n'
                  << "skipped: " << skipped_ << '\n'
                  << "most lines in flight: " << most_in_flight_ << '\n'
                  << "waits for the slow stage: " << store_.stats().waited << '\n';
    }

private:
    asio::awaitable<void> process(std::string line, spillway::permit /*place*/)
    {
        try {
            const int number =
                co_await parse_.async_submit([&] { return std::stoi(line); }, asio::use_awaitable);
            co_await store_.async_submit([&] { store(number); }, asio::use_awaitable);
        } catch (const std::logic_error&) { // from stoi
            ++skipped_;
        }
    }

    void store(int number)
    {
        std::this_thread::sleep_for(std::chrono::microseconds(500)); // stands for a slow disk
        sum_ += number;
    }

    long long sum_ = 0;              // belongs to store_'s one thread
    int skipped_ = 0;                // to io_'s
    std::size_t most_in_flight_ = 0; // to the reader

    spillway::pool io_{{
        .name = "io",
        .core_threads = 1,
        .queue = spillway::unbounded(),
        .permits = 16,
    }};
    spillway::pool parse_{{
        .name = "parse",
        .core_threads = 2,
        .queue = spillway::bounded(4, spillway::wait_for_room),
    }};
    spillway::pool store_{{
        .name = "store",
        .core_threads = 1,
        .queue = spillway::bounded(4, spillway::wait_for_room),
    }};
};

} // namespace

int main()
{
    pipeline stages;
    stages.feed(std::cin);
    stages.print_summary();
}
