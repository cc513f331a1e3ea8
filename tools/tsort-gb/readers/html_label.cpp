#include "readers/html_label.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <optional>

#include "io/text_input.h"
#include "text/text.h"

namespace tu::tsort {
namespace {

// HTML's names for U+00A1 to U+00FF.
constexpr std::string_view kLatinEntities =
    "iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute micro "
    "para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil "
    "Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave "
    "Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml "
    "igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute "
    "thorn yuml";

std::optional<uint32_t> character_named(std::string_view entity) {
  static const Map<char> marks{{"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}, {"nbsp", ' '}};
  static const std::vector<std::string_view> latin = words_of(kLatinEntities);
  if (const char* mark = lookup(marks, entity)) return *mark;
  if (const auto found = std::ranges::find(latin, entity); found != latin.end()) return 0xA1 + (found - latin.begin());
  if (!entity.starts_with('#')) return std::nullopt;
  const bool in_hex = entity.starts_with("#x") || entity.starts_with("#X");
  const char* end = entity.data() + entity.size();
  uint32_t code = 0;
  const bool whole = std::from_chars(entity.data() + (in_hex ? 2 : 1), end, code, in_hex ? 16 : 10).ptr == end;
  return whole && code > 0 && boost::locale::utf::is_valid_codepoint(code) ? std::optional(code) : std::nullopt;
}

// Each returns how much of `markup` it took.
size_t take_tag(std::string_view markup, std::string& text) {
  const std::string_view closer = markup.starts_with("<!--") ? "-->" : ">";
  const std::string_view tag = markup.substr(0, markup.find(closer));
  const std::string_view name = tag.substr(tag.starts_with("</") ? 2 : 1);
  if (is_one_of(lower_case(name.substr(0, name.find_first_of(" \t\r\n/"))), {"br", "td", "table"})) text += ' ';
  return std::min(tag.size() + closer.size(), markup.size());
}

size_t take_entity(std::string_view markup, std::string& text) {
  constexpr size_t kLongestEntity = 12;
  const size_t end = markup.substr(0, kLongestEntity).find(';');
  const auto character = end == std::string_view::npos ? std::nullopt : character_named(markup.substr(1, end - 1));
  boost::locale::utf::utf_traits<char>::encode(character.value_or('&'), std::back_inserter(text));
  return character ? end + 1 : 1;
}

}  // namespace

std::string html_label_text(std::string_view markup) {
  std::string text;
  while (!markup.empty()) {
    const std::string_view plain = markup.substr(0, markup.find_first_of("<&"));
    text += plain;
    markup.remove_prefix(plain.size());
    if (!markup.empty()) markup.remove_prefix(markup[0] == '<' ? take_tag(markup, text) : take_entity(markup, text));
  }
  return join(words_of(text), " ");
}

}  // namespace tu::tsort
