#include "task/kind.h"

#include "base/text.h"

namespace tu {
namespace {

bool is_assignment(std::string_view word) {
  const size_t equals = word.find('=');
  return equals != std::string_view::npos && word.find('/') > equals && !word.starts_with('-');
}

// The words of the first command in a script that does more than prepare the shell.
Strings first_command(std::string_view script) {
  Strings words(1);
  char open_quote = '\0';
  for (size_t i = 0; i <= script.size(); ++i) {
    const char c = i < script.size() ? script[i] : '\n';
    const bool special = std::string_view("'\";&|()<> \t\r\n").find(c) != std::string_view::npos;
    if (open_quote != '\0' ? c != open_quote : !special) {
      words.back() += c;
    } else if (c == '\'' || c == '"') {
      open_quote = open_quote == c ? '\0' : c;
    } else if (std::string_view(";&|\n()").find(c) != std::string_view::npos) {
      std::erase(words, "");
      while (!words.empty() &&
             (is_assignment(words[0]) || is_one_of(words[0], {"{", "!", "if", "then", "do", "while"}))) {
        words.erase(words.begin());
      }
      if (!words.empty() && !words[0].starts_with('#') &&
          !is_one_of(words[0], {"cd", "set", "export", "source", ".", "module", "ulimit", "umask", "trap", "for"})) {
        return words;
      }
      words.assign(1, "");
    } else {
      words.emplace_back();
    }
  }
  return {};
}

}  // namespace

std::string_view program_family(std::string_view path) {
  const std::string_view program = base_name(path);
  return program.substr(0, program.find_last_not_of("0123456789.") + 1);
}

std::string default_kind(const CommandLine& command) {
  Strings words = command.argv();
  std::string kind;
  for (size_t at = 0, hops = 0; at < words.size() && hops < 16; ++hops) {
    kind = base_name(words[at]);
    const std::string_view program = program_family(kind);
    const bool shell = is_one_of(program, {"sh", "bash", "dash", "zsh", "ksh"});
    const bool wrapper =
        is_one_of(program, {"env", "exec", "nice", "nohup", "time", "command", "stdbuf", "setsid", "timeout"});
    if (!shell && !wrapper &&
        !is_one_of(program, {"python", "pypy", "perl", "ruby", "node", "Rscript", "julia", "php", "lua"}))
      break;
    bool inline_code = false;
    for (++at; at < words.size() && !words[at].empty() && !inline_code; ++at) {
      const std::string& word = words[at];
      const bool option = word[0] == '-';
      if (!option && !(wrapper && (is_assignment(word) || is_digit(word[0])))) break;
      if (!option || word.starts_with("--")) continue;
      inline_code = !wrapper && (word.ends_with('c') || (!shell && word.ends_with('e')));
      if ((shell && word.ends_with('o')) || is_one_of(word, {"-W", "-X"}) || (program == "env" && word == "-u")) ++at;
    }
    if (inline_code && (!shell || at >= words.size())) break;
    if (inline_code) words = first_command(words[std::exchange(at, 0)]);
  }
  return kind;
}

std::string kind_of(const Task& task) { return task.kind.empty() ? default_kind(task.cmd) : task.kind; }

}  // namespace tu
