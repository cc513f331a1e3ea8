#include "model/mentions.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "model/shell_script.h"
#include "sys/environment.h"
#include "sys/ids.h"
#include "task/kind.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using Use = Mention::Use;

constexpr std::string_view kScriptMarks = " \t\n;&|<>()`$";

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_name_character) - text.begin());
}

// The words of the wrapper, the shell and the command, and which of them are scripts.
struct Words {
  Strings words;
  std::vector<bool> is_script;

  explicit Words(const Task& task) : words(task.wrapped(task.cmd).words) {
    const auto has_marks = [](const std::string& word) { return word.find_first_of(kScriptMarks) != word.npos; };
    is_script = std::ranges::any_of(words, has_marks) ? scripts_among(words) : std::vector<bool>(words.size());
    if (task.cmd.is_script) is_script.back() = true;
  }
};

bool is_an_interpreter(std::string_view word) {
  return word == "." || is_a_posix_shell(word) ||
         is_one_of(program_family(word),
                   {"source", "python", "pypy", "perl", "ruby", "node", "Rscript", "julia", "php", "lua"});
}

class WordCollector {
 public:
  explicit WordCollector(const Task& task) : task_(task) {}

  std::vector<Mention> collect() {
    if (task_.cmd.empty()) return {};
    const Words all(task_);
    for (size_t i = 0; i < all.words.size(); ++i) {
      if (i == task_.wrap.size()) next_use_ = Use::command;
      all.is_script[i] ? read_script(all.words[i], 0) : take_word(all.words[i]);
    }
    return std::move(mentions_);
  }

 private:
  // Text in quotes may be a script for ssh or awk, so it is read as one too, to a small depth.
  void read_script(std::string_view text, int depth) {
    constexpr int kDeepest = 3;
    next_use_ = depth == 0 ? Use::command : Use::operand;
    while (!text.empty()) {
      const char c = text.front();
      if (c == '#') {
        text.remove_prefix(std::min(text.find('\n'), text.size()));
      } else if (c != '$' && kScriptMarks.find(c) != std::string_view::npos) {
        text.remove_prefix(1);
        if (depth == 0) follow_operator(c);
      } else {
        const std::string word = read_word(text);
        take_word(word);
        if (depth == kDeepest || word.find_first_of(" \t\n;|<(`") == std::string::npos) continue;
        const Use resumed = next_use_;
        read_script(word, depth + 1);
        next_use_ = resumed;
      }
    }
    next_use_ = Use::operand;
  }

  void follow_operator(char c) {
    if (c == '>') {
      next_use_ = Use::target;
    } else if (c == '<') {
      if (next_use_ != Use::script) next_use_ = Use::operand;
    } else if (!is_blank(c) || c == '\n') {
      // The & of 2>&1 and the | of >| are parts of the redirection.
      if (next_use_ != Use::target || c == '(') next_use_ = Use::command;
    }
  }

  // Takes a word off the text, without its quotes.
  std::string read_word(std::string_view& text) const {
    std::string word;
    if (text.starts_with("~/")) {
      word = value_of("HOME");
      text.remove_prefix(1);
    }
    for (char quote = '\0'; !text.empty();) {
      const char c = text.front();
      if (quote == '\0' && c != '$' && kScriptMarks.find(c) != std::string_view::npos) break;
      text.remove_prefix(1);
      if (quote == '\0' ? c == '\'' || c == '"' : c == quote) {
        quote = quote == c ? '\0' : c;
      } else if (c == '\\' && quote == '\0' && !text.empty()) {
        if (text.front() != '\n') word += text.front();
        text.remove_prefix(1);
      } else {
        word += c == '$' && quote != '\'' ? read_variable(text) : std::string(1, c);
      }
    }
    return word;
  }

