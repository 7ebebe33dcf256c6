// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstddef>
#include <cstdint>

// What the replaced `operator new` of the programs in test/memory has seen, on all threads.

namespace support::heap {

std::uint64_t allocations() noexcept;
std::size_t bytes_in_use() noexcept;

/// The most that `bytes_in_use` has been since the last call.
std::size_t take_peak() noexcept;

/// While it lives, `count` allocations in a row fail, after `spared` have succeeded.
class shortage
{
public:
    shortage(std::uint64_t spared, std::uint64_t count) noexcept;
    shortage(const shortage&) = delete;
    shortage& operator=(const shortage&) = delete;
    ~shortage();

    bool has_struck() const noexcept { return allocations() > first_; }

private:
    std::uint64_t first_;
};

} // namespace support::heap
