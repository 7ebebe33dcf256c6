// SPDX-License-Identifier: BSL-1.0

#include "quoting.hpp"

#include <boost/nowide/utf/utf.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace spillway::detail {
namespace {

namespace utf = boost::nowide::utf;
using utf8 = utf::utf_traits<char>;

// Above ASCII: Unicode's controls, separators and default-ignorable code points, and a few blanks.
constexpr std::pair<utf::code_point, utf::code_point> invisible_ranges[] = {
    {0x80, 0xa0},      {0xad, 0xad},     {0x34f, 0x34f},   {0x61c, 0x61c},     {0x115f, 0x1160},
    {0x1680, 0x1680},  {0x17b4, 0x17b5}, {0x180b, 0x180f}, {0x2000, 0x200f},   {0x2028, 0x202f},
    {0x205f, 0x206f},  {0x2800, 0x2800}, {0x3000, 0x3000}, {0x3164, 0x3164},   {0xfe00, 0xfe0f},
    {0xfeff, 0xfeff},  {0xffa0, 0xffa0}, {0xfff0, 0xfffb}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a},
    {0xe0000, 0xe0fff}};

bool is_invisible(utf::code_point character)
{
    return std::ranges::any_of(invisible_ranges, [character](const auto& range) {
        return character >= range.first && character <= range.second;
    });
}

std::string hexadecimal(utf::code_point number, std::size_t fewest_digits)
{
    std::array<char, 8> buffer{};
    const std::string digits(buffer.data(),
                             std::to_chars(buffer.data(), buffer.data() + 8, number, 16).ptr);
    return std::string(fewest_digits - std::min(fewest_digits, digits.size()), '0') + digits;
}

} // namespace

std::string visible(std::string_view text)
{
    std::string shown;
    for (auto next = text.begin(); next != text.end();) {
        const auto first = next;
        const utf::code_point character = utf8::decode(next, text.end());
        if (!utf::is_valid_codepoint(character) || character < 0x20 || character == 0x7f) {
            shown.append("\\x").append(hexadecimal(static_cast<unsigned char>(*first), 2));
            next = first + 1;
        } else if (is_invisible(character)) {
            shown.append("\\u{").append(hexadecimal(character, 4)).append("}");
        } else {
            shown.append(first, next);
        }
    }
    return shown;
}

std::string start_of(std::string_view text)
{
    constexpr std::size_t longest = 80;
    if (text.size() <= longest)
        return std::string(text);
    std::size_t end = longest;
    while (end > longest - 3 && utf8::is_trail(text[end]))
        --end;
    return std::string(text.substr(0, end)) + "...";
}

} // namespace spillway::detail
