// Puts values into groups by a key, keeping the order in which the values and their keys first appear.
#pragma once

#include <map>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace tu::profile {

// The values are moved into their groups. `key_of` returns a key that can be hashed or, more slowly, compared.
template <class Value, class KeyOf>
std::vector<std::vector<Value>> grouped(std::vector<Value> values, const KeyOf& key_of) {
  using Key = std::decay_t<std::invoke_result_t<KeyOf, const Value&>>;
  constexpr bool kIsHashable = std::is_default_constructible_v<std::hash<Key>>;
  std::conditional_t<kIsHashable, std::unordered_map<Key, size_t>, std::map<Key, size_t>> places;
  std::vector<std::vector<Value>> groups;
  for (Value& value : values) {
    const auto [place, is_new] = places.try_emplace(key_of(value), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(std::move(value));
  }
  return groups;
}

}  // namespace tu::profile
