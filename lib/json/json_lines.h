// Parses the lines of a large file on several threads, and hands them over in their order.
#pragma once

#include <algorithm>
#include <array>

#include "io/text_input.h"
#include "json/json_reader.h"
#include "sys/environment.h"
#include "sys/parallel.h"

namespace tu {

// Consecutive lines, each with what has been made of it.
template <class Parsed>
class LineBatch {
 public:
  size_t size() const { return ends_.size(); }
  std::string_view line(size_t i) const {
    return std::string_view(text_).substr(0, ends_[i]).substr(i == 0 ? 0 : ends_[i - 1]);
  }
  Location where(size_t i) const { return {first_.file, first_.line + i}; }
  // Null for a line that could not be parsed. Its visitor can parse it again, and so meet the error in its turn.
  Parsed* parsed(size_t i) { return i < size() && is_parsed_[i] ? &parsed_[i] : nullptr; }

  bool fill(TextInput& input, size_t most_lines) {
    text_.clear();
    ends_.clear();
    first_ = {input.name(), input.where().line + 1};
    for (std::optional<std::string_view> line; size() < most_lines && (line = input.next_line());)
      ends_.push_back(text_.append(*line).size());
    return size() > 0;
  }

  void parse_each(const auto& parse) {
    parsed_.resize(size());
    is_parsed_.assign(size(), true);
    for (size_t i = 0; i < size(); ++i) {
      try {
        parse(parser_.parse(line(i)), parsed_[i]);
      } catch (const Error&) {
        is_parsed_[i] = false;
      }
    }
  }

 private:
  std::string text_;
  std::vector<size_t> ends_;
  Location first_;
  std::vector<Parsed> parsed_;
  std::vector<bool> is_parsed_;
  JsonParser parser_;
};

// parse(json, parsed) is called on several threads at once, and visit(batch, i) for one line after another.
template <class Parsed>
void read_json_lines(TextInput& input, size_t free_cpus, const auto& parse, const auto& visit) {
  std::vector<LineBatch<Parsed>> batches(std::clamp<size_t>(allowed_cpus().size() - free_cpus, 1, 4));
  run_pipeline(
      static_cast<unsigned>(batches.size()), [&](unsigned index) { return batches[index].fill(input, 256); },
      [&](unsigned index) { batches[index].parse_each(parse); },
      [&](unsigned index) {
        for (size_t i = 0; i < batches[index].size(); ++i) visit(batches[index], i);
      });
}

// The same, but each visit is on the calling thread, while one other thread parses the next batch.
template <class Parsed>
void read_json_lines_ahead(TextInput& input, const auto& parse, const auto& visit) {
  constexpr size_t kLines = 512;
  std::array<LineBatch<Parsed>, 2> batches;
  batches[0].fill(input, kLines);
  batches[0].parse_each(parse);
  for (size_t turn = 0; batches[turn].size() > 0; turn = 1 - turn) {
    LineBatch<Parsed>& next = batches[1 - turn];
    run_in_parallel(next.fill(input, kLines) ? 2 : 1, [&](unsigned thread) {
      if (thread == 1) return next.parse_each(parse);
      for (size_t i = 0; i < batches[turn].size(); ++i) visit(batches[turn], i);
    });
  }
}

}  // namespace tu
