// JSON through simdjson, behind handles so that only one file compiles its header.
// Accessors throw data errors, with no location, that say what was expected.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace tu {

// A value in the document last parsed. It, and the text it returns, last until the parser's next document.
class Json {
 public:
  enum class Type { null, boolean, number, string, array, object };

  Type type() const;
  bool is_null() const { return type() == Type::null; }
  bool is_string() const { return type() == Type::string; }
  bool is_number() const { return type() == Type::number; }
  bool is_array() const { return type() == Type::array; }
  bool is_object() const { return type() == Type::object; }

  std::string_view string() const;
  double number() const;
  // A fraction is rounded.
  int64_t integer() const;
  // A string as it is; a number or a boolean as it would be written.
  std::string scalar_text() const;
  std::vector<std::string> scalar_texts() const;
  // Nothing where the member is absent or null.
  std::optional<Json> find(std::string_view key) const;
  std::string minified() const;

  template <class Visit>
  void each_item(const Visit& visit) const {
    walk_items(&visit, [](const void* self, Json item) { (*static_cast<const Visit*>(self))(item); });
  }
  template <class Visit>
  void each_member(const Visit& visit) const {
    walk_members(&visit, [](const void* self, std::string_view key, Json member) {
      (*static_cast<const Visit*>(self))(key, member);
    });
  }

 private:
  friend class JsonParser;
  struct Access;
  void walk_items(const void* self, void (*visit)(const void*, Json)) const;
  void walk_members(const void* self, void (*visit)(const void*, std::string_view, Json)) const;

  std::array<uint64_t, 2> element_{};
  void* parser_state_ = nullptr;
};

class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  Json parse(std::string_view text);
  // For a whole file: an error names the line at which the text stops being JSON.
  Json parse_file(std::string_view text, std::string_view name);

  static constexpr size_t kDeepestNesting = 100;

 private:
  friend class Json;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tu
