// SPDX-License-Identifier: BSL-1.0

#include <spillway/error.hpp>
#include <spillway/task.hpp>

#include <stdexcept>
#include <utility>

namespace spillway {

task::task(task&& other) noexcept
    : type_(std::exchange(other.type_, nullptr)), storage_(std::move(other.storage_))
{
}

task& task::operator=(task other) noexcept
{
    std::swap(type_, other.type_);
    std::swap(storage_, other.storage_);
    return *this;
}

task::~task()
{
    if (type_)
        type_->discard(storage_.get(), errc::dropped);
}

void task::operator()()
{
    if (!type_)
        throw std::logic_error("spillway: this task is empty or has already run");
    const auto storage = std::move(storage_);
    std::exchange(type_, nullptr)->run(storage.get());
}

} // namespace spillway
