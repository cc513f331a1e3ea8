// Collects the problems of an import. A bad value loses only that value, and a bad row only that row. Each sort of
// problem is counted, and is reported once with its first place.
#pragma once

#include <optional>

#include "text/text.h"

namespace tu::profile {

// This error is for text that has two readings. It stops the import, since other rows may be misread in the same way.
struct Ambiguity : Error {
  explicit Ambiguity(const std::string& problem) : Error(ErrorKind::data, problem) {}
};

class ImportProblems {
 public:
  explicit ImportProblems(std::string file) : file_(std::move(file)) {}

  // `line` is 0 where the format has none.
  void leave_out_value(uint64_t line, std::string_view field, std::string_view problem);
  void leave_out_row(uint64_t line, std::string_view problem);
  // Notes a row that is kept, but may have been misread.
  void note_uncertain(uint64_t line, std::string_view problem);

  // Returns what `parse` returns, or nothing if that throws a data error.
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

  // Calls `read`. If that throws a data error, the row is left out and this returns false.
  template <class Read>
  bool row(uint64_t line, const Read& read) {
    try {
      read();
      has_good_row_ = true;
      return true;
    } catch (const Ambiguity&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::data) throw;
      leave_out_row(line, error.what());
      return false;
    }
  }

  // Warns of what was left out. Throws if every row was.
  void report() const;

 private:
  struct Tally {
    std::string first;
    size_t count = 0;
  };

  std::string file_;
  Map<Tally> values_;     // by field
  Map<Tally> uncertain_;  // by problem
  Tally rows_;
  bool has_good_row_ = false;
};

}  // namespace tu::profile
