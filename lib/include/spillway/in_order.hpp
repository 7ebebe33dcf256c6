// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/container_hash/hash.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace spillway {

namespace detail {

class erased_key
{
public:
    explicit erased_key(std::size_t hash) noexcept : hash(hash) {}
    erased_key(const erased_key&) = delete;
    erased_key& operator=(const erased_key&) = delete;

    virtual bool equals(const erased_key& other) const = 0;

    const std::size_t hash;

protected:
    ~erased_key() = default; // a `key_ptr` knows the type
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
