#include "json/json_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>

#include "io/text_input.h"
#include "json/json_text.h"
#include "json/json_writer.h"

namespace tu {

namespace dom = simdjson::dom;

namespace {

constexpr size_t kLongText = size_t{4} << 20;

// simdjson's parser makes room for the worst text of a length, which is 14 times that length, and keeps it. For a long
// text the document is instead sized by what the text holds, and the parser's own index is freed at once.
simdjson::simdjson_result<dom::element> parse_long(std::string_view text, dom::document& document) {
  size_t marks = 1;   // every value follows one, and takes at most two words of the tape; a bracket takes one
  size_t quotes = 1;  // every string takes five bytes beside its own
  for (const char c : text) {
    marks += c == ',' || c == ':' || c == '[' || c == ']' || c == '{' || c == '}' ? 1 : 0;
    quotes += c == '"' ? 1 : 0;
  }
  constexpr size_t kSpare = 4 * simdjson::SIMDJSON_PADDING;
  document = {};
  document.tape = std::make_unique_for_overwrite<uint64_t[]>(std::min(3 * marks, text.size()) + kSpare);
  document.string_buf = std::make_unique_for_overwrite<uint8_t[]>(text.size() + 2 * quotes + kSpare);
  const simdjson::padded_string padded(text);
  if (padded.data() == nullptr) return simdjson::MEMALLOC;
  dom::parser parser;
  auto code = parser.allocate(text.size(), JsonParser::kDeepestNesting + 1);
  if (code == simdjson::SUCCESS)
    code = parser.implementation->parse(reinterpret_cast<const uint8_t*>(padded.data()), padded.size(), document);
  if (code != simdjson::SUCCESS) return code;
  return document.root();
}

}  // namespace

struct JsonParser::State {
  dom::parser parser;
  dom::document long_document;
  std::string padded;
  std::deque<std::string> unescaped;  // strings of this document that held escaped bytes
  bool may_hold_escaped_bytes = false;

  simdjson::simdjson_result<dom::element> parse(std::string_view text) {
    may_hold_escaped_bytes = text.find('\\') != std::string_view::npos || text.find('\xEE') != std::string_view::npos;
    if (text.size() > kLongText) return parse_long(text, long_document);
    padded.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    padded.assign(text);
    return parser.parse(padded.data(), padded.size(), false);
  }

  std::string_view restore_bytes(std::string_view text) { return may_hold_escaped_bytes ? restored(text) : text; }

  [[gnu::noinline]] std::string_view restored(std::string_view text) {
    if (text.find('\xEE') == std::string_view::npos) return text;
    std::string& bytes = unescaped.emplace_back();
    while (!text.empty()) {
      const bool escaped = at_escaped_byte(text);
      bytes += escaped ? static_cast<char>((text[1] & 3) << 6 | (text[2] & 0x3F)) : text[0];
      text.remove_prefix(escaped ? 3 : 1);
    }
    return bytes;
  }
};

struct Json::Access {
  static dom::element element(const Json& json) { return std::bit_cast<dom::element>(json.element_); }
  static JsonParser::State& state(const Json& json) { return *static_cast<JsonParser::State*>(json.parser_state_); }

  [[gnu::always_inline]] static Json wrap(dom::element element, void* parser_state) {
    Json json;
    json.element_ = std::bit_cast<std::array<uint64_t, 2>>(element);
    json.parser_state_ = parser_state;
    if (element.is_string()) {
      json.type_ = Type::string;
      json.text_ = state(json).restore_bytes(element.get_string().value_unsafe());
    } else if (element.is_number()) {
      json.type_ = Type::number;
      json.is_whole_ = element.get(json.whole_) == simdjson::SUCCESS;
    } else if (element.is_array()) {
      json.type_ = Type::array;
    } else if (element.is_object()) {
      json.type_ = Type::object;
    } else if (element.is_bool()) {
      json.type_ = Type::boolean;
    }
    return json;
  }

