// SPDX-License-Identifier: BSL-1.0
#pragma once

// Asio is compiled into both the library and the program, and they share its objects. Each setting
// that they must agree on has a function whose signature holds the setting's value. The library
// defines those for its own values, so a file that is compiled with others does not link.

#include <spillway/detail/config.hpp>

// These give the macros their defaults, whatever else has been included.
#include <boost/asio/io_context.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/version.hpp>

#include <string_view>

// clang-format off
#define SPILLWAY_SHARED_SETTINGS(flag, number)                                                     \
    number(BOOST_VERSION)                                                                          \
    flag(BOOST_ASIO_VERSION_NAMESPACE)                                                             \
    /* The layout of operations and executors. */                                                  \
    flag(BOOST_ASIO_ENABLE_HANDLER_TRACKING)                                                       \
    flag(BOOST_ASIO_CUSTOM_HANDLER_TRACKING)                                                       \
    flag(BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT)                                                    \
    flag(BOOST_ASIO_NO_TS_EXECUTORS)                                                               \
    /* The reactor. */                                                                             \
    flag(BOOST_ASIO_HAS_IO_URING)                                                                  \
    flag(BOOST_ASIO_HAS_EPOLL)                                                                     \
    flag(BOOST_ASIO_HAS_KQUEUE)                                                                    \
    flag(BOOST_ASIO_HAS_DEV_POLL)                                                                  \
    flag(BOOST_ASIO_HAS_IOCP)                                                                      \
    flag(BOOST_ASIO_HAS_EVENTFD)                                                                   \
    flag(BOOST_ASIO_HAS_TIMERFD)                                                                   \
    /* Locks and counts. */                                                                        \
    flag(BOOST_ASIO_HAS_THREADS)                                                                   \
    flag(BOOST_ASIO_HAS_PTHREADS)                                                                  \
    flag(BOOST_ASIO_HAS_STD_ATOMIC)                                                                \
    flag(BOOST_ASIO_HAS_STD_ATOMIC_WAIT)                                                           \
    number(BOOST_ASIO_CONCURRENCY_HINT_DEFAULT)                                                    \
    /* Each thread's state, and the memory that one side allocates and the other frees. */         \
    flag(BOOST_ASIO_HAS_THREAD_KEYWORD_EXTENSION)                                                  \
    flag(BOOST_ASIO_NO_EXCEPTIONS)                                                                 \
    flag(BOOST_ASIO_HAS_STD_EXCEPTION_PTR)                                                         \
    flag(BOOST_ASIO_HAS_STD_ALIGNED_ALLOC)                                                         \
    flag(BOOST_ASIO_HAS_BOOST_ALIGN)                                                               \
    flag(BOOST_ASIO_DISABLE_SMALL_BLOCK_RECYCLING)                                                 \
    number(BOOST_ASIO_RECYCLING_ALLOCATOR_CACHE_SIZE)                                              \
    /* Whether both sides find the same services and static variables. */                          \
    flag(BOOST_ASIO_NO_TYPEID)                                                                     \
    flag(BOOST_ASIO_DISABLE_VISIBILITY)                                                            \
    flag(BOOST_ASIO_SEPARATE_COMPILATION)                                                          \
    flag(BOOST_ASIO_DYN_LINK)
// clang-format on

namespace spillway::detail {

template <auto Value>
struct BOOST_SYMBOL_VISIBLE yours_is{};

// A macro that is not defined expands to its own name.
#define SPILLWAY_DECLARE_FLAG(macro)                                                               \
    using value_of_##macro = yours_is<std::string_view(BOOST_STRINGIZE(macro)) != #macro>;         \
    SPILLWAY_DECL void library_differs_in_##macro(value_of_##macro) noexcept;
#define SPILLWAY_DECLARE_NUMBER(macro)                                                             \
    using value_of_##macro = yours_is<static_cast<int>(macro)>;                                    \
    SPILLWAY_DECL void library_differs_in_##macro(value_of_##macro) noexcept;
#define SPILLWAY_CALL(macro) library_differs_in_##macro({});

SPILLWAY_SHARED_SETTINGS(SPILLWAY_DECLARE_FLAG, SPILLWAY_DECLARE_NUMBER)

// Each file has its own, and neither an optimiser nor a linker may drop an initialiser's calls.
[[maybe_unused]] static const bool settings_match = [] {
    SPILLWAY_SHARED_SETTINGS(SPILLWAY_CALL, SPILLWAY_CALL)
    return true;
}();

#undef SPILLWAY_DECLARE_FLAG
#undef SPILLWAY_DECLARE_NUMBER
#undef SPILLWAY_CALL

} // namespace spillway::detail
