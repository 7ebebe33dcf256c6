// SPDX-License-Identifier: BSL-1.0

// The code in docs/shutdown.md.

#include "support/scenarios.hpp"

BOOST_AUTO_TEST_SUITE(shutdown_page)

using namespace std::chrono_literals;

struct send_mail
{
    std::string to;
    void operator()() const {}
};

BOOST_AUTO_TEST_CASE(saving_what_did_not_run)
{
    spillway::pool mail(1);
    std::atomic<bool> started = false;
    const auto send_next_batch = [&] {
        started = true;
        std::this_thread::yield();
    };
    auto sending = mail.submit([&](const std::stop_token& stop) {
        while (!stop.stop_requested())
            send_next_batch();
    });
    BOOST_REQUIRE(support::eventually([&] { return started.load(); }));
    BOOST_REQUIRE(mail.try_post(send_mail{"postmaster"}));
    std::vector<std::string> outbox;

    spillway::drain_report report = mail.drain(50ms);
    for (spillway::task& left : report.not_run) {
        if (const auto* unsent = left.target<send_mail>())
            outbox.push_back(unsent->to);
    }

    BOOST_TEST(outbox == std::vector<std::string>{"postmaster"});
    BOOST_TEST(support::ending_of(sending) == "ok");
}

BOOST_AUTO_TEST_SUITE_END()
