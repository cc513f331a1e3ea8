// What a task's command mentions: the words that may name files, and the variables of its scripts.
#pragma once

#include "task/task.h"

namespace tu::run {

struct Mention {
  enum class Use : uint8_t {
    operand,
    command,  // it opens a command, so a shell would look for it on PATH
    script,   // it follows an interpreter, as in `python train.py`
    target,   // a script redirects output to it
  };
  std::string word;
  Use use = Use::operand;
};

// Returns each word once, with its first use. What follows an equals sign is a word too. A script's plain variables are
// filled in, and after a `cd` its words are also given from that directory.
std::vector<Mention> words_mentioned(const Task& task);

// Returns "NAME=HASH" for each variable that the task's scripts mention and that it inherits, in order of name.
// Variables that differ by job, node or login are left out, and so are passwords and tokens.
Strings variables_mentioned(const Task& task);

}  // namespace tu::run
