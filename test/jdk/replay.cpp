// SPDX-License-Identifier: BSL-1.0

// Usage: jdk-replay [threads_first] < STEPS
// Plays the steps that Record.java printed, and prints the states in the same form.

#include <spillway/future.hpp>
#include <spillway/pool.hpp>

#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <sstream>
#include <thread>

namespace {

spillway::options read_options(std::istream& words, spillway::growth_order growth)
{
    std::size_t core = 0, max = 0, capacity = 0;
    std::string name;
    words >> core >> max >> capacity >> name;
    for (const auto& policy :
         {spillway::reject, spillway::caller_runs, spillway::discard, spillway::discard_oldest}) {
        if (name == policy.name())
            return {.core_threads = core,
                    .max_threads = max,
                    .keep_alive = std::chrono::hours(1),
                    .queue = capacity == 0 ? spillway::synchronous(policy)
                                           : spillway::bounded(capacity, policy),
                    .growth = growth};
    }
    throw std::invalid_argument("unknown policy: " + name);
}

class script
{
public:
    explicit script(spillway::options settings) : pool_(std::move(settings)) {}
    ~script() { gates_.clear(); }

    void play(const std::string& verb, std::istream& words)
    {
        std::size_t first = 0, second = 0;
        words >> first >> second;
        if (verb == "submit")
            submit(first);
        else if (verb == "finish")
            finish(first);
        else if (verb == "resize")
            pool_.reconfigure({.core_threads = first, .max_threads = second});
        else if (verb == "prestart")
            pool_.prestart();
        else
            throw std::invalid_argument("unknown step: " + verb);
    }

    std::string state_at_rest()
    {
        for (;; std::this_thread::yield()) {
            const std::lock_guard lock(mutex_);
            const spillway::pool_stats now = pool_.stats();
            if (now.active != running_.size() || now.completed != finished_ + now.caller_ran ||
                now.threads > std::max(now.max_threads, running_.size()))
                continue;
            std::ostringstream state;
            state << "threads=" << now.threads << " queued=" << now.queued << " running=";
            for (const std::size_t id : running_)
                state << id << ',';
            note_drops();
            return state.str() + std::exchange(events_, {});
        }
    }

private:
    void submit(std::size_t id)
    {
        auto task = [this, id, gate = gates_[id].get_future(),
                     caller = std::this_thread::get_id()] {
            if (std::this_thread::get_id() == caller)
                return note("caller_ran", id);
            {
                const std::lock_guard lock(mutex_);
                running_.insert(id);
            }
            gate.wait();
        };
        try {
            results_.emplace(id, pool_.submit(std::move(task)));
        } catch (const spillway::refused&) {
            note("rejected", id);
        }
    }

    void finish(std::size_t id)
    {
        const std::lock_guard lock(mutex_);
        if (running_.erase(id) == 1) {
            ++finished_;
            gates_.erase(id);
        }
    }

    void note_drops()
    {
        std::erase_if(results_, [this](auto& entry) {
            if (!entry.second.is_ready())
                return false;
            try {
                results_.at(entry.first).get();
            } catch (const spillway::refused& refusal) {
                note(refusal.code() == spillway::errc::dropped ? "dropped" : "lost", entry.first);
            }
            return true;
        });
    }

    void note(const std::string& event, std::size_t id)
    {
        events_ += " " + event + "=" + std::to_string(id);
    }

    std::mutex mutex_; // guards `running_`
    std::set<std::size_t> running_;
    std::size_t finished_ = 0;
    std::string events_;
    std::map<std::size_t, std::promise<void>> gates_; // each opens when it is destroyed
    std::map<std::size_t, spillway::future<void>> results_;
    spillway::pool pool_;
};

} // namespace

int main(int argc, char** argv)
{
    const auto growth = argc > 1 && argv[1] == std::string("threads_first")
                            ? spillway::growth_order::threads_first
                            : spillway::growth_order::queue_first;
    std::optional<script> current;
    for (std::string step; std::getline(std::cin, step);) {
        std::istringstream words(step);
        std::string verb;
        words >> verb;
        if (verb == "pool")
            current.emplace(read_options(words, growth));
        else
            current.value().play(verb, words);
        std::cout << step << " -> " << current->state_at_rest() << '\n';
    }
}
