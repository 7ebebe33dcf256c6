// SPDX-License-Identifier: BSL-1.0

#include <spillway/error.hpp>

namespace spillway {
namespace {

class refusal_category_type final : public boost::system::error_category
{
public:
    constexpr refusal_category_type() noexcept : error_category(0x9c1e'4a57'd3b8'62f1) {}

    const char* name() const noexcept override { return "spillway"; }

    std::string message(int value) const override
    {
        switch (static_cast<errc>(value)) {
        case errc::full: return "the pool is full";
        case errc::closed: return "the pool is closed";
        case errc::expired: return "the task waited too long in the queue";
        case errc::dropped: return "the task was dropped";
        case errc::deadline_exceeded: return "the deadline was exceeded";
        }
        return "unknown refusal";
    }
};

constinit const refusal_category_type the_refusal_category;

} // namespace

const boost::system::error_category& refusal_category() noexcept
{
    return the_refusal_category;
}

} // namespace spillway
