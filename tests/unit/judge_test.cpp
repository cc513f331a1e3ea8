// The rules of --resume, as a table of facts and verdicts.
#include "resume/judge.h"

#include <gtest/gtest.h>

namespace tu::run {
namespace {

using Change = FileFact::Change;
using Kind = Verdict::Kind;
using Last = Facts::LastAttempt;
using Role = FileFact::Role;

struct Row {
  std::string name;
  Facts facts;
  Kind kind;
  std::string reason;
  bool may_be_undone = false;
};

constexpr const char* kFresh = "it is up to date";

Facts with(std::vector<FileFact> files) { return {.files = std::move(files)}; }

const FileFact kRemadeInput{.role = Role::input, .change = Change::content, .path = "made", .may_be_restored = true};

std::vector<Row> rows() {
  return {
      {"nothing has changed", {}, Kind::fresh, kFresh},
      {"it never ran", {.last_attempt = Last::none}, Kind::stale, "it has not run before"},
      {"it failed", {.last_attempt = Last::unsuccessful}, Kind::stale, "its last attempt did not succeed"},
      {"it is forced", {.is_forced = true}, Kind::stale, "--redo names it"},
      {"another command", {.has_same_command = false}, Kind::stale, "its command has changed"},
      {"another checkout", {.has_same_directory = false}, Kind::stale, "it last ran in another directory"},
      {"a new pattern", {.changed_pattern = "loss"}, Kind::stale, "the pattern for its result 'loss' is new"},
      {"a variable", {.changed_variable = "Q"}, Kind::stale, "the variable 'Q' has changed"},

      {"an edited input", with({{Role::input, Change::content, "a"}}), Kind::stale, "its input 'a' has changed"},
      {"an absent input", with({{Role::input, Change::absent, "a"}}), Kind::stale, "its input 'a' has changed"},
      {"a new input", with({{Role::input, Change::added, "a"}}), Kind::stale, "its input 'a' is new"},
      {"a dropped input", with({{Role::input, Change::removed, "a"}}), Kind::stale,
       "'a' is no longer one of its inputs"},
      {"an input edited meanwhile", with({{Role::input, Change::meanwhile, "a"}}), Kind::stale,
       "its input 'a' has changed"},
      {"inputs in another order", {.has_same_input_order = false}, Kind::stale, "its inputs are in another order"},
      {"an input that is a deleted temp", with({{Role::input, Change::absent, "a", true}}), Kind::fresh, kFresh},
      {"an input that its maker may restore", with({kRemadeInput}), Kind::stale, "its input 'made' has changed", true},
      {"a firm reason beside that", with({kRemadeInput, {Role::input, Change::content, "a"}}), Kind::stale,
       "its input 'a' has changed"},

      {"an edited script", with({{Role::named, Change::content, "s"}}), Kind::stale,
       "'s', which it names, has changed"},
      {"a named file that is new", with({{Role::named, Change::added, "s"}}), Kind::stale,
       "'s', which it names, has changed"},
      {"a named file that is gone", with({{Role::named, Change::absent, "s"}}), Kind::fresh, kFresh},
      {"a script edited meanwhile", with({{Role::named, Change::meanwhile, "s"}}), Kind::stale,
       "'s', which it names, has changed"},
      {"a table that tasks append to", with({{Role::named, Change::meanwhile, "t", false, true}}), Kind::fresh, kFresh},

      {"a missing output", with({{Role::output, Change::absent, "o"}}), Kind::stale, "its output 'o' is missing"},
      {"an edited output", with({{Role::output, Change::content, "o"}}), Kind::stale, "its output 'o' has changed"},
      {"an output declared since", with({{Role::output, Change::added, "o"}}), Kind::stale,
       "its output 'o' has changed"},
      {"its own deleted temp", with({{Role::output, Change::absent, "o", true}}), Kind::fresh, kFresh},

      {"a maker that wrote the same", {.prerequisites = {{"p", true}}}, Kind::fresh, kFresh},
      {"a maker that left a flag",
       {.prerequisites = {{"p", true, true}}},
       Kind::stale,
       "its prerequisite 'p' has run since"},
      {"a task that it follows", {.prerequisites = {{"p", false}}}, Kind::stale, "its prerequisite 'p' has run since"},
      {"that, beside a doubt",
       {.files = {kRemadeInput}, .prerequisites = {{"p", false}}},
       Kind::stale,
       "its prerequisite 'p' has run since"},

      {"a fresh task needs no temp", {.deleted_temps = {"t"}}, Kind::fresh, kFresh},
      {"a stale one does", {.is_forced = true, .deleted_temps = {"t"}}, Kind::needs, "--redo names it"},
  };
}

TEST(Judge, GivesTheVerdictOfEachRow) {
  for (const Row& row : rows()) {
    const Verdict verdict = judge(row.facts);
    EXPECT_EQ(verdict.kind, row.kind) << row.name;
    EXPECT_EQ(verdict.why.text(), row.reason) << row.name;
    EXPECT_EQ(verdict.may_be_undone, row.may_be_undone) << row.name;
  }
}

}  // namespace
}  // namespace tu::run
