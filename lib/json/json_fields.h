// Reads JSON into members, by their types. A structure takes part by listing its members in each_field(), as
// json_writer.h describes; any other type, by an overload of read_json().
#pragma once

#include "json/json_reader.h"
#include "json/json_writer.h"

namespace tu {

inline int64_t integer_within(const Json& json, int64_t least, int64_t most) {
  const int64_t number = json.integer();
  if (number < least || number > most) throw data_error(sformat("{} is out of range", number));
  return number;
}

inline void read_json(const Json& json, std::string& text) {
  if (json.is_string()) {
    text = json.string();  // in the room that it has
  } else {
    text = json.scalar_text();
  }
}
inline void read_json(const Json& json, bool& flag) { flag = json.scalar_text() == "true"; }
inline void read_json(const Json& json, int& number) {
  number = static_cast<int>(integer_within(json, INT32_MIN, INT32_MAX));
}
inline void read_json(const Json& json, int64_t& amount) { amount = integer_within(json, 0, kLargestAmount); }
inline void read_json(const Json& json, Micros& time) { time = Micros(integer_within(json, 0, kLargestAmount)); }
inline void read_json(const Json& json, double& number) {
  number = json.is_string() ? parse_number(json.string()) : json.number();
}

template <class T>
void read_json(const Json& json, std::optional<T>& maybe) {
  read_json(json, maybe.emplace());
}

template <class T>
void read_json(const Json& array, std::vector<T>& items) {
  items.clear();
  array.each_item([&items](const Json& item) { read_json(item, items.emplace_back()); });
}

// Adds to what the map holds.
template <class T>
void read_json(const Json& object, Map<T>& map) {
  object.each_member([&map](std::string_view key, const Json& member) {
    if (!member.is_null()) read_json(member, entry(map, key));
  });
}

// Calls read(value, member, form...) for the field called `key`, unless the value is null. False if there is none.
template <HasFields T, class Read>
bool read_field(T& into, std::string_view key, const Json& value, const Read& read) {
  bool found = false;
  try {
    T::each_field(into, [&](std::string_view name, auto& member, auto... form) {
      if (found || name != key) return;
      found = true;
      if (!value.is_null()) read(value, member, form...);
    });
  } catch (const Error& error) {
    throw error.at(sformat("\"{}\"", key));
  }
  return found;
}

// Unknown keys are passed over.
template <HasFields T>
void read_json(const Json& object, T& into) {
  object.each_member([&into](std::string_view key, const Json& value) {
    read_field(into, key, value, [](const Json& json, auto& member, auto... /*form*/) { read_json(json, member); });
  });
}

}  // namespace tu
