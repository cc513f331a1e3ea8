// Builds the JSON of a trace's events. A large trace has tens of millions of members, so unlike JsonWriter this class
// does not escape its keys, and writes straight into its own memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace tu::profile {

class EventText {
 public:
  std::string_view view() const { return {room_.get(), end_}; }
  void clear() { end_ = room_.get(); }

  // These are inlined so that a literal's length is a constant, and copying it takes no call.
  [[gnu::always_inline]] EventText& raw(std::string_view json) {
    end_ = copy(json, room_for(json.size()));
    return *this;
  }
  // Adds a member to the object that is open.
  [[gnu::always_inline]] EventText& field(std::string_view key, const auto& member) {
    char* at = room_for(key.size() + 4);
    if (at[-1] != '{') *at++ = ',';
    *at++ = '"';
    end_ = copy("\":", copy(key, at));
    return value(member);
  }
  [[gnu::always_inline]] EventText& known(std::string_view key, std::string_view text) {
    return text.empty() ? *this : field(key, text);
  }

 private:
  [[gnu::always_inline]] static char* copy(std::string_view text, char* to) {
    std::memcpy(to, text.data(), text.size());
    return to + text.size();
  }

  [[gnu::always_inline]] char* room_for(size_t bytes) {
    if (bytes > static_cast<size_t>(limit_ - end_)) grow(bytes);
    return end_;
  }
  void grow(size_t bytes);

  template <std::integral Integer>
  EventText& value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) return raw(number ? "true" : "false");
    return integer(number);
  }
  EventText& value(double number);
  EventText& value(std::string_view text);
  EventText& integer(int64_t number);

  std::unique_ptr<char[]> room_;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

}  // namespace tu::profile
