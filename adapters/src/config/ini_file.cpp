// SPDX-License-Identifier: BSL-1.0

#include "ini_file.hpp"

#include <spillway/config.hpp>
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

std::string unquoted(std::string text)
{
    boost::trim(text, std::locale::classic());
    const bool quoted = text.size() >= 2 && text.front() == text.back() &&
                        (text.front() == '"' || text.front() == '\'');
    return quoted ? text.substr(1, text.size() - 2) : text;
}

// Program_options reports neither line numbers nor empty sections. So it is given one line at a
// time, followed by a key with no name, which comes back with the section that the line began.
std::vector<boost::program_options::option> parse_ini_line(const std::string& line)
{
    std::istringstream input(line.substr(0, line.find(';')) + "\n=");
    const boost::program_options::options_description none;
    return boost::program_options::parse_config_file(input, none, true).options;
}

void add_section(std::vector<ini_section>& sections, ini_section added)
{
    if (added.name.empty())
        refuse_file(added.file, added.line, "a section needs a pool's name");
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
                    pool_label(section.name) + ": " + added.key + " is also set on line " +
                        std::to_string(first->line));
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
    throw config_error(printable(place + ": " + problem), line);
}

std::vector<ini_section> read_ini_file(const std::filesystem::path& file)
{
    std::vector<ini_section> sections;
    std::istringstream lines(plain_text_of(file));
    std::size_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        ++number;
        const auto refuse_line = [&](const char* problem) {
            refuse_file(file, number, '"' + line.substr(0, 80) + "\" " + problem);
        };
        constexpr const char* malformed = "is neither [pool name] nor key = value";
        std::vector<boost::program_options::option> parsed;
        try {
            parsed = parse_ini_line(line);
        } catch (const boost::program_options::error&) {
            refuse_line(malformed);
        }

        const std::string& key = parsed.front().string_key;
        if (parsed.size() == 1) {
            if (!key.empty()) // "name."
                add_section(sections, {file, unquoted(key.substr(0, key.size() - 1)), number});
        } else if (key.empty()) {
            refuse_line(malformed);
        } else if (sections.empty()) {
            refuse_line("comes before the first [pool name]");
        } else {
            add_entry(sections.back(), {key, unquoted(parsed.front().value.front()), number});
        }
    }
    if (sections.empty())
        refuse_file(file, 0, "has no [pool name] section");
    return sections;
}

} // namespace spillway::detail
