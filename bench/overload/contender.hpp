// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "request.hpp"

#include <cstddef>

namespace overload {

// What stands between the clients and the dependency. Its destructor waits for all its work.
class contender
{
public:
    contender() = default;
    contender(const contender&) = delete;
    contender& operator=(const contender&) = delete;
    virtual ~contender() = default;

    // Serves or refuses the request, and notes that in it. Does not wait.
    virtual void offer(request& asked) = 0;

    // How many requests it would now serve at once.
    virtual std::size_t limit() const = 0;
};

} // namespace overload
