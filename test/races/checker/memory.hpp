// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

// The C++ memory model, by vector clocks. A run fails if two accesses conflict and neither happens
// before the other, or if memory is used after it was freed. An atomic load may return any recent
// value that coherence and happens-before allow. Every call is about the running thread.

namespace races::memory {

/// Some bytes, and the code that touches them.
struct operand
{
    const volatile void* address;
    std::size_t size;
    const void* return_address;
};

// These two assume a little-endian machine.
inline std::uint64_t peek(operand where)
{
    std::uint64_t value = 0;
    std::memcpy(&value, const_cast<const void*>(where.address), where.size);
    return value;
}

inline void poke(operand where, std::uint64_t value)
{
    std::memcpy(const_cast<void*>(where.address), &value, where.size);
}

void read(operand where);
void write(operand where);

/// The block is kept from reuse until the run ends. Code that is not instrumented synchronises in
/// ways that do not show here, so what it frees is not checked against earlier accesses.
void deallocate(operand block, bool is_instrumented);

std::uint64_t load(operand where, std::memory_order order);
void store(operand where, std::uint64_t value, std::memory_order order);

/// The two halves of a read-modify-write. `latest` alone is a compare-exchange that fails.
std::uint64_t latest(operand where, std::memory_order order);
void modify(operand where, std::uint64_t value, std::memory_order order);

void fence(std::memory_order order);

void start_thread(int thread);
void join_thread(int thread);
void forget_run();

} // namespace races::memory

/// The C library's own `free`.
extern "C" void __libc_free(void* block);
