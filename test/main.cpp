// SPDX-License-Identifier: BSL-1.0
#define BOOST_TEST_MODULE spillway
#include <boost/test/unit_test.hpp>
