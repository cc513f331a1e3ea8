#include "model/expand.h"
#include "model/shell_script.h"
#include "process/helper.h"
#include "support.h"

namespace tu::run {
namespace {

std::string random_value(Dice& dice) {
  constexpr std::string_view kAlphabet = "a1 '\"\\$`;&|()<>*?#~{}!=-\n\t";
  std::string value;
  for (uint32_t left = dice.below(6); left > 0; --left) value += kAlphabet[dice.below(kAlphabet.size())];
  return value;
}

TEST(Placeholders, ARealShellReadsEveryValueBackAsItWas) {
  Dice dice(15);
  for (const char* shell : {"sh", "bash"}) {
    std::string script;
    std::string expected;
    for (int round = 0; round < 600; ++round) {
      const std::string value = random_value(dice);
      const Strings places{R"(printf '<%s>' {}.)",         R"(printf '<%s>' "{}.")",
                           R"(printf '<%s>' '{}.')",       R"-(printf '<%s>' "$(printf %s "{}.")")-",
                           R"(e=; printf '<%s>' "$e{}.")", "# it's {}\n(printf '<%s>' {}.)"};
      const Task task{.cmd = {{places[dice.below(places.size())]}, true}};
      const Lookup lookup = [&value](std::string_view /*key*/) { return std::optional(Strings{value}); };
      script += fill_command(task, lookup, "").words[0] + '\n';
      expected += "<" + value + ".>";
    }
    EXPECT_EQ(capture({.argv = {shell, "-c", script}}).out, expected) << shell;
  }
}

TEST(Placeholders, AWordIsRepeatedForEachFile) {
  const Task task{.cmd = {{"cat", "--in={inputs}", "{outputs}", "-t{cpus}", "{print}"}}, .outputs = {"o"}};
  EXPECT_EQ(final_command(task, {{"", "a b"}, {"", "-c"}}, {}, 4).words,
            (Strings{"cat", "--in=a b", "--in=./-c", "o", "-t4", "{print}"}));
}

TEST(Placeholders, OptionsAreSplitAsAShellWould) {
  EXPECT_EQ(split_words(R"( a 'b c'"d\"" e\ f '' )"), (Strings{"a", "b cd\"", "e f", ""}));
  EXPECT_NE(error_of([] { split_words("a 'b"); }).find("not closed"), std::string::npos);
}

}  // namespace
}  // namespace tu::run
