#include "formats/import_problems.h"

#include "cli/program.h"

namespace tu::profile {

void ImportProblems::leave_out_value(uint64_t line, std::string_view field, std::string_view problem) {
  Tally& tally = entry(values_, field);
  if (tally.count++ == 0) tally.first = sformat("{}: {}: {}", Location{file_, line}.text(), field, problem);
}

void ImportProblems::leave_out_row(uint64_t line, std::string_view problem) {
  if (rows_.count++ == 0) rows_.first = sformat("{}: {}", Location{file_, line}.text(), problem);
}

void ImportProblems::note_uncertain(uint64_t line, std::string_view problem) {
  Tally& tally = entry(uncertain_, problem);
  if (tally.count++ == 0) tally.first = sformat("{}: {}", Location{file_, line}.text(), problem);
}

void ImportProblems::report() const {
  if (rows_.count > 0 && !has_good_row_) throw data_error(rows_.first);
  if (rows_.count > 0) cli::warn(sformat("{}; left out {} in all", rows_.first, counted(rows_.count, "row")));
  for (const auto& [field, tally] : values_)
    cli::warn(sformat("{}; left out {} in all", tally.first, counted(tally.count, "such value")));
  for (const auto& [problem, tally] : uncertain_)
    cli::warn(tally.count == 1
                  ? tally.first
                  : sformat("{}; the same goes for {}", tally.first, counted(tally.count - 1, "later row")));
}

}  // namespace tu::profile
