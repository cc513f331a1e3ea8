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
    Wording{"its job is still in Slurm", "still in Slurm"},
    Wording{"its command has changed", "with a changed command"},
    Wording{"it last ran in another directory", "that ran in another directory"},
    Wording{"the pattern for its result {} is new", "with a new --result"},
    Wording{"it has not run under --observe", "not yet observed"},
    Wording{"--observe could not see all that it read", "that --observe could not follow"},
    Wording{"it used {} without depending on the task that now makes it", "that lack an edge"},
    Wording{"the variable {} has changed", "with a changed variable"},
    Wording{"{}, which it names, has changed", "with a changed script or named file"},
    Wording{"{}, which it was seen to use, has changed", "with a change in an observed file"},
    Wording{"its input {} has changed", "with a changed input"},
    Wording{"its input {} is new", "with a new input"},
    Wording{"{} is no longer one of its inputs", "with fewer inputs"},
    Wording{"its inputs are in another order", "with inputs in another order"},
    Wording{"its output {} is missing", "with a missing output"},
    Wording{"its output {} has changed", "with a changed output"},
    Wording{"its subgraph {} does not fit the graph", "whose subgraph does not fit the graph"},
    Wording{"--redo names it", "named by --redo"},
    Wording{"its prerequisite {} has run since", "whose prerequisite has run since"},
    Wording{"its prerequisite {} will run", "after a prerequisite"},
    Wording{"its deleted output {} is needed", "whose deleted output is needed"},
    Wording{"only if its prerequisite {} changes anything", "only if a prerequisite changes anything"},

};

const Wording& wording_of(Reason reason) { return kWordings.at(static_cast<size_t>(reason)); }

}  // namespace

std::string Why::text() const { return replace_all(wording_of(reason).of_one, "{}", quote(subject)); }

bool Why::is_an_edit() const {
  return reason == Reason::pattern_changed || reason == Reason::variable_changed ||
         reason == Reason::named_file_changed || reason == Reason::observed_file_changed ||
         reason == Reason::not_observed || reason == Reason::input_changed || reason == Reason::output_changed;
}

std::string changed_while_running(std::string_view file) {
  return sformat("{} changed while it ran, so the next --resume runs it again", file);
}

void Summary::add(const Why& why) {
  ++(why.reason == Reason::none ? done_ : to_run_[why.reason]);
  // An edit comes before the changes that follow from it.
  if (why.is_an_edit() && (!first_edit_.is_an_edit() || why.reason < first_edit_.reason)) first_edit_ = why;
}

std::string Summary::first_edit() const {
  if (!first_edit_.is_an_edit()) return "";
  if (first_edit_.reason == Reason::not_observed) return sformat("--observe is new; {}", kTouchAdvice);
  return sformat("{}{} has changed; {}", first_edit_.reason == Reason::pattern_changed ? "the pattern for " : "",
                 quote(first_edit_.subject), kTouchAdvice);
}

std::string Summary::text() const {
  return first_edit().empty() ? counts() : sformat("{} ({})", counts(), first_edit());
}

std::string Summary::counts() const {
  if (done_ == 0 && to_run_.size() == to_run_.count(Reason::never_ran)) return "";
  size_t all = done_;
  Strings parts;
  for (const auto& [reason, count] : to_run_) {
    parts.push_back(sformat("{} {}", count, wording_of(reason).of_many));
    all += count;
  }
  return sformat("resuming: {} of {} done already{}{}", done_, counted(all, "task"),
                 parts.empty() ? "" : "; to run: ", join(parts, ", "));
}

}  // namespace tu::run
