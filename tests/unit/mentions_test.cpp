// Which words of a command may name files, and which variables count.
#include "model/mentions.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "task/task_paths.h"

namespace tu::run {
namespace {

Task script(const std::string& text) { return {.name = "t", .cmd = {{text}, true}}; }

// A command is marked with !, an interpreter's script with @, and the target of a redirection with >.
std::string words_in(const Task& task) {
  Strings words;
  for (const Mention& mention : words_mentioned(task)) {
    words.push_back(std::array{"", "!", "@", ">"}.at(static_cast<size_t>(mention.use)) + mention.word);
  }
  return join(words, " ");
}

TEST(Mentions, AScriptIsTakenApartAsAShellWouldTakeIt) {
  EXPECT_EQ(words_in(script("cat a 'b'\"c\" | ./f --to=d >e 2>&1; g <h # i")), "!cat a bc !./f d >e 2 >1 !g h");
  EXPECT_EQ(words_in(script("X=a python -u train.py && if true; then b; fi")), "a !python @train.py !true !b !fi");
  EXPECT_EQ(words_in(script("cd sub; sh run")), "!cd sub !sh @run @sub/run");
  EXPECT_EQ(words_in(script("echo \"$(cat a)\"")), "!echo $(cat a) $ cat a");
}

TEST(Mentions, PlainVariablesAreFilledIn) {
  Task task = script("cat $D/a \"${D}b\" '$D' $RUN_TASK_NAME.c");
  task.env = {{"D", "data"}};
  EXPECT_EQ(words_in(task), "!cat data/a datab $D t.c");
}

TEST(Mentions, CommonSpellingsOfAPathAreFollowed) {
  for (const char* text :
       {"D=a/b; cat $D/x", "export D=a; cat ${D}/b/x", "cd a && cd b && cat x", "(cd z; true); pushd a/b; cat x",
        "cat ${UNSET_HERE:-a/b/x}", "cat \"$(pwd)/a/b/x\"", "awk -f a/b/x"}) {
    const auto is_it = [](const Mention& mention) { return normal_path(mention.word) == "a/b/x"; };
    EXPECT_TRUE(std::ranges::any_of(words_mentioned(script(text)), is_it)) << text;
  }
}

TEST(Mentions, OnlyAWordThatIsAScriptIsTakenApart) {
  EXPECT_EQ(words_in({.cmd = {{"cp", "a b", "c"}}}), "!cp a b c");
  EXPECT_EQ(words_in({.cmd = {{"sh", "-c", "cp a b"}}, .wrap = {"apptainer", "x.sif"}}),
            "!apptainer x.sif !sh !cp a b");
}

class Variables : public testing::Test {
 protected:
  static Strings with(const char* name, const char* value, const std::string& text) {
    const char* before = getenv(name);
    const std::optional<std::string> saved = before != nullptr ? std::optional<std::string>(before) : std::nullopt;
    setenv(name, value, 1);
    Strings variables = variables_mentioned(script(text));
    saved ? setenv(name, saved->c_str(), 1) : unsetenv(name);
    return variables;
  }
};

TEST_F(Variables, CountByTheirValuesWhichAreNotKept) {
  for (const char* text : {"echo $MINQ", "echo ${MINQ:-1}", "echo \"${#MINQ}\"", "echo $((MINQ + 1))"}) {
    EXPECT_NE(with("MINQ", "twenty", text), with("MINQ", "thirty", text)) << text;
    EXPECT_FALSE(mentions(with("MINQ", "twenty", text).at(0), {"twenty"}));
  }
  EXPECT_EQ(with("MINQ", "1", "echo $MINQUALITY"), Strings());
}

TEST_F(Variables, SecretsAndThoseOfAPlaceAreLeftOut) {
  for (const char* name : {"HF_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "WANDB_API_KEY", "DB_PASS", "SSHPASS",
                           "OPENAI_KEY", "SLURM_JOB_ID", "TMPDIR", "HOME", "CUDA_VISIBLE_DEVICES", "RUN_TASK_CPUS"}) {
    EXPECT_EQ(with(name, "hunter2hunter2hunter2", sformat("echo ${}", name)), Strings()) << name;
  }
  for (const char* name : {"MAX_TOKENS", "SORT_KEY", "PASS", "EOS_TOKEN", "PAT", "PMID", "TEMP", "HOST", "COLUMNS"}) {
    EXPECT_EQ(with(name, "x", sformat("echo ${}", name)).size(), 1U) << name;
  }
  EXPECT_EQ(with("DSN", "host=a password=b", "psql $DSN"), Strings());
  EXPECT_EQ(with("URL", "pg://u:one@host/a", "psql $URL"), with("URL", "pg://u:two@host/a", "psql $URL"));
  EXPECT_NE(with("URL", "pg://u:one@host/a", "psql $URL"), with("URL", "pg://u:one@host/b", "psql $URL"));
}

TEST(Patterns, TwoStarsMatchAtAnyDepthButNothingHidden) {
  for (const char* path : {"src/a.c", "src/x/a.c", "src/x/y/a.c"})
    EXPECT_TRUE(matches_pattern("src/**/*.c", path)) << path;
  for (const char* path : {"a.c", "src/.git/a.c", "src/x/.a.c", "src/a.h"})
    EXPECT_FALSE(matches_pattern("src/**/*.c", path)) << path;
  EXPECT_TRUE(matches_pattern("src/**", "src/x/y"));
  EXPECT_FALSE(matches_pattern("src/**", "src"));
  EXPECT_FALSE(matches_pattern("**/a", "/x/a"));
  EXPECT_FALSE(matches_pattern("a**b", "a/b"));
}

}  // namespace
}  // namespace tu::run
