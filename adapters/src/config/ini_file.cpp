// SPDX-License-Identifier: BSL-1.0

#include "ini_file.hpp"

#include "quoting.hpp"

#include <spillway/detail/text.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

namespace spillway::detail {
namespace {

std::string plain_text_of(const std::filesystem::path& file)
{
    constexpr std::size_t longest = std::size_t{1} << 20;
    std::string text(longest + 1, '\0');
    std::ifstream input(file, std::ios::binary);
    input.read(text.data(), std::ssize(text));
    if (!input && !input.eof())
        refuse_file(file, 0, "cannot be read: " + std::generic_category().message(errno));
    text.resize(static_cast<std::size_t>(input.gcount()));
    if (text.find('\0') != std::string::npos)
        refuse_file(file, 0, "is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    if (text.size() > longest)
        refuse_file(file, 0, "is larger than 1 MiB");

    boost::erase_all(text, "\xef\xbb\xbf");    // a byte-order mark
    boost::replace_all(text, "\xc2\xa0", " "); // a no-break space, from a pasted web page
    boost::replace_all(text, "\r\n", "\n");
    std::ranges::replace(text, '\r', '\n');
    return text;
}

std::string without_comment(const std::string& line)
{
    return boost::trim_copy(line.substr(0, line.find_first_of("#;")), std::locale::classic());
}

// Program_options would drop a dot from the end of the name, and not report an empty section.
std::optional<std::string> section_name(const std::string& line)
{
    const std::string text = without_comment(line);
    if (!text.starts_with('[') || !text.ends_with(']'))
        return std::nullopt;
    return unquoted(text.substr(1, text.size() - 2));
}

// The application's sections follow no rule of ours: comment marks may be inside the brackets, and
// anything after them.
std::optional<std::string> bracketed_name(const std::string& line)
{
    const std::size_t open = line.find_first_not_of(" \t\f\v");
    const std::size_t close = line.find(']');
    if (close == std::string::npos || line[open] != '[')
        return std::nullopt;
    return section_name(line).value_or(unquoted(line.substr(open + 1, close - open - 1)));
}

// [db.] is a slip for [db], which must not pass unread.
bool is_meant_as_pool(std::string_view name, const pool_sections& which)
{
    return which.contains(name) ||
           (name.ends_with('.') && which.contains(name.substr(0, name.size() - 1)));
}

// Program_options reports no line numbers, so it is given one line at a time.
std::optional<ini_entry> parse_entry(const std::string& line, std::size_t number)
try {
    std::istringstream input(without_comment(line));
    const boost::program_options::options_description none;
    const auto parsed = boost::program_options::parse_config_file(input, none, true).options;
    if (parsed.empty() || parsed.front().string_key.empty())
        return std::nullopt;
    return ini_entry{parsed.front().string_key, unquoted(parsed.front().value.front()), number};
} catch (const boost::program_options::error&) {
    return std::nullopt;
}

void add_section(std::vector<ini_section>& sections, ini_section added)
{
    if (added.name.empty())
        refuse_file(added.file, added.line, "a section needs a pool's name");
    if (added.name.ends_with('.'))
        added.refuse({}, "a pool's name cannot end with a dot");
    const auto first = std::ranges::find(sections, added.name, &ini_section::name);
    if (first != sections.end())
        added.refuse({}, "the section is also on line " + std::to_string(first->line));
    sections.push_back(std::move(added));
}

void add_entry(ini_section& section, ini_entry added)
{
    boost::to_lower(added.key, std::locale::classic());
    if (const ini_entry* const first = section.find(added.key))
        refuse_file(section.file, added.line,
                    pool_label(section.name) + ": " + start_of(added.key) +
                        " is also set on line " + std::to_string(first->line));
    section.entries.push_back(std::move(added));
}

} // namespace

const ini_entry* ini_section::find(std::string_view key) const noexcept
{
    const auto found = std::ranges::find(entries, key, &ini_entry::key);
    return found == entries.end() ? nullptr : &*found;
}

void ini_section::refuse(std::string_view key, const std::string& problem) const
{
    const ini_entry* const blamed = find(key);
    refuse_file(file, blamed ? blamed->line : line, pool_label(name) + ": " + problem);
}

void refuse_file(const std::filesystem::path& file, std::size_t line, const std::string& problem)
{
    const std::string place = file.string() + (line == 0 ? "" : ':' + std::to_string(line));
    throw config_error(visible(place + ": " + problem), line);
}

std::string unquoted(std::string text)
{
    boost::trim(text, std::locale::classic());
    const bool quoted = text.size() >= 2 && text.front() == text.back() &&
                        (text.front() == '"' || text.front() == '\'');
    return quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<ini_section> read_ini_file(const std::filesystem::path& file,
                                       const std::optional<pool_sections>& which)
{
    std::vector<ini_section> sections;
    std::istringstream lines(plain_text_of(file));
    std::size_t number = 0;
    bool is_skipping = which.has_value(); // what precedes the first section is the application's
    for (std::string line; std::getline(lines, line);) {
        ++number;
        const auto refuse_line = [&](const char* problem) {
            refuse_file(file, number, '"' + start_of(line) + "\" " + problem);
        };
        constexpr const char* malformed = "is neither [pool name] nor key = value";
        if (const auto name = which ? bracketed_name(line) : std::nullopt) {
            is_skipping = !is_meant_as_pool(*name, *which);
            if (!is_skipping && !section_name(line))
                refuse_line(malformed);
        }
        if (is_skipping || without_comment(line).empty())
            continue;

        if (std::optional<std::string> name = section_name(line)) {
            add_section(sections, {file, std::move(*name), number});
            continue;
        }
        std::optional<ini_entry> entry = parse_entry(line, number);
        if (!entry)
            refuse_line(malformed);
        if (sections.empty())
            refuse_line("comes before the first [pool name]");
        add_entry(sections.back(), std::move(*entry));
    }
    if (sections.empty())
        refuse_file(file, 0,
                    which ? "has no section that the program takes for a pool"
                          : "has no [pool name] section");
    return sections;
}

} // namespace spillway::detail