  // Reads what follows a dollar. Anything but $NAME, ${NAME}, ${NAME:-default} and $(pwd) is left as it is, and so
  // names no file.
  std::string read_variable(std::string_view& text) const {
    if (text.starts_with("(pwd)")) {
      text.remove_prefix(std::string_view("(pwd)").size());
      return ".";
    }
    const size_t brace = text.starts_with('{') ? 1 : 0;
    const std::string_view name = leading_name(text.substr(brace));
    const size_t close = text.find('}');
    if (brace > 0 && close != text.npos && text.substr(1 + name.size()).starts_with(":-")) {
      const std::string fallback(text.substr(name.size() + 3, close - name.size() - 3));
      const std::string value = value_of(std::string(name));
      text.remove_prefix(close + 1);
      return is_one_of(value, {"", "$"}) ? fallback : value;
    }
    if (name.empty() || (brace > 0 && !text.substr(1 + name.size()).starts_with('}'))) return "$";
    text.remove_prefix(name.size() + 2 * brace);
    return value_of(std::string(name));
  }

  std::string value_of(const std::string& name) const {
    if (name == "RUN_TASK_NAME") return task_.name;
    if (name == "PWD") return ".";
    if (const auto assigned = assigned_.find(name); assigned != assigned_.end()) return assigned->second;
    const std::string* own = lookup(task_.env, name);
    return own != nullptr ? *own : env(name.c_str()).value_or("$");
  }

  void take_word(const std::string& word) {
    if (word.empty()) return;
    for (size_t equals = word.find('='); equals != std::string::npos; equals = word.find('=', equals + 1)) {
      if (word.size() - equals < kLongestPath) add(word.substr(equals + 1), Use::operand);
    }
    if (const std::string_view name = leading_name(word); !name.empty() && word[name.size()] == '=' &&
                                                          word.size() < kLongestPath &&
                                                          (next_use_ == Use::command || command_ == "export")) {
      assigned_[std::string(name)] = word.substr(name.size() + 1);
    }
    if (word == "-f" && is_one_of(base_name(command_), {"awk", "gawk", "sed", "jq", "make"})) next_use_ = Use::script;
    if (word.starts_with('-') || (next_use_ == Use::command && precedes_a_command(word))) return;
    add(word, next_use_);
    if (next_use_ == Use::command) {
      command_ = word;
    } else if (is_one_of(command_, {"cd", "pushd"})) {
      command_.clear();
      directory_ = directory_.size() < kLongestPath ? from_cwd(directory_, word) : "";
      last_directory_ = word;
    }
    next_use_ = next_use_ != Use::target && is_an_interpreter(word) ? Use::script : Use::operand;
  }

  static bool precedes_a_command(const std::string& word) {
    return word.find('=') < word.find('/') ||
           is_one_of(word, {"{", "!", "if", "then", "elif", "else", "while", "until", "do", "time", "exec"});
  }

  void add(const std::string& word, Use use) {
    if (word.empty() || word.size() >= kLongestPath) return;
    add_once(word, use);
    const bool is_on_path = use == Use::command && word.find('/') == std::string::npos;
    if (directory_.empty() || is_on_path || word.starts_with('/')) return;
    // A `cd` in a subshell does not last, so the latest one may start from the task's own directory.
    for (const std::string* directory : {&directory_, &last_directory_}) add_once(*directory + '/' + word, use);
  }

  void add_once(const std::string& word, Use use) {
    // A few words are quicker to search than to index.
    constexpr size_t kFew = 32;
    size_t place = mentions_.size();
    if (mentions_.size() < kFew) {
      place = std::ranges::find(mentions_, word, &Mention::word) - mentions_.begin();
    } else {
      while (places_.size() < mentions_.size()) places_.emplace(mentions_[places_.size()].word, places_.size());
      if (const auto known = places_.find(word); known != places_.end()) place = known->second;
    }
    if (place == mentions_.size()) mentions_.push_back({word, use});
    if (use == Use::target && mentions_[place].use == Use::operand) mentions_[place].use = use;
  }

  static constexpr size_t kLongestPath = 4096;

  const Task& task_;
  std::vector<Mention> mentions_;
  std::unordered_map<std::string, size_t> places_;
  Use next_use_ = Use::command;
  std::string command_;  // the first word of the command that is being read
  std::string directory_;
  std::string last_directory_;
  std::unordered_map<std::string, std::string> assigned_;
};

