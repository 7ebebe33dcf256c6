// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <boost/container_hash/hash.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace spillway {

namespace detail {

class erased_key
{
public:
    explicit erased_key(std::size_t hash) noexcept : hash(hash) {}
    erased_key(const erased_key&) = delete;
    erased_key& operator=(const erased_key&) = delete;

    virtual bool equals(const erased_key& other) const = 0;

    /// By hash, then type, then value. Keys that it does not tell apart may still be unequal.
    bool precedes(const erased_key& other) const
    {
        if (hash != other.hash)
            return hash < other.hash;
        if (typeid(*this) != typeid(other))
            return typeid(*this).before(typeid(other));
        return has_less_value(other);
    }

    const std::size_t hash;

protected:
    ~erased_key() = default; // a `key_ptr` knows the type

private:
    virtual bool has_less_value(const erased_key& of_same_type) const = 0;
};

using key_ptr = std::shared_ptr<const erased_key>;

template <class Key>
std::size_t hash_of(const Key& key)
{
    if constexpr (std::is_default_constructible_v<std::hash<Key>>)
        return std::hash<Key>()(key);
    else
        return boost::hash<Key>()(key);
}

/// Whether `<` is sure to compile and to agree with `==`. Detecting it would show neither:
/// `boost::optional` declares it for any element, and a user's may see what `==` ignores.
template <class Key>
inline constexpr bool is_ordered_key = std::integral<Key>;
template <class Char, class Traits, class Allocator>
inline constexpr bool is_ordered_key<std::basic_string<Char, Traits, Allocator>> =
    is_ordered_key<Char>;
template <class First, class Second>
inline constexpr bool is_ordered_key<std::pair<First, Second>> =
    is_ordered_key<std::tuple<First, Second>>;
template <class... Parts>
inline constexpr bool is_ordered_key<std::tuple<Parts...>> =
    std::conjunction_v<std::bool_constant<is_ordered_key<std::remove_cv_t<Parts>>>...>;
template <class Part, std::size_t Size>
inline constexpr bool is_ordered_key<std::array<Part, Size>> = is_ordered_key<Part>;
template <class Part>
inline constexpr bool is_ordered_key<std::vector<Part>> = is_ordered_key<Part>;
template <class Part>
inline constexpr bool is_ordered_key<std::optional<Part>> = is_ordered_key<Part>;

template <class Key>
class stored_key final : public erased_key
{
public:
    explicit stored_key(Key key) : erased_key(detail::hash_of(key)), key_(std::move(key)) {}

    bool equals(const erased_key& other) const override
    {
        return typeid(other) == typeid(stored_key) &&
               key_ == static_cast<const stored_key&>(other).key_;
    }

private:
    bool has_less_value(const erased_key& of_same_type) const override
    {
        if constexpr (is_ordered_key<Key>)
            return key_ < static_cast<const stored_key&>(of_same_type).key_;
        else
            return false;
    }

    Key key_;
};

/// A copy that owns its text, in a type that does not depend on how the key was written.
template <class Key>
auto owned_key(const Key& key)
{
    if constexpr (std::is_convertible_v<const Key&, std::string_view>)
        return std::string(std::string_view(key));
    else if constexpr (std::integral<Key> && sizeof(Key) <= sizeof(std::uint64_t))
        return std::pair(key < Key(), static_cast<std::uint64_t>(key));
    else
        return key;
}

} // namespace detail

class call_options;

/// Calls to one pool that have equal keys run one at a time, in the order of their admission. For
/// `async_spawn` that covers the coroutine's whole life. For one call; it is never inherited.
class in_order
{
public:
    /// `key` is copied. It needs `==`, and `std::hash` or `boost::hash`. Text is compared as text
    /// and integers by value, whatever their types; keys of other types that differ are never
    /// equal.
    ///
    /// Finding a key takes logarithmic time, whatever its hash, if it is text, an integer, or a
    /// `std::pair`, `tuple`, `array`, `vector` or `optional` of strings and integers. Other keys
    /// that share a type and a hash are searched one by one.
    template <class Key>
    explicit in_order(const Key& key)
        : key_(std::make_shared<detail::stored_key<decltype(detail::owned_key(key))>>(
              detail::owned_key(key)))
    {
    }

private:
    friend call_options;

    detail::key_ptr key_;
};

} // namespace spillway
