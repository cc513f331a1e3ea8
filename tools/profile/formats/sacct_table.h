// Splits sacct's output into rows and fields, whether it has padded columns or any delimiter.
#pragma once

#include <deque>
#include <unordered_map>

#include "formats/import_problems.h"
#include "io/text_input.h"
#include "text/units.h"

namespace tu::profile {

// Maps each heading, in lower case, to its column.
struct SacctHeadings {
  Strings names;
  std::unordered_map<std::string_view, size_t> places;
};

struct SacctRow {
  const SacctHeadings* headings;
  uint64_t line;
  std::string cells;  // with a NUL between them
};

struct SacctTable {
  std::deque<SacctHeadings> headings;  // Joined files have one header each.
  std::deque<SacctRow> rows;
};

bool is_sacct_header(std::string_view line);
bool is_job_id(std::string_view text);
SacctTable read_sacct_table(TextInput& input, ImportProblems& problems);

// Gives a row's values. A value is absent if it is blank, cannot be read, or is one of Slurm's words for nothing.
class SacctFields {
 public:
  SacctFields(const SacctRow& row, ImportProblems& problems)
      : row_(row), cells_(split(row.cells, '\0')), problems_(problems) {}

  bool has(std::string_view heading) const { return row_.headings->places.contains(heading); }
  std::string_view text(std::string_view heading) const;
  // Returns JobID, or else JobIDRaw.
  std::string_view id() const;
  // Returns the two halves of ExitCode: the exit status, and the signal or 0.
  std::pair<int, int> exit_and_signal() const;

  template <class Parse>
  auto get(std::string_view heading, const Parse& parse) const -> std::optional<decltype(parse(""))> {
    const std::string_view value = text(heading);
    if (value.empty()) return std::nullopt;
    return problems_.value(row_.line, heading, [&] { return parse(value); });
  }
  std::optional<int64_t> size(std::string_view heading) const;
  int count(std::string_view heading) const;
  // Returns the number of nodes from whichever field has it, or else 1.
  int nodes() const;
  std::optional<Micros> duration(std::string_view heading) const;
  std::optional<Micros> moment(std::string_view heading) const;
  // Returns one key's amount from a list such as "cpu=4,gres/gpu=1,mem=500M".
  std::optional<int64_t> tres(std::string_view heading, std::string_view key) const;

 private:
  const SacctRow& row_;
  std::vector<std::string_view> cells_;
  ImportProblems& problems_;
};

}  // namespace tu::profile
