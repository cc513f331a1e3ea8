// JSON through simdjson, behind handles so that only one file compiles its header.
// Accessors throw data errors, with no location, that say what was expected.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "error/error.h"

namespace tu {

// A value in the document last parsed. It, and the text it returns, last until the parser's next document.
class Json {
 public:
  enum class Type { null, boolean, number, string, array, object };

  Type type() const { return type_; }
  bool is_null() const { return type() == Type::null; }
  bool is_string() const { return type() == Type::string; }
  bool is_number() const { return type() == Type::number; }
  bool is_array() const { return type() == Type::array; }
  bool is_object() const { return type() == Type::object; }

  std::string_view string() const {
    if (!is_string()) refuse("a string");
    return text_;
  }
  double number() const;
  // A fraction is rounded.
  int64_t integer() const { return is_whole_ ? whole_ : rounded(); }
  // A string as it is; a number or a boolean as it would be written.
  std::string scalar_text() const;
  std::vector<std::string> scalar_texts() const;
  // Nothing where the member is absent or null.
  std::optional<Json> find(std::string_view key) const;
  std::string minified() const;

  template <class Visit>
  void each_item(const Visit& visit) const {
    walk_items(&visit, [](const void* self, const Json& item) { (*static_cast<const Visit*>(self))(item); });
  }
  template <class Visit>
  void each_member(const Visit& visit) const {
    walk_members(&visit, [](const void* self, std::string_view key, const Json& member) {
      (*static_cast<const Visit*>(self))(key, member);
    });
  }

 private:
  friend class JsonParser;
  struct Access;
  void walk_items(const void* self, void (*visit)(const void*, const Json&)) const;
  void walk_members(const void* self, void (*visit)(const void*, std::string_view, const Json&)) const;
  int64_t rounded() const;
  [[noreturn]] void refuse(std::string_view expected) const;

  // The commonest values are read as the handle is made, which spares a large file two calls for each.
  Type type_ = Type::null;
  bool is_whole_ = false;
  int64_t whole_ = 0;
  std::string_view text_;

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
