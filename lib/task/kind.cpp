#include "task/kind.h"

#include <algorithm>
#include <array>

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
          !is_one_of(words[0], {"cd", "set", "export", "source", ".", "module", "ulimit", "umask", "trap", "for"}) &&
          !(words.size() > 1 && words[1] == "activate")) {
        return words;
      }
      words.assign(1, "");
    } else {
      words.emplace_back();
    }
  }
  return {};
}

// A program that runs a command in a container or an environment: PROGRAM [OPTIONS] VERB [OPTIONS] [IMAGE] COMMAND.
struct Launcher {
  std::string_view programs;
  std::string_view verbs;  // empty if it has none
  bool names_image;
  std::string_view valued_options;
};

constexpr std::array kLaunchers{
    Launcher{" apptainer singularity ", " exec run ", true,
             " -B --bind --mount -H --home -W --workdir -o --overlay -S --scratch --pwd --cwd --env --env-file --app "
             "--hostname --network --network-args --dns --security --add-caps --drop-caps --no-mount --fusemount "
             "--cpus --memory --config "},
    Launcher{" docker podman ", " run exec ", true,
             " -v --volume --mount -e --env --env-file -w --workdir -u --user --name --gpus --device --network --net "
             "--entrypoint -p --publish -m --memory --cpus --shm-size --ipc --platform --userns --ulimit "},
    Launcher{" conda mamba micromamba ", " run ", false, " -n --name -p --prefix -r --root-prefix --cwd "},
    Launcher{" pixi poetry pipenv ", " run ", false, " -e --environment --manifest-path -C --directory -P --project "},
    Launcher{" uv ", " run ", false,
             " -w --with --with-editable --with-requirements -p --python --project --directory --package --extra "
             "--group --only-group --no-group --env-file --index --index-url --extra-index-url --cache-dir "},
    Launcher{" uvx ", "", false, " --from -w --with -p --python --index "},
};

bool is_among(std::string_view word, std::string_view list) { return mentions(list, {" " + std::string(word) + " "}); }

// Where words[at] is a launcher: the place of the command that it runs, or of its image if that runs by itself.
std::optional<size_t> launched_command(const Strings& words, size_t at) {
  const std::string_view program = base_name(words[at]);
  const auto* launcher =
      std::ranges::find_if(kLaunchers, [&](const auto& each) { return is_among(program, each.programs); });
  if (launcher == kLaunchers.end()) return std::nullopt;
  const auto next_operand = [&] {
    for (++at; at < words.size() && words[at].starts_with('-'); ++at) {
      if (is_among(words[at], launcher->valued_options)) ++at;
    }
    return at < words.size();
  };
  if (!launcher->verbs.empty() && !(next_operand() && is_among(words[at], launcher->verbs))) return std::nullopt;
  if (!next_operand()) return std::nullopt;
  const bool command_follows = launcher->names_image && at + 1 < words.size() && !words[at + 1].starts_with('-');
  return command_follows ? at + 1 : at;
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
    if (const auto inner = launched_command(words, at)) {
      at = *inner;
      continue;
    }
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
