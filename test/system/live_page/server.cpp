// SPDX-License-Identifier: BSL-1.0

// Serves the status handlers on loopback, for pools that it drives as standard input says.
// Usage: live-page-server PORT RAISE-MS CLEAR-MS

#include <spillway/beast.hpp>
#include <spillway/future.hpp>
#include <spillway/pool.hpp>
#include <spillway/tenant.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <latch>
#include <map>
#include <thread>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using namespace std::chrono_literals;

void serve(tcp::socket client, const spillway::status_handlers& status)
{
    boost::beast::flat_buffer buffer;
    for (boost::system::error_code error; !error;) {
        http::request<http::string_body> asked;
        http::read(client, buffer, asked, error);
        const auto reply = error ? std::nullopt : status(asked);
        if (!reply)
            return;
        http::write(client, *reply, error);
    }
}

class driven_pools
{
public:
    void obey(const std::string& command, const std::string& name)
    {
        if (const auto policy = policies_.find(command); policy != policies_.end()) {
            pools_.try_emplace(name,
                               spillway::options{.name = name,
                                                 .core_threads = 1,
                                                 .queue = spillway::bounded(2, policy->second),
                                                 .max_queue_time = 600s,
                                                 .on_error = [](const auto&) {}});
            return;
        }
        spillway::pool& target = pools_.at(name);
        if (command == "hold")
            hold(target, name);
        else if (command == "label")
            run_labelled(target);
        else if (command == "tick")
            tick(std::make_shared<asio::steady_timer>(target));
        else if (command == "pause")
            target.pause();
        else if (command == "resume")
            target.resume();
        else if (command == "offer")
            offer(target, name);
        else if (command == "post")
            target.post([] {});
        else if (command == "release")
            release(target);
        else if (command == "resize")
            target.reconfigure({.max_threads = 4, .max_queue_time = 5s, .permits = 7});
        else if (command == "close")
            target.close();
        else if (command == "stop")
            target.stop();
        else if (command == "destroy")
            pools_.erase(name);
        else
            throw std::invalid_argument("no such command: " + command);
    }

private:
    void hold(spillway::pool& target, const std::string& name)
    {
        const auto started = std::make_shared<std::latch>(1);
        (void)target.try_post(spillway::label(name + "\"\n\xff"), [this, started] {
            started->count_down();
            released_.wait();
        });
        started->wait();
    }

    // The one that takes the time comes last.
    static void run_labelled(spillway::pool& target)
    {
        for (int i = 0; i < 20; ++i)
            target.submit(spillway::label("light-" + std::to_string(i)), [] {}).wait();
        target
            .submit(spillway::label("heavy"),
                    [] {
                        std::this_thread::sleep_for(200ms);
                        throw std::runtime_error("no");
                    })
            .wait();
    }

    static void tick(const std::shared_ptr<asio::steady_timer>& timer)
    {
        timer->expires_after(10ms);
        timer->async_wait([timer](const boost::system::error_code&) { tick(timer); });
    }

    void release(spillway::pool& target)
    {
        released_.count_down();
        target.wait_idle();
    }

    static void offer(spillway::pool& target, const std::string& tenant)
    {
        for (int i = 0; i < 20; ++i)
            (void)target.try_post(spillway::tenant(tenant), [] {});
    }

    std::latch released_{1};
    asio::io_context elsewhere_;
    const std::map<std::string, spillway::policy> policies_{
        {"reject", spillway::reject},
        {"caller_runs", spillway::caller_runs},
        {"wait", spillway::wait_for_room_up_to(250ms)},
        {"spill", spillway::spill_to(elsewhere_.get_executor())}};
    std::map<std::string, spillway::pool> pools_;
};

} // namespace

int main(int argc, char** argv)
{
    if (argc != 4)
        return 2;
    const std::chrono::milliseconds raise(std::stoi(argv[2])), clear(std::stoi(argv[3]));
    const spillway::status_handlers status(
        "/admin",
        [](const spillway::pool_snapshot& pool) {
            return !pool.stats.closed && pool.name != "sick";
        },
        {.check_interval = 100ms,
         .thresholds = {.stuck_task = raise, .raise_after = raise, .clear_after = clear}});

    asio::io_context io;
    tcp::acceptor acceptor(
        io, {asio::ip::address_v4::loopback(), static_cast<unsigned short>(std::stoi(argv[1]))});
    std::thread([&] {
        for (;;)
            std::thread(serve, acceptor.accept(), std::cref(status)).detach();
    }).detach();

    driven_pools pools;
    std::cout << "ready" << std::endl;
    for (std::string command, name; std::cin >> command >> std::quoted(name);) {
        pools.obey(command, name);
        std::cout << "ready" << std::endl;
    }
    std::_Exit(0); // threads are still serving, and tasks are still held
}
