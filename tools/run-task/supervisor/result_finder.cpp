#include "supervisor/result_finder.h"

#include <algorithm>

#include "model/result_pattern.h"

namespace tu::run {
namespace {

constexpr auto kEndsALine = [](char c) { return c == '\n' || c == '\r'; };

// Returns the start of the line that holds `place`.
size_t start_of_line(std::string_view text, size_t place) {
  const std::string_view before = text.substr(0, place);
  return before.rend() - std::find_if(before.rbegin(), before.rend(), kEndsALine);
}

size_t end_of_line(std::string_view text, size_t place) {
  return std::find_if(text.begin() + place, text.end(), kEndsALine) - text.begin();
}

// A group such as ([0-9.]+) must not turn 3e-05 into 3. But the e of a word, as in 3e5f, is no exponent.
std::string_view with_exponent(std::string_view group, std::string_view line) {
  const std::string_view rest = line.substr(group.data() + group.size() - line.data());
  if (rest.size() < 2 || (rest[0] != 'e' && rest[0] != 'E') || !to_number(group)) return group;
  const size_t digits = rest[1] == '-' || rest[1] == '+' ? 2 : 1;
  const size_t end = std::min(rest.find_first_not_of("0123456789", digits), rest.size());
  const bool has_one = end > digits && (end == rest.size() || !is_letter(rest[end]));
  return has_one ? std::string_view(group.data(), group.size() + end) : group;
}

// The group (\S+) takes all that touches a number: "0.31,", "0.31|acc=0.9", "tensor(0.31,", quotes, or a colour.
std::string_view without_surroundings(std::string_view text) {
  static const Pattern wrapped(
      R"(\A(?:\e\[[\d;]*m|[\w.]*\(|[['"])*\+?(-?[\w.+-]*\w)\.?(?:\z|(?!,\d)[,;|)\]}%'"\e]\S*\z))", "");
  constexpr size_t kLongest = 1000;
  return text.size() > kLongest ? text : wrapped.find(text).value_or(Pattern::Match{.group = text}).group;
}

// A traceback quotes the line that prints the result, as in print(f"loss={loss:.3f}") or printf("loss=%f").
bool is_a_format(std::string_view group, std::string_view line) {
  const std::string_view before = line.substr(0, group.data() - line.data());
  const bool opens_a_field = group.starts_with('%') || (group.starts_with('{') && group.find_first_of("\"'") != 1);
  return opens_a_field && before.find_first_of("\"'") != std::string_view::npos;
}

// Returns the group of the last match that starts before `limit`, or nothing. Moves `from` past that match.
std::string_view last_in_line(const Pattern& pattern, std::string_view line, size_t& from, size_t limit = SIZE_MAX) {
  std::string_view group;
  while (from <= line.size()) {
    const auto match = pattern.find(line, from);
    if (!match || match->begin >= limit) break;
    if (!trim(match->group).empty() && !is_a_format(match->group, line)) group = with_exponent(match->group, line);
    from = std::max(match->end, from + 1);
  }
  return group;
}

// Searching all the lines at once is quick, but a match may then span lines. So that search only chooses a line.
std::string_view last_from_the_front(const Pattern& pattern, std::string_view lines) {
  std::string_view last;
  for (size_t from = 0; from < lines.size();) {
    const auto match = pattern.find(lines, from);
    if (!match || match->begin >= lines.size()) break;
    const size_t start = start_of_line(lines, match->begin);
    const size_t end = end_of_line(lines, match->begin);
    size_t place = 0;
    if (const auto group = last_in_line(pattern, lines.substr(start, end - start), place); !group.empty()) last = group;
    from = end + 1;
  }
  return last;
}

// Only the last match counts, so ever larger pieces are taken from the end until one has a match.
std::string_view last_in_lines(const Pattern& pattern, std::string_view lines) {
  for (size_t size = 256; !lines.empty(); size *= 8) {
    const size_t start = start_of_line(lines, lines.size() - std::min(size, lines.size()));
    if (const auto group = last_from_the_front(pattern, lines.substr(start)); !group.empty()) return group;
    lines = lines.substr(0, start);
  }
  return {};
}

}  // namespace

Finding finding_in(std::string_view text) {
  text = trim(text);
  const std::string_view number = without_surroundings(text);
  const std::string word = lower_case(number);
  Finding finding;
  JsonWriter json(finding.json);
  if (const auto whole = to_integer(number)) {
    json.value(*whole);
  } else if (const auto real = to_number(number)) {
    json.value(*real);
  } else if (is_one_of(word, {"nan", "-nan"})) {
    json.value(std::string_view("NaN"));
  } else if (is_one_of(word, {"inf", "infinity", "-inf", "-infinity"})) {
    json.value(std::string_view(word[0] == '-' ? "-Infinity" : "Infinity"));
  } else {
    json.value(text);
  }
  return finding;
}

ResultFinder::ResultFinder(const StringMap& patterns) {
  for (const auto& [key, text] : patterns) searches_.push_back({key, result_pattern(text)});
}

// A pattern that fails on some of the output has no result, because its earlier match may not be the last.
void ResultFinder::each_search(const auto& work) {
  for (Search& search : searches_) {
    try {
      if (!search.is_given_up) work(search);
    } catch (const Error& error) {
      search.is_given_up = true;
      warnings_.push_back(sformat("its result {} is unknown, because {}", quote(search.key), error.what()));
    }
  }
}

void ResultFinder::take(size_t stream, std::string_view bytes) {
  UnfinishedLine& line = lines_[stream];
  line.time = ++time_;
  if (const size_t whole = start_of_line(bytes, bytes.size()); whole > 0) {
    const size_t first_end = end_of_line(bytes, 0);
    line.text.append(bytes.substr(0, first_end));
    each_search([&](Search& search) {
      std::string_view group = last_in_lines(search.pattern, bytes.substr(first_end + 1, whole - first_end - 1));
      if (group.empty()) group = last_in_line(search.pattern, line.text, search.from[stream]);
      if (!group.empty()) search.last = {std::string(group), time_};
      search.from[stream] = 0;
    });
    line.text.clear();
    line.follows_a_carriage_return = bytes[whole - 1] == '\r';
    bytes.remove_prefix(whole);
  }
  line.text.append(bytes);
  if (line.text.size() > kLongestLine) shorten_line(stream);
}

void ResultFinder::shorten_line(size_t stream) {
  std::string& line = lines_[stream].text;
  const size_t limit = line.size() - kLongestMatch;
  // Some text stays before the place where the search goes on, for ^, \b and lookbehinds to see.
  const size_t dropped = limit - kKiB;
  each_search([&](Search& search) {
    size_t& from = search.from[stream];
    if (const auto group = last_in_line(search.pattern, line, from, limit); !group.empty())
      search.last = {std::string(group), time_};
    from = std::max(from, limit) - dropped;
  });
  line.erase(0, dropped);
}

Map<Finding> ResultFinder::results(bool has_ended) {
  Map<Finding> results;
  each_search([&](const Search& search) {
    Found last = search.last;
    for (size_t stream = 0; stream < lines_.size(); ++stream) {
      const UnfinishedLine& line = lines_[stream];
      if (line.time < last.time || !(has_ended || line.follows_a_carriage_return)) continue;
      size_t from = search.from[stream];
      if (const auto group = last_in_line(search.pattern, line.text, from); !group.empty())
        last = {std::string(group), line.time};
    }
    if (last.time > 0) results.emplace_back(search.key, finding_in(last.text.substr(0, kLongestMatch)));
  });
  return results;
}

}  // namespace tu::run