bool differs_by_place(std::string_view name, std::string_view value) {
  const auto starts_it = [name](std::string_view prefix) { return name.starts_with(prefix); };
  constexpr std::array kPrefixes{"SLURM_", "SLURMD_", "SBATCH_",   "SRUN_", "SALLOC_", "RUN_TASK_", "COMPSS_", "PMI_",
                                 "PMIX_",  "OMPI_",   "MPI_LOCAL", "SSH_",  "XDG_",    "DBUS_",     "TMUX",    "BASH_"};
  return std::ranges::any_of(kPrefixes, starts_it) || name.ends_with("_VISIBLE_DEVICES") ||
         name.ends_with("_NUM_THREADS") || (is_one_of(name, {"TMP", "TEMP"}) && value.starts_with('/')) ||
         is_one_of(name, {"HOME", "PATH", "LD_LIBRARY_PATH", "TMPDIR", "PWD", "OLDPWD", "USER", "LOGNAME", "HOSTNAME",
                          "SHELL", "SHLVL", "TERM", "DISPLAY", "MAKEFLAGS", "MAKELEVEL", "GPU_DEVICE_ORDINAL",
                          "ZE_AFFINITY_MASK", "CUDA_DEVICE_ORDER", "_"});
}

// Secrets are not recorded, since even a hash would let a guess be checked. Some names, such as PASS and SORT_KEY, may
// also belong to a setting, so they count only if the value is long enough for a secret.
bool is_a_secret(std::string_view name, std::string_view value) {
  const std::string lower = lower_case(name);
  const auto may_be_a_password = [](std::string_view part) {
    return part.ends_with("token") || part.ends_with("pass") ||
           is_one_of(part, {"pw", "pwd", "auth", "cookie", "creds"});
  };
  const bool may_be_a_key = lower.ends_with("key") || lower.ends_with("_pat");
  return mentions(lower, {"password", "passwd", "passphrase", "secret", "credential", "apikey", "api_key"}) ||
         mentions(lower_case(value), {"password=", "pwd="}) || (may_be_a_key && value.size() >= 16) ||
         (value.size() >= 6 && std::ranges::any_of(split(lower, '_'), may_be_a_password));
}

// Drops the user and the password from scheme://user:password@host.
std::string without_password(std::string value) {
  const size_t scheme = value.find("://");
  const size_t at = value.rfind('@');
  if (scheme != std::string::npos && at != std::string::npos && at > scheme) value.erase(scheme + 3, at - scheme - 3);
  return value;
}

}  // namespace

std::vector<Mention> words_mentioned(const Task& task) { return WordCollector(task).collect(); }

Strings variables_mentioned(const Task& task) {
  const auto has_a_dollar = [](const std::string& word) { return word.find('$') != std::string::npos; };
  if (std::ranges::none_of(task.cmd.words, has_a_dollar) && std::ranges::none_of(task.wrap, has_a_dollar)) return {};
  const Words all(task);
  std::set<std::string> names;
  for (size_t i = 0; i < all.words.size(); ++i) {
    const std::string_view script = all.is_script[i] ? std::string_view(all.words[i]) : "";
    for (size_t dollar = script.find('$'); dollar != script.npos; dollar = script.find('$', dollar + 1)) {
      const std::string_view rest = script.substr(dollar + 1);
      names.emplace(leading_name(rest.substr(std::min(rest.find_first_not_of("{#!("), rest.size()))));
    }
  }
  Strings variables;
  for (const std::string& name : names) {
    // Variables that the task sets are part of its command, and are compared with that.
    const auto value = name.empty() || lookup(task.env, name) != nullptr ? std::nullopt : env(name.c_str());
    if (!value || differs_by_place(name, *value) || is_a_secret(name, *value)) continue;
    variables.push_back(name + '=' + stable_id({task.name, name, without_password(*value)}).substr(0, 8));
  }
  return variables;
}

}  // namespace tu::run
