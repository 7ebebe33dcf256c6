// SPDX-License-Identifier: BSL-1.0

// The library and the scenarios are compiled with -fsanitize=thread, which turns every access to
// memory and every atomic operation into a call. These functions take the place of the sanitizer's.

#include "memory.hpp"
#include "scheduler.hpp"

namespace {

namespace model = races::memory;

void maybe_switch()
{
    if (races::scheduler::current != races::scheduler::no_thread)
        races::scheduler::step();
}

template <class Function>
std::uint64_t read_modify_write(model::operand where, std::memory_order order, Function change)
{
    maybe_switch();
    const std::uint64_t old = model::latest(where, order);
    model::modify(where, change(old), order);
    return old;
}

template <class Word>
bool compare_exchange(model::operand where, Word* expected, Word desired, std::memory_order success,
                      std::memory_order failure)
{
    maybe_switch();
    const auto found = static_cast<Word>(model::latest(where, failure));
    if (found != *expected) {
        *expected = found;
        return false;
    }
    model::latest(where, success);
    model::modify(where, desired, success);
    return true;
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RACES_OPERAND(size) {address, size, __builtin_return_address(0)}

#define RACES_PLAIN(size)                                                                          \
    void __tsan_read##size(void* address)                                                          \
    {                                                                                              \
        model::read(RACES_OPERAND(size));                                                          \
    }                                                                                              \
    void __tsan_write##size(void* address)                                                         \
    {                                                                                              \
        model::write(RACES_OPERAND(size));                                                         \
    }                                                                                              \
    void __tsan_unaligned_read##size(void* address)                                                \
    {                                                                                              \
        model::read(RACES_OPERAND(size));                                                          \
    }                                                                                              \
    void __tsan_unaligned_write##size(void* address)                                               \
    {                                                                                              \
        model::write(RACES_OPERAND(size));                                                         \
    }

#define RACES_UPDATE(bits, word, name, result)                                                     \
    word __tsan_atomic##bits##_##name(volatile void* address, word value, std::memory_order order) \
    {                                                                                              \
        return read_modify_write(RACES_OPERAND(sizeof(word)), order,                               \
                                 [value]([[maybe_unused]] word old) { return result; });           \
    }

#define RACES_COMPARE(bits, word, name)                                                            \
    bool __tsan_atomic##bits##_##name(volatile void* address, word* expected, word desired,        \
                                      std::memory_order success, std::memory_order failure)        \
    {                                                                                              \
        return compare_exchange(RACES_OPERAND(sizeof(word)), expected, desired, success, failure); \
    }

#define RACES_ATOMIC(bits, word)                                                                   \
    word __tsan_atomic##bits##_load(const volatile void* address, std::memory_order order)         \
    {                                                                                              \
        maybe_switch();                                                                            \
        return model::load(RACES_OPERAND(sizeof(word)), order);                                    \
    }                                                                                              \
    void __tsan_atomic##bits##_store(volatile void* address, word value, std::memory_order order)  \
    {                                                                                              \
        maybe_switch();                                                                            \
        model::store(RACES_OPERAND(sizeof(word)), value, order);                                   \
    }                                                                                              \
    RACES_UPDATE(bits, word, exchange, value)                                                      \
    RACES_UPDATE(bits, word, fetch_add, old + value)                                               \
    RACES_UPDATE(bits, word, fetch_sub, old - value)                                               \
    RACES_UPDATE(bits, word, fetch_and, (old & value))                                             \
    RACES_UPDATE(bits, word, fetch_or, old | value)                                                \
    RACES_COMPARE(bits, word, compare_exchange_strong)                                             \
    RACES_COMPARE(bits, word, compare_exchange_weak)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

RACES_PLAIN(1)
RACES_PLAIN(2)
RACES_PLAIN(4)
RACES_PLAIN(8)
RACES_PLAIN(16)

RACES_ATOMIC(8, std::uint8_t)
RACES_ATOMIC(16, std::uint16_t)
RACES_ATOMIC(32, std::uint32_t)
RACES_ATOMIC(64, std::uint64_t)

void __tsan_init() {}

void __tsan_read_range(void* address, std::size_t size)
{
    model::read(RACES_OPERAND(size));
}

void __tsan_write_range(void* address, std::size_t size)
{
    model::write(RACES_OPERAND(size));
}

void __tsan_vptr_update(void** address, void* table)
{
    if (*address != table)
        model::write(RACES_OPERAND(sizeof table));
}

void __tsan_atomic_thread_fence(std::memory_order order)
{
    model::fence(order);
}

void __tsan_atomic_signal_fence(std::memory_order) {}

} // extern "C"
