#include "views/event_text.h"

#include <algorithm>
#include <charconv>

#include "json/json_writer.h"

namespace tu::profile {

static std::string json_of(const auto& value) {
  std::string json;
  JsonWriter(json).value(value);
  return json;
}

void EventText::grow(size_t bytes) {
  const size_t size = 2 * (view().size() + bytes);
  auto larger = std::make_unique_for_overwrite<char[]>(size);
  end_ = std::ranges::copy(view(), larger.get()).out;
  limit_ = larger.get() + size;
  room_ = std::move(larger);
}

EventText& EventText::value(double number) { return raw(json_of(number)); }

EventText& EventText::value(std::string_view text) {
  char* at = room_for(text.size() + 2);
  *at++ = '"';
  for (const char c : text) {
    if (!needs_no_escape(c)) return raw(json_of(text));
    *at++ = c;
  }
  *at++ = '"';
  end_ = at;
  return *this;
}

EventText& EventText::integer(int64_t number) {
  constexpr size_t kLongest = 20;
  char* at = room_for(kLongest);
  end_ = std::to_chars(at, at + kLongest, number).ptr;
  return *this;
}

}  // namespace tu::profile
