// SPDX-License-Identifier: BSL-1.0
//
// Under separate compilation, the program supplies Asio's functions, to the library as well.

#ifdef BOOST_ASIO_SEPARATE_COMPILATION
#include <boost/asio/impl/src.hpp>
#endif