  template <class T>
  static T as(const Json& json, std::string_view expected) {
    T value{};
    if (element(json).get(value) != simdjson::SUCCESS) json.refuse(expected);
    return value;
  }
};

namespace {

// Rewrites raw Latin-1 bytes, and Python's \udcXX escapes for them, in the form that we write ourselves.
std::string with_bytes_escaped(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    size_t length = utf8_length(text);
    const std::string head = text[0] == '\\' ? lower_case(text.substr(0, 5)) : "";
    if (length == 0) {
      mended += sformat("\\uef{:02x}", static_cast<unsigned char>(text[0]));
      length = 1;
    } else if (head.size() == 5 && head.starts_with("\\udc") && head[4] >= '8') {
      mended += "\\uef";
      length = 4;
    } else {
      const bool high_surrogate = head.starts_with("\\ud") && head.find_first_of("89ab") == 3;
      if (text[0] == '\\') length = std::min<size_t>(high_surrogate ? 12 : 2, text.size());
      mended.append(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return mended;
}

// simdjson's tree parser does not say where it failed, so the tokens are walked again to find the place.
size_t first_fault(std::string_view text, JsonParser& parser) {
  enum class Next { value, key, colon, comma } next = Next::value;
  std::string open;
  char previous = '\0';
  for (size_t at = 0, end = 0; (at = text.find_first_not_of(" \t\r\n", end)) != std::string_view::npos;) {
    const char c = text[at];
    end = json_token_end(text, at);
    if (c == '}' || c == ']') {
      if (open.empty() || open.back() != c - 2 || (next != Next::comma && previous != open.back())) return at;
      open.pop_back();
      next = Next::comma;
    } else if (next == Next::colon) {
      if (c != ':') return at;
      next = Next::value;
    } else if (next == Next::comma) {
      if (c != ',' || open.empty()) return at;
      next = open.back() == '{' ? Next::key : Next::value;
    } else if (next == Next::key && c != '"') {
      return at;
    } else if (c == '{' || c == '[') {
      open += c;
      if (open.size() > JsonParser::kDeepestNesting) return at;
      next = c == '{' ? Next::key : Next::value;
    } else {
      try {
        parser.parse(text.substr(at, end - at));
      } catch (const Error&) {
        return at;
      }
      next = next == Next::key ? Next::colon : Next::comma;
    }
    previous = c;
  }
  return text.find_last_not_of(" \t\r\n") + 1;
}

std::string_view explain(simdjson::error_code code) {
  switch (code) {
    case simdjson::DEPTH_ERROR:
      return "nested deeper than the limit of 100";
    case simdjson::UNCLOSED_STRING:
      return "a string is not closed";
    case simdjson::NUMBER_ERROR:
      return "a number is malformed or out of range";
    case simdjson::UNESCAPED_CHARS:
      return "a string holds a raw control character, or is not closed";
    case simdjson::STRING_ERROR:
      return "a string holds a bad escape";
    case simdjson::EMPTY:
      return "there is no value";
    case simdjson::CAPACITY:
      return "larger than the limit of 4 GiB";
    default:
      return "look for a missing or extra comma, quote or bracket";
  }
}

}  // namespace

JsonParser::JsonParser() : state_(std::make_unique<State>()) {
  if (state_->parser.allocate(4096, kDeepestNesting + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}

JsonParser::~JsonParser() = default;

Json JsonParser::parse(std::string_view text) {
  state_->unescaped.clear();
  dom::element root;
  auto code = state_->parse(text).get(root);
  if (code == simdjson::UTF8_ERROR || code == simdjson::STRING_ERROR) {
    code = state_->parse(with_bytes_escaped(text)).get(root);
  }
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code != simdjson::SUCCESS) throw data_error(sformat("broken JSON: {}", explain(code)));
  return Json::Access::wrap(root, state_.get());
}

Json JsonParser::parse_file(std::string_view text, std::string_view name) {
  try {
    return parse(text);
  } catch (const Error& error) {
    throw error.at(Location{name, line_at(text, first_fault(text, *this))}.text());
  }
}

void Json::refuse(std::string_view expected) const {
  throw data_error(sformat("expected {}, found {}", expected, quote(minified())));
}

double Json::number() const { return Access::as<double>(*this, "a number"); }

int64_t Json::rounded() const {
  const double value = number();
  if (std::abs(value) > 9e18) throw data_error(minified() + " is out of range");
  return std::llround(value);
}

std::string Json::scalar_text() const {
  return std::string(is_number() || type() == Type::boolean ? minified() : string());
}

std::vector<std::string> Json::scalar_texts() const {
  std::vector<std::string> texts;
  each_item([&texts](const Json& item) { texts.push_back(item.scalar_text()); });
  return texts;
}

std::optional<Json> Json::find(std::string_view key) const {
  dom::element member;
  if (Access::as<dom::object>(*this, "an object")[key].get(member) != simdjson::SUCCESS || member.is_null()) {
    return std::nullopt;
  }
  return Access::wrap(member, parser_state_);
}

std::string Json::minified() const { return simdjson::minify(Access::element(*this)); }

void Json::walk_items(const void* self, void (*visit)(const void*, const Json&)) const {
  for (const dom::element item : Access::as<dom::array>(*this, "an array"))
    visit(self, Access::wrap(item, parser_state_));
}

void Json::walk_members(const void* self, void (*visit)(const void*, std::string_view, const Json&)) const {
  for (const auto member : Access::as<dom::object>(*this, "an object")) {
    visit(self, Access::state(*this).restore_bytes(member.key), Access::wrap(member.value, parser_state_));
  }
}

}  // namespace tu
