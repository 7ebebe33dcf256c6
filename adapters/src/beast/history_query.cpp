// SPDX-License-Identifier: BSL-1.0

#include "history_query.hpp"

#include <algorithm>
#include <charconv>

namespace spillway::detail {
namespace {

// Removes the first item from `list`, with its separator.
std::string_view take_item(std::string_view& list, char separator)
{
    const std::string_view item = list.substr(0, list.find(separator));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    return item;
}

template <class Number>
bool read_whole_number(std::string_view text, Number& value)
{
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size();
}

} // namespace

std::optional<history_query> parse_history_query(std::string_view query)
{
    history_query wanted;
    while (!query.empty()) {
        std::string_view list = take_item(query, '&');
        if (take_item(list, '=') != "history")
            continue;
        while (!list.empty()) {
            std::string_view item = take_item(list, ',');
            std::uint64_t id = 0;
            moment::rep since = 0;
            if (!read_whole_number(take_item(item, ':'), id) ||
                (!item.empty() && !read_whole_number(item, since)))
                return std::nullopt;
            wanted[id] = moment(since);
            if (wanted.size() > most_histories)
                return std::nullopt;
        }
    }
    return wanted;
}

} // namespace spillway::detail
