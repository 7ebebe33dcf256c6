// SPDX-License-Identifier: BSL-1.0

// Takes the place of the C library's threads, waits and clocks, in the whole process. So Asio,
// Boost.Thread and the standard library run under the scheduler too, as they are.

#include "../races.hpp"
#include "memory.hpp"
#include "scheduler.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <new>

extern "C" const char __executable_start[], etext[];

namespace {

namespace threads = races::scheduler;
using threads::instant;

bool is_simulated()
{
    return threads::current != threads::no_thread;
}

instant instant_of(const timespec* time)
{
    if (!time || time->tv_sec >= threads::no_deadline / std::chrono::seconds(1))
        return threads::no_deadline;
    return std::chrono::seconds(time->tv_sec) + instant(time->tv_nsec);
}

// A lock is a word that is 0 when it is free.
bool try_take(int& lock, const void* caller)
{
    const races::memory::operand word{&lock, sizeof lock, caller};
    if (races::memory::latest(word, std::memory_order_relaxed) != 0)
        return false;
    races::memory::latest(word, std::memory_order_acquire);
    races::memory::modify(word, threads::current + 1, std::memory_order_relaxed);
    return true;
}

void take(int& lock, const void* caller)
{
    threads::step();
    while (!try_take(lock, caller))
        threads::wait(&lock);
}

void give_back(int& lock, const void* caller)
{
    races::memory::store({&lock, sizeof lock, caller}, 0, std::memory_order_release);
    threads::wake_all(&lock);
}

bool reenters(pthread_mutex_t& mutex)
{
    if (mutex.__data.__kind != PTHREAD_MUTEX_RECURSIVE ||
        mutex.__data.__lock != threads::current + 1)
        return false;
    ++mutex.__data.__count;
    return true;
}

int wait_for_signal(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline)
{
    threads::step();
    give_back(mutex->__data.__lock, __builtin_return_address(0));
    const bool was_woken = threads::wait(condition, instant_of(deadline), true);
    take(mutex->__data.__lock, __builtin_return_address(0));
    return was_woken ? 0 : ETIMEDOUT;
}

int send_signal(pthread_cond_t* condition, void (*wake)(const void*), const void* caller)
{
    if (is_simulated()) {
        threads::step();
        races::memory::read({condition, 1, caller});
        wake(condition);
    }
    return 0;
}

void release_block(void* block, const void* caller)
{
    if (!block || !is_simulated())
        return __libc_free(block);
    races::memory::deallocate({block, malloc_usable_size(block), caller},
                              caller >= __executable_start && caller < etext);
}

constexpr pthread_key_t most_keys = 8;
pthread_key_t key_count;
void (*key_destructors[most_keys])(void*);
thread_local void* key_values[most_keys];

struct thread_start
{
    void* (*body)(void*);
    void* argument;
};
thread_start thread_starts[threads::most_threads];

void* run_thread(void*)
{
    const thread_start& start = thread_starts[threads::current];
    start.body(start.argument);
    for (pthread_key_t key = 0; key < key_count; ++key) {
        if (key_values[key] && key_destructors[key])
            key_destructors[key](key_values[key]);
    }
    return nullptr;
}

int thread_of(pthread_t handle)
{
    return static_cast<int>(handle) - threads::first_handle;
}

pthread_t handle_of(int thread)
{
    return thread + threads::first_handle;
}

const char readiness = 0; // of any descriptor
int registrations = 0;

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int pthread_create(pthread_t* handle, const pthread_attr_t*, void* (*body)(void*),
                   void* argument) noexcept
{
    const int thread = threads::start_thread(run_thread, nullptr);
    thread_starts[thread] = {body, argument};
    *handle = handle_of(thread);
    threads::step();
    return 0;
}

int pthread_join(pthread_t handle, void**)
{
    threads::join_thread(thread_of(handle));
    return 0;
}

int pthread_detach(pthread_t) noexcept
{
    return 0;
}

pthread_t pthread_self() noexcept
{
    return handle_of(threads::current);
}

int pthread_setname_np(pthread_t handle, const char* name) noexcept
{
    threads::name_thread(thread_of(handle), name);
    return 0;
}

int pthread_getattr_np(pthread_t, pthread_attr_t*) noexcept
{
    return ENOSYS;
}

int pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) noexcept
{
    if (key_count == most_keys)
        return EAGAIN;
    *key = key_count++;
    key_destructors[*key] = destructor;
    return 0;
}

void* pthread_getspecific(pthread_key_t key) noexcept
{
    return key_values[key];
}

