// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace spillway::detail {

/// Values that one thread leaves for another, oldest first.
template <class T>
class guarded_list
{
public:
    bool empty() const noexcept
    {
        const std::lock_guard lock(mutex_);
        return items_.empty();
    }

    void push(T&& item)
    {
        const std::lock_guard lock(mutex_);
        items_.push_back(std::move(item));
    }

    std::optional<T> pop() noexcept
    {
        const std::lock_guard lock(mutex_);
        if (items_.empty())
            return std::nullopt;
        std::optional<T> first(std::move(items_.front()));
        items_.pop_front();
        return first;
    }

private:
    mutable std::mutex mutex_;
    std::deque<T> items_;
};

} // namespace spillway::detail
