// SPDX-License-Identifier: BSL-1.0

#include "state/permit_count.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(permit_counts)

using namespace spillway;
using namespace spillway::detail;

BOOST_AUTO_TEST_CASE(no_more_are_held_than_the_limit)
{
    permit_count permits(2);
    BOOST_TEST(permits.try_take());
    BOOST_TEST(!permits.is_exhausted());
    BOOST_TEST(permits.try_take());
    BOOST_TEST(permits.is_exhausted());
    BOOST_TEST(!permits.try_take());
    BOOST_TEST(permits.held() == 2U);
}

BOOST_AUTO_TEST_CASE(one_that_is_given_back_can_be_taken_again)
{
    permit_count permits(1);
    permits.try_take();
    permits.give_back();
    BOOST_TEST(permits.held() == 0U);
    BOOST_TEST(permits.try_take());
}

BOOST_AUTO_TEST_SUITE_END()
