// SPDX-License-Identifier: BSL-1.0

#include "work.hpp"

#include "request_id.hpp"

#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace example {
namespace {

void throw_if_stopped(const std::stop_token& stop)
{
    if (stop.stop_requested())
        throw boost::system::system_error(boost::asio::error::operation_aborted);
}

bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; ++divisor) {
        if (number % divisor == 0)
            return false;
    }
    return true;
}

} // namespace

std::string call_slow_backend(unsigned milliseconds, const std::stop_token& stop)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::milliseconds(milliseconds),
                                           [] { return false; });
    throw_if_stopped(stop);
    return *request_id.get() + " waited " + std::to_string(milliseconds) + " ms";
}

std::string count_primes(unsigned below, const std::stop_token& stop)
{
    unsigned primes = 0;
    for (unsigned number = 2; number < below; ++number) {
        throw_if_stopped(stop);
        primes += is_prime(number) ? 1 : 0;
    }
    return *request_id.get() + " found " + std::to_string(primes) + " primes";
}

} // namespace example
