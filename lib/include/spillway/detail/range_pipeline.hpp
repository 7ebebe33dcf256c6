// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/pipeline.hpp>

#include <concepts>
#include <exception>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

// The pipelines of `transform`, `for_each` and `first_success`.

namespace spillway::detail {

template <class View>
inline constexpr bool only_counts = false;
template <class From, class To>
inline constexpr bool only_counts<std::ranges::iota_view<From, To>> = true;

/// Reads a range, and calls a function on its items.
template <class View, class Function>
class range_pipeline : public pipeline
{
    using reference = std::ranges::range_reference_t<View>;
    using value = std::ranges::range_value_t<View>;

    // Those of a range that can be passed over twice stay where they are.
    static constexpr bool stays =
        std::ranges::forward_range<View> && std::is_lvalue_reference_v<reference>;
    // But some that only go forward, such as `std::regex_iterator`, hold the item themselves.
    static constexpr bool keeps_iterator = stays && !std::ranges::bidirectional_range<View>;
    using handle = std::conditional_t<keeps_iterator, std::ranges::iterator_t<View>,
                                      std::remove_reference_t<reference>*>;
    using argument = std::conditional_t<stays, reference, value&&>;
    static constexpr bool is_stoppable = !std::invocable<const Function&, argument>;

public:
    range_pipeline(pool& target, View range, Function function, std::optional<std::size_t> window,
                   delivery how)
        : pipeline(target, window, how, !stays && !only_counts<View>),
          range_(std::move(range)),
          function_(std::move(function))
    {
    }

protected:
    using result = std::remove_cvref_t<typename std::conditional_t<
        is_stoppable, std::invoke_result<const Function&, argument, std::stop_token>,
        std::invoke_result<const Function&, argument>>::type>;

    // A struct, so that a `bool` is not packed.
    struct item
    {
        std::conditional_t<stays, handle, value> held;
    };

    struct item_batch : batch
    {
        std::vector<item> items;
    };

    /// Gives `use` a function that makes the call, for each item until the pipeline is cancelled.
    template <class Use>
    void for_each_call(batch& erased, Use use)
    {
        std::vector<item>& items = static_cast<item_batch&>(erased).items;
        const std::stop_token stop = is_stoppable ? stop_token() : std::stop_token();
        for (item& each : items) {
            if (is_cancelled())
                break;
            use([&]() -> decltype(auto) {
                if constexpr (is_stoppable)
                    return std::invoke(function_, argument_of(each), stop);
                else
                    return std::invoke(function_, argument_of(each));
            });
        }
    }

    static void drop_items(batch& erased) noexcept
    {
        static_cast<item_batch&>(erased).items.clear();
    }

private:
    static argument argument_of(item& each)
    {
        if constexpr (stays)
            return *each.held;
        else
            return std::move(each.held);
    }

    bool is_known_to_be_empty() final
    {
        if constexpr (std::ranges::sized_range<View>)
            return std::ranges::size(range_) == 0;
        return false;
    }

    std::unique_ptr<batch> make_batch() override { return std::make_unique<item_batch>(); }
    bool deliver(batch&) override { return true; }

    void read(batch& empty, std::size_t most) final
    {
        std::vector<item>& items = static_cast<item_batch&>(empty).items;
        while (items.size() < most && !is_cancelled()) {
            // Not sooner, as this may block, or use up an item that is never wanted.
            if (last_)
                ++*last_;
            else
                last_.emplace(std::ranges::begin(range_));
            if (*last_ == std::ranges::end(range_))
                break;
            if constexpr (keeps_iterator)
                items.push_back({*last_});
            else if constexpr (stays)
                items.push_back({std::addressof(**last_)});
            else if constexpr (std::constructible_from<value, reference>)
                items.push_back({value(**last_)});
            else
                items.push_back({std::ranges::iter_move(*last_)});
        }
        empty.size = items.size();
    }

