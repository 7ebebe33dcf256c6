// SPDX-License-Identifier: BSL-1.0
//
// system/misuse.sh compiles this once for each call that needs another header.

#include <spillway/pool.hpp>

void use_alone([[maybe_unused]] spillway::pool& pool)
{
#if defined(SUBMIT_WITHOUT_ITS_HEADER)
    pool.submit([] {});
#elif defined(ASYNC_CALL_WITHOUT_ITS_HEADER)
    pool.async_offer([] {}, [](auto...) {});
#endif
}
