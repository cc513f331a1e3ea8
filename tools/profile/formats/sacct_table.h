// The rows that sacct prints: in padded columns, or with any delimiter.
#pragma once

#include <deque>
#include <unordered_map>

#include "formats/oddities.h"
#include "io/text_input.h"
#include "text/units.h"

namespace tu::profile {

// Each heading's place, by its name in lower case.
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
  std::deque<SacctHeadings> headings;  // files that were joined have one each
  std::deque<SacctRow> rows;
};

bool is_sacct_header(std::string_view line);
bool is_job_id(std::string_view text);
SacctTable read_sacct_table(TextInput& input, Oddities& oddities);

// A row's values. One that is blank or odd, or is one of Slurm's words for nothing, is absent.
class SacctFields {
 public:
  SacctFields(const SacctRow& row, Oddities& oddities)
      : row_(row), cells_(split(row.cells, '\0')), oddities_(oddities) {}

  bool has(std::string_view heading) const { return row_.headings->places.contains(heading); }
  std::string_view text(std::string_view heading) const;
  // JobID, or else JobIDRaw.
  std::string_view id() const;
  // ExitCode's two halves: the exit status, and the signal or 0.
  std::pair<int, int> exit_and_signal() const;

  template <class Parse>
  auto get(std::string_view heading, const Parse& parse) const -> std::optional<decltype(parse(""))> {
    const std::string_view value = text(heading);
    if (value.empty()) return std::nullopt;
    return oddities_.value(row_.line, heading, [&] { return parse(value); });
  }
  std::optional<int64_t> size(std::string_view heading) const;
  int count(std::string_view heading) const;
  // From whichever field tells; else 1.
  int nodes() const;
  std::optional<Micros> duration(std::string_view heading) const;
  std::optional<Micros> moment(std::string_view heading) const;
  // From a list such as "cpu=4,gres/gpu=1,mem=500M".
  std::optional<int64_t> tres(std::string_view heading, std::string_view key) const;

 private:
  const SacctRow& row_;
  std::vector<std::string_view> cells_;
  Oddities& oddities_;
};

}  // namespace tu::profile
