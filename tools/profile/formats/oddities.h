// An odd value costs that value, and an odd row that row. Each sort is counted, and said once with its first place.
#pragma once

#include <optional>

#include "text/text.h"

namespace tu::profile {

// Text that has two readings. It stops the import, since the rows that seem sound may be misread as well.
struct Ambiguity : Error {
  explicit Ambiguity(const std::string& problem) : Error(ErrorKind::data, problem) {}
};

class Oddities {
 public:
  explicit Oddities(std::string file) : file_(std::move(file)) {}

  // `line` is 0 where the format has none.
  void leave_out_value(uint64_t line, std::string_view field, std::string_view problem);
  void leave_out_row(uint64_t line, std::string_view problem);
  // For a row that is kept, but may be misread.
  void doubt(uint64_t line, std::string_view problem);

  // What `parse` returns, or nothing if it throws a data error.
  template <class Parse>
  auto value(uint64_t line, std::string_view field, const Parse& parse) -> std::optional<decltype(parse())> {
    try {
      return parse();
    } catch (const Ambiguity& error) {
      throw Ambiguity(error.at(field).at(Location{file_, line}.text()).what());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::data) throw;
      leave_out_value(line, field, error.what());
      return std::nullopt;
    }
  }

  // Calls `read`. False, and the row is left out, if that throws a data error.
  template <class Read>
  bool row(uint64_t line, const Read& read) {
    try {
      read();
      has_sound_row_ = true;
      return true;
    } catch (const Ambiguity&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::data) throw;
      leave_out_row(line, error.what());
      return false;
    }
  }

  // Warns of what was left out. Throws if that is every row.
  void report() const;

 private:
  struct Tally {
    std::string first;
    size_t count = 0;
  };

  std::string file_;
  Map<Tally> values_;  // by field
  Map<Tally> doubts_;  // by problem
  Tally rows_;
  bool has_sound_row_ = false;
};

}  // namespace tu::profile
