// Finding results in a task's output.
#include <gtest/gtest.h>

#include <random>
#include <regex>

#include "supervisor/result_finder.h"

namespace tu::run {
namespace {

std::string only_result(const Map<Finding>& results) { return results.empty() ? "none" : results.front().second.json; }

std::string found(const std::string& pattern, std::string_view output, size_t block = 64 * kKiB) {
  ResultFinder finder(StringMap{{"key", pattern}});
  for (size_t at = 0; at < output.size(); at += block) finder.take(0, output.substr(at, block));
  return only_result(finder.final_results());
}

TEST(Results, NumbersAreReadAsPeoplePrintThem) {
  for (const auto& [text, json] : StringMap{{"1e-3", "0.001"},
                                            {"+2.50", "2.5"},
                                            {".5", "0.5"},
                                            {"-7", "-7"},
                                            {"007", "7"},
                                            {"9007199254740993", "9007199254740993"},
                                            {"0.31,", "0.31"},
                                            {"90%", "90"},
                                            {"0.2]", "0.2"},
                                            {"0.5,acc=0.9", "0.5"},
                                            {"0.31|", "0.31"},
                                            {"\033[32m0.3\033[0m", "0.3"},
                                            {"tensor(0.31,", "0.31"},
                                            {"'2e-05',", "2e-05"},
                                            {"4.", "4"},
                                            {"[1, 2]", R"("[1, 2]")"},
                                            {"12ms", R"("12ms")"},
                                            {"nan", R"("NaN")"},
                                            {"-nan", R"("NaN")"},
                                            {"Inf", R"("Infinity")"},
                                            {"-inf,", R"("-Infinity")"},
                                            {"v1.2", R"("v1.2")"},
                                            {"0x10", R"("0x10")"},
                                            {"1,5", R"("1,5")"},
                                            {"done.", R"("done.")"},
                                            {"1e999", R"("1e999")"},
                                            {"...", R"("...")"},
                                            {R"(a"b)", R"("a\"b")"}})
    EXPECT_EQ(finding_in(text).json, json) << text;
}

TEST(Results, TheLastMatchWithinALineCounts) {
  EXPECT_EQ(found(R"(loss=(\S+))", "loss=3 loss=2\nloss=1 loss=0.5\nbye\n"), "0.5");
  EXPECT_EQ(found(R"(loss=(\S+))", "loss=3\rloss=2\r"), "2");
  EXPECT_EQ(found(R"(loss=(.*)$)", "loss=3\r\n"), "3");
  EXPECT_EQ(found(R"(^loss (\S+))", "loss 1\nval loss 2"), "1");
  EXPECT_EQ(found(R"(loss:\s*(\S+))", "a\nloss: 1\nloss:\n2\n"), "1");
  EXPECT_EQ(found(R"(a=(\d)|b=(\d))", "a=1 b=2"), "2");
  EXPECT_EQ(found(R"(loss=([0-9.]+))", "loss=3.2e-05\n"), "3.2e-05");
  EXPECT_EQ(found(R"(loss=([0-9.]+))", "loss=1.5e5 and loss=3e5f"), "3");
  EXPECT_EQ(found(R"(loss=([0-9.]+))", "loss=1.5e5"), "150000");
  EXPECT_EQ(found(R"(loss=(\d*))", "loss=1\nloss=\n"), "1");
  EXPECT_EQ(found(R"(loss=(\S+))", "accuracy=1\n"), "none");
}

TEST(Results, WhereTheOutputIsCutChangesNothing) {
  std::mt19937 random(1);
  const Strings pieces{
      "loss=", "loss", "1", "23", ".5", " ", "\n", "\r", "\r\n", std::string(300, 'x'), std::string(1, '\0')};
  for (const char* pattern : {"loss=([0-9.]+)", "([0-9]+) loss", "^([0-9]+)$", R"(loss=\s*([0-9]+))"}) {
    const std::regex twin(pattern);
    for (int round = 0; round < 300; ++round) {
      std::string output;
      for (size_t count = random() % 60; count > 0; --count) output += pieces[random() % pieces.size()];
      std::string expected = "none";
      const std::string lines = replace_all(output, "\r", "\n");
      for (const std::string_view line : split(lines, '\n')) {
        for (std::cregex_iterator match(line.begin(), line.end(), twin), end; match != end; ++match)
          expected = finding_in(match->str(1)).json;
      }
      for (const size_t block : {1, 7, 100'000}) ASSERT_EQ(found(pattern, output, block), expected) << quote(output);
    }
  }
}

TEST(Results, AMatchIsFoundAnywhereInALineOfAnyLength) {
  constexpr size_t kBlock = 64 * kKiB;
  const size_t first_cut = ResultFinder::kLongestLine + kBlock;
  for (const size_t place : {size_t{0}, first_cut - ResultFinder::kLongestMatch - 3, first_cut - 3, 2 * first_cut}) {
    const std::string line = std::string(place, 'x') + "123456 loss" + std::string(3 * kMiB, 'x');
    EXPECT_EQ(found(R"((\d+) loss)", line, kBlock), "123456") << place;
  }
  EXPECT_EQ(found("^(y)", "x" + std::string(3 * kMiB, 'y'), kBlock), "none");
}

TEST(Results, TheLaterStreamWinsAndOnlyABarCountsBeforeItsEnd) {
  ResultFinder finder(StringMap{{"loss", R"(loss=(\S+))"}});
  finder.take(0, "loss=9\nloss=1");
  EXPECT_EQ(only_result(finder.results_so_far()), "9");
  finder.take(1, "\rloss=5");
  EXPECT_EQ(only_result(finder.results_so_far()), "5");
  finder.take(0, "2\n");
  EXPECT_EQ(only_result(finder.final_results()), "12");
}

TEST(Results, APatternThatTakesTooLongHasNoResultRatherThanAnEarlyOne) {
  ResultFinder finder(StringMap{{"slow", R"(^((?:a+)+)[bc]$)"}, {"quick", "(b)"}});
  finder.take(0, "ab\n");
  finder.take(0, std::string(60, 'a') + "xb\n");
  EXPECT_EQ(finder.final_results(), (Map<Finding>{{"quick", {R"("b")"}}}));
  EXPECT_EQ(finder.warnings().size(), 1);
}

}  // namespace
}  // namespace tu::run
