// SPDX-License-Identifier: BSL-1.0

#include <spillway/detail/text.hpp>

#include <boost/nowide/utf/utf.hpp>
#include <boost/thread/exceptions.hpp>

#include <array>
#include <charconv>

namespace spillway::detail {

std::string printable(std::string_view text)
{
    namespace utf = boost::nowide::utf;
    constexpr std::string_view digits = "0123456789abcdef";
    std::string result;
    while (!text.empty()) {
        auto end = text.begin();
        const utf::code_point c = utf::utf_traits<char>::decode(end, text.end());
        if (c == utf::illegal || c == utf::incomplete || c < 0x20 || (c >= 0x7f && c < 0xa0)) {
            const auto byte = static_cast<unsigned char>(text.front());
            result += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
            end = text.begin() + 1;
        } else {
            result.append(text.begin(), end);
        }
        text = {end, text.end()};
    }
    return result;
}

std::string quoted(std::string_view text)
{
    std::string escaped;
    for (const char c : text) {
        if (c == '"' || c == '\\')
            escaped += '\\';
        escaped += c;
    }
    return '"' + printable(escaped) + '"';
}

std::string pool_label(std::string_view name)
{
    return "pool " + detail::quoted(name);
}

std::string rounded_text(duration span)
{
    if (span >= std::chrono::seconds(100))
        return std::to_string(span / std::chrono::seconds(1)) + 's';
    constexpr std::array units{"us", "ms", "s"};
    double value = std::chrono::duration<double, std::micro>(span).count();
    std::size_t unit = 0;
    for (; value >= 999.5; value /= 1000) // what would round to 1000 belongs to the next unit
        ++unit;
    std::array<char, 16> buffer{};
    char* const end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                    std::chars_format::general, 3)
                          .ptr;
    return std::string(buffer.data(), end) + units[unit];
}

std::string message_of(const std::exception_ptr& error)
{
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& known) {
        return known.what();
    } catch (const boost::thread_interrupted&) {
        return "the task was interrupted";
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}

} // namespace spillway::detail
