// Appends strict JSON to a string.
//
// A byte that is not part of valid UTF-8 is written as the private-use character U+EF00 plus its value,
// which every JSON parser accepts and ours turns back into the byte.
#pragma once

#include <concepts>

#include "text/text.h"
#include "text/units.h"

namespace tu {

// Whether `text` starts with one of the characters U+EF80 to U+EFFF, which stand for bytes.
inline bool at_escaped_byte(std::string_view text) {
  return text.size() >= 3 && text[0] == '\xEE' && (text[1] == '\xBE' || text[1] == '\xBF');
}

inline bool needs_no_escape(char c) { return c >= 0x20 && c < 0x7F && c != '"' && c != '\\'; }

void append_json_string(std::string& out, std::string_view text);

struct IgnoreField {
  void operator()(const auto&... /*key, member and form*/) const {}
};

// A structure lists its members once, in `static void each_field(auto& self, auto&& field)`, which calls
// field(key, member) for each. A third argument may say more of its form.
template <class T>
concept HasFields = requires(T& object) {
  T::each_field(object, IgnoreField());
};
struct Always {};  // it is written even when it is empty

// False for what is absent, empty, or the first of an enumeration.
template <class T>
bool is_known(const T& member) {
  if constexpr (requires { member.empty(); }) return !member.empty();
  if constexpr (requires { member.has_value(); }) return member.has_value();
  if constexpr (std::is_enum_v<T>) return member != T();
  return true;
}

class JsonWriter {
 public:
  explicit JsonWriter(std::string& out) : out_(out) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }

  JsonWriter& key(std::string_view name) {
    value(name);
    out_ += ':';
    after_value_ = false;
    return *this;
  }

  // Text that is already JSON.
  JsonWriter& raw(std::string_view json) {
    separate();
    out_ += json;
    return *this;
  }

  JsonWriter& value(std::string_view text) {
    separate();
    append_json_string(out_, text);
    return *this;
  }
  JsonWriter& value(double number);
  JsonWriter& value(Micros duration) { return integer(duration.count()); }
  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) return raw(number ? "true" : "false");
    return integer(static_cast<int64_t>(number));
  }
  template <class T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : raw("null");
  }
  template <class T>
  JsonWriter& value(const std::vector<T>& items) {
    begin_array();
    for (const T& item : items) value(item);
    return end_array();
  }
  template <class T>
  JsonWriter& value(const Map<T>& members) {
    begin_object();
    for (const auto& [name, member] : members) field(name, member);
    return end_object();
  }
  JsonWriter& value(const HasFields auto& object) { return begin_object().fields(object).end_object(); }
  // Any other type takes part by an overload of write_json().
  template <class T>
  auto value(const T& other) -> decltype(write_json(*this, other), *this) {
    write_json(*this, other);
    return *this;
  }

  template <HasFields T>
  JsonWriter& fields(const T& object) {
    T::each_field(object, [this](std::string_view name, const auto& member, auto... form) {
      if ((std::same_as<decltype(form), Always> || ...) || is_known(member)) this->field(name, member);
    });
    return *this;
  }
  template <class T>
  JsonWriter& field(std::string_view name, const T& member) {
    return key(name).value(member);
  }
  JsonWriter& known(std::string_view name, const auto& member) {
    return is_known(member) ? field(name, member) : *this;
  }

 private:
  JsonWriter& integer(int64_t number);
  void separate() {
    if (after_value_) out_ += ',';
    after_value_ = true;
  }
  JsonWriter& open(char bracket) {
    separate();
    out_ += bracket;
    after_value_ = false;
    return *this;
  }
  JsonWriter& close(char bracket) {
    out_ += bracket;
    after_value_ = true;
    return *this;
  }

  std::string& out_;
  bool after_value_ = false;
};

}  // namespace tu
