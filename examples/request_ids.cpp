// SPDX-License-Identifier: BSL-1.0

// Request ids in Boost.Log lines, whichever thread writes them.

#include <spillway/async.hpp>
#include <spillway/future.hpp>
#include <spillway/log.hpp>

#include <boost/asio/detached.hpp>
#include <boost/log/attributes/scoped_attribute.hpp>
#include <boost/log/expressions.hpp>
#include <boost/log/trivial.hpp>
#include <boost/log/utility/setup/console.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace expr = boost::log::expressions;

namespace {

spillway::context_slot<std::string> request_id;

void set_up_logging()
{
    const auto core = boost::log::core::get();
    core->add_global_attribute("RequestId", spillway::slot_attribute(request_id));
    core->set_filter(boost::log::trivial::severity >= boost::log::trivial::info);

    // An id may come from a client, so c_decor escapes its line breaks.
    const auto ids = expr::stream << expr::attr<std::string>("RequestId")
                                  << expr::attr<std::string>("Job");
    boost::log::add_console_log(std::cout)->set_formatter(
        expr::stream << boost::log::trivial::severity << " [" << expr::c_decor[ids] << "] "
                     << expr::smessage);
}

void render(int page)
{
    BOOST_LOG_TRIVIAL(info) << "rendering page " << page;
}

asio::awaitable<void> handle(spillway::pool& cpu, int page)
{
    co_await cpu.async_submit([page] { render(page); }, asio::use_awaitable);
    BOOST_LOG_TRIVIAL(info) << "sent page " << page;
}

} // namespace

int main()
{
    set_up_logging();
    const spillway::propagator carried = spillway::propagate_log_attributes();

    spillway::pool cpu(spillway::logged({
        .name = "cpu",
        .core_threads = 2,
        .queue = spillway::bounded(100, spillway::reject),
    }));

    asio::io_context io;
    for (int page = 1; page <= 3; ++page)
        asio::co_spawn(io, request_id.with("r-" + std::to_string(page), handle(cpu, page)),
                       asio::detached);
    io.run();

    // Nobody reads this future, so the pool logs the exception, with the request's id.
    request_id.with("r-4", [&] { cpu.submit([] { throw std::runtime_error("no such page"); }); });

    {
        BOOST_LOG_SCOPED_THREAD_TAG("Job", "nightly");
        cpu.submit([] { render(5); }).get();
    }
    cpu.submit([] { render(6); }).get();
}
