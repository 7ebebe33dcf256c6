// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace overload {

// The NAME=VALUE words of a command line. None has a default: scenarios.py is their one source.
class settings
{
public:
    explicit settings(std::span<char*> words)
    {
        for (const std::string word : words) {
            const auto equals = word.find('=');
            if (equals == std::string::npos)
                throw std::invalid_argument("not NAME=VALUE: " + word);
            values_[word.substr(0, equals)] = word.substr(equals + 1);
        }
    }

    const std::string& text(const std::string& name) const
    {
        const auto found = values_.find(name);
        if (found == values_.end())
            throw std::invalid_argument("missing setting: " + name);
        return found->second;
    }

    // A list with commas, of at least one number. None may be negative.
    std::vector<double> numbers(const std::string& name) const
    {
        std::vector<double> list;
        std::istringstream input(text(name) + ',');
        for (std::string item; std::getline(input, item, ',');) {
            std::istringstream digits(item);
            double value = 0;
            if (!(digits >> value) || !digits.eof() || value < 0)
                throw std::invalid_argument("bad setting: " + name + '=' + text(name));
            list.push_back(value);
        }
        return list;
    }

    double number(const std::string& name) const { return numbers(name).front(); }

    std::size_t count(const std::string& name) const
    {
        return static_cast<std::size_t>(number(name));
    }

private:
    std::map<std::string, std::string> values_;
};

} // namespace overload
