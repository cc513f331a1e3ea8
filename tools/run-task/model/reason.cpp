#include "model/reason.h"

#include <array>

#include "text/text.h"

namespace tu::run {
namespace {

struct Wording {
  std::string_view of_one;
  std::string_view of_many;
};

// In the order of Reason.
constexpr std::array kWordings{
    Wording{"it is up to date", "up to date"},
    Wording{"it has not run before", "new"},
    Wording{"its last attempt did not succeed", "that did not succeed"},
    Wording{"its command has changed", "with a changed command"},
    Wording{"its input {} has changed", "with a changed input"},
    Wording{"its input {} is new", "with a new input"},
    Wording{"its input {} is gone", "with an input gone"},
    Wording{"its output {} is missing", "with a missing output"},
    Wording{"its output {} has changed", "with a changed output"},
    Wording{"--redo names it", "named by --redo"},
    Wording{"its prerequisite {} has run since", "whose prerequisite has run since"},
    Wording{"its prerequisite {} will run", "after a prerequisite"},
    Wording{"its deleted output {} is needed", "whose deleted output is needed"},
    Wording{"only if its prerequisite {} changes anything", "only if a prerequisite changes anything"},
    Wording{"its record has no fingerprints", "with no fingerprints"},
};

const Wording& wording_of(Reason reason) { return kWordings.at(static_cast<size_t>(reason)); }

}  // namespace

std::string Why::text() const { return replace_all(wording_of(reason).of_one, "{}", quote(subject)); }

std::string sum_up(size_t done, const std::map<Reason, size_t>& to_run) {
  if (done == 0 && to_run.size() == to_run.count(Reason::never_ran)) return "";
  size_t all = done;
  Strings parts;
  for (const auto& [reason, count] : to_run) {
    parts.push_back(sformat("{} {}", count, wording_of(reason).of_many));
    all += count;
  }
  return sformat("resuming: {} of {} done already{}{}", done, counted(all, "task"),
                 parts.empty() ? "" : "; to run: ", join(parts, ", "));
}

}  // namespace tu::run