    void move_item(batch& of_one, batch& to) final
    {
        static_cast<item_batch&>(to).items.push_back(
            std::move(static_cast<item_batch&>(of_one).items.front()));
        to.size += std::exchange(of_one.size, 0);
        drop_items(of_one);
    }

    View range_;
    std::optional<std::ranges::iterator_t<View>> last_;
    const Function function_;
};

template <class View, class Function, class Sink>
class transform_pipeline final : public range_pipeline<View, Function>
{
    using base = range_pipeline<View, Function>;
    using typename base::batch, typename base::result;
    static_assert(!std::is_void_v<result>, "the function gives the sink nothing; use for_each");

public:
    transform_pipeline(pool& target, View range, Function function, Sink sink,
                       std::optional<std::size_t> window)
        : base(target, std::move(range), std::move(function), window, base::delivery::in_order),
          sink_(std::move(sink))
    {
    }

    void take() const noexcept {}

private:
    struct held_result
    {
        result value;
    };

    struct result_batch : base::item_batch
    {
        std::vector<held_result> results;
    };

    std::unique_ptr<batch> make_batch() override { return std::make_unique<result_batch>(); }

    void map(batch& items) override
    {
        auto& results = static_cast<result_batch&>(items).results;
        this->for_each_call(items, [&](auto call) { results.push_back({call()}); });
    }

    bool deliver(batch& mapped) override
    {
        auto& results = static_cast<result_batch&>(mapped).results;
        for (held_result& each : results) {
            if (this->is_cancelled())
                break;
            if constexpr (!std::same_as<std::invoke_result_t<Sink&, result>, bool>)
                std::invoke(sink_, std::move(each.value));
            else if (!std::invoke(sink_, std::move(each.value)))
                return false;
        }
        results.clear();
        base::drop_items(mapped); // not sooner, as a result may be a view of its item
        return true;
    }

    Sink sink_;
};

template <class View, class Function>
class for_each_pipeline final : public range_pipeline<View, Function>
{
    using base = range_pipeline<View, Function>;

public:
    for_each_pipeline(pool& target, View range, Function function,
                      std::optional<std::size_t> window)
        : base(target, std::move(range), std::move(function), window, base::delivery::none)
    {
    }

    void take() const noexcept {}

private:
    void map(typename base::batch& items) override
    {
        this->for_each_call(items, [](auto call) { call(); });
        base::drop_items(items);
    }
};

template <class View, class Function>
class first_success_pipeline final : public range_pipeline<View, Function>
{
    using base = range_pipeline<View, Function>;
    using typename base::result;
    static_assert(!std::is_void_v<result>, "the function must return something");

public:
    first_success_pipeline(pool& target, View range, Function function,
                           std::optional<std::size_t> window)
        : base(target, std::move(range), std::move(function), window,
               base::delivery::none_and_unbatched)
    {
    }

    ~first_success_pipeline() override
    {
        if (last_failure_)
            this->report(last_failure_);
    }

    std::optional<result> take()
    {
        if (!winner_ && last_failure_)
            std::rethrow_exception(std::exchange(last_failure_, nullptr));
        return std::move(winner_);
    }

private:
    void map(typename base::batch& items) override
    {
        this->for_each_call(items, [this](auto call) {
            try {
                note_success(call());
            } catch (...) {
                note_failure(std::current_exception());
            }
        });
        base::drop_items(items);
    }

    // One that returns because it was asked to stop has not succeeded.
    void note_success(result value)
    {
        std::unique_lock lock(mutex_);
        if (winner_ || this->is_cancelled())
            return;
        winner_.emplace(std::move(value));
        lock.unlock();
        this->finish_early();
    }

    void note_failure(std::exception_ptr error)
    {
        std::unique_lock lock(mutex_);
        std::swap(error, last_failure_);
        lock.unlock();
        if (error)
            this->report(error);
    }

    std::mutex mutex_;
    std::optional<result> winner_;
    std::exception_ptr last_failure_;
};

} // namespace spillway::detail
