// SPDX-License-Identifier: BSL-1.0
#pragma once

// What a scenario needs from the race checker. A scenario is ordinary code, with ordinary threads,
// locks and clocks. The checker runs it many times, and a seed decides each time which thread runs
// when, which time-outs fire early, and which atomic loads see an old value.

namespace races {

/// Adds each object, which must have static storage, to a list.
template <class Item>
class listed
{
public:
    static inline Item* first = nullptr;

    const char* name;
    mutable Item* next = nullptr;

private:
    friend Item;

    explicit listed(const char* name) noexcept : name(name)
    {
        *last_ = static_cast<Item*>(this);
        last_ = &next;
    }

    static inline Item** last_ = &first;
};

struct scenario : listed<scenario>
{
    scenario(const char* name, void (*body)()) noexcept : listed(name), body(body) {}

    void (*body)();
};

/// A fault that was put into the library on purpose, and the scenario that must find it.
struct mutant : listed<mutant>
{
    mutant(const char* name, const char* hunter) noexcept : listed(name), hunter(hunter) {}

    const char* hunter;
    bool is_active = false;
};

/// Reports the seed and where each thread is, and ends the process.
[[noreturn]] void fail(const char* reason);

inline void expect(bool holds, const char* otherwise)
{
    if (!holds)
        fail(otherwise);
}

/// A number below `count`, from the seed.
unsigned pick(unsigned count);

/// Whether the thread with this `pthread_t` waits, and is not merely preempted.
bool is_asleep(int handle);

/// Returns when every other thread waits, and none just naps.
void await_standstill();

/// When every thread waits, only a nap ends by itself: a wait of at most a millisecond, other than
/// a timekeeper's for its next alarm. So no time-out, and no round of the watchdog, makes up for a
/// lost wake-up. While one of these lives, the clock moves on to the next deadline instead.
struct time_passes
{
    time_passes() noexcept;
    time_passes(const time_passes&) = delete;
    time_passes& operator=(const time_passes&) = delete;
    ~time_passes();
};

} // namespace races