int pthread_setspecific(pthread_key_t key, const void* value) noexcept
{
    key_values[key] = const_cast<void*>(value);
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept
{
    if (is_simulated() && !reenters(*mutex))
        take(mutex->__data.__lock, __builtin_return_address(0));
    return 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept
{
    if (!is_simulated() || reenters(*mutex))
        return 0;
    threads::step();
    return try_take(mutex->__data.__lock, __builtin_return_address(0)) ? 0 : EBUSY;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept
{
    if (mutex->__data.__count > 0) {
        --mutex->__data.__count;
    } else if (is_simulated()) {
        give_back(mutex->__data.__lock, __builtin_return_address(0));
        threads::step();
    }
    return 0;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex)
{
    return wait_for_signal(condition, mutex, nullptr);
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* until)
{
    return wait_for_signal(condition, mutex, until);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t,
                           const timespec* until)
{
    return wait_for_signal(condition, mutex, until);
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept
{
    return send_signal(condition, threads::wake_one, __builtin_return_address(0));
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept
{
    return send_signal(condition, threads::wake_all, __builtin_return_address(0));
}

// The first byte of a static variable's guard says that it is built. The second word is ours.
int __cxa_guard_acquire(__cxxabiv1::__guard* guard)
{
    if (!is_simulated())
        return 1;
    int& lock = reinterpret_cast<int*>(guard)[1];
    take(lock, __builtin_return_address(0));
    if (*reinterpret_cast<char*>(guard) == 0)
        return 1;
    give_back(lock, __builtin_return_address(0));
    return 0;
}

void __cxa_guard_release(__cxxabiv1::__guard* guard) noexcept
{
    races::memory::store({guard, 1, __builtin_return_address(0)}, 1, std::memory_order_release);
    give_back(reinterpret_cast<int*>(guard)[1], __builtin_return_address(0));
}

long syscall(long number, ...) noexcept
{
    races::expect(number == SYS_futex, "a system call that the checker does not model");
    std::va_list arguments;
    va_start(arguments, number);
    const int* const word = va_arg(arguments, int*);
    const int operation = va_arg(arguments, int) & FUTEX_CMD_MASK;
    const int value = va_arg(arguments, int);
    const timespec* const limit = operation == FUTEX_WAKE ? nullptr : va_arg(arguments, timespec*);
    va_end(arguments);

    threads::step();
    if (operation == FUTEX_WAKE) {
        (value == 1 ? threads::wake_one : threads::wake_all)(word);
        return 0;
    }
    races::expect(operation == FUTEX_WAIT_BITSET || (operation == FUTEX_WAIT && !limit),
                  "a futex operation that the checker does not model");
    if (*word == value && threads::wait(word, instant_of(limit)))
        return 0;
    errno = *word == value ? ETIMEDOUT : EAGAIN;
    return -1;
}

int sched_yield() noexcept
{
    threads::yield();
    return 0;
}

int nanosleep(const timespec* span, timespec*)
{
    threads::wait(nullptr, threads::read_clock() + instant_of(span));
    return 0;
}

int clock_gettime(clockid_t clock, timespec* time) noexcept
{
    using namespace std::chrono_literals;
    instant now = threads::read_clock();
    if (clock == CLOCK_MONOTONIC_COARSE)
        now -= now % 4ms;
    *time = {now / 1s, (now % 1s).count()};
    return 0;
}

// The machine is always crowded.
int getrusage(__rusage_who_t, rusage* usage) noexcept
{
    usage->ru_nivcsw = static_cast<long>(threads::read_clock().count());
    return 0;
}

// Asio interrupts its reactor with `epoll_ctl`, and without timerfd it times its own waits.
int epoll_wait(int descriptor, epoll_event* events, int most, int milliseconds)
{
    const instant deadline = milliseconds < 0
                                 ? threads::no_deadline
                                 : threads::read_clock() + std::chrono::milliseconds(milliseconds);
    threads::step();
    for (;;) {
        const int ready = epoll_pwait(descriptor, events, most, 0, nullptr);
        if (ready > 0)
            races::memory::latest({&registrations, sizeof registrations, nullptr},
                                  std::memory_order_acquire);
        if (ready != 0 || milliseconds == 0 || !threads::wait(&readiness, deadline))
            return ready;
    }
}

int epoll_ctl(int descriptor, int operation, int watched, epoll_event* event) noexcept
{
    static const auto real = reinterpret_cast<decltype(&epoll_ctl)>(dlsym(RTLD_NEXT, "epoll_ctl"));
    if (operation == EPOLL_CTL_ADD && is_simulated()) { // this happens before its events
        const races::memory::operand word{&registrations, sizeof registrations, nullptr};
        races::memory::latest(word, std::memory_order_relaxed);
        races::memory::modify(word, 0, std::memory_order_release);
    }
    threads::wake_all(&readiness);
    return real(descriptor, operation, watched, event);
}

ssize_t send(int descriptor, const void* bytes, std::size_t size, int flags)
{
    threads::step();
    threads::wake_all(&readiness);
    return sendto(descriptor, bytes, size, flags, nullptr, 0);
}

void free(void* block) noexcept
{
    release_block(block, __builtin_return_address(0));
}

} // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The standard library's would call `free`, and hide who the caller is.
void operator delete(void* block) noexcept
{
    release_block(block, __builtin_return_address(0));
}

void operator delete(void* block, std::size_t) noexcept
{
    release_block(block, __builtin_return_address(0));
}

void operator delete(void* block, std::align_val_t) noexcept
{
    release_block(block, __builtin_return_address(0));
}

void operator delete(void* block, std::size_t, std::align_val_t) noexcept
{
    release_block(block, __builtin_return_address(0));
}
