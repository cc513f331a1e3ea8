#include "cli/habits.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/program.h"
#include "process/launch.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

struct Habit {
  std::string_view options;
  std::string_view advice;
};

constexpr std::array kHabits{
    Habit{"-a --arg-file", "write --each FILE"},
    Habit{"-P --max-procs", "write -j N"},
    Habit{"-k --keeporder", "write --keep-order"},
    Habit{"-N -L -l --max-args --max-lines --max-replace-args", "write -n N"},
    Habit{"-X -m --xargs -s --max-chars", "write -n 100000, which takes as many items as fit"},
    Habit{"-I -i --replace", "leave it out: with --each, {} is the item"},
    Habit{"-u --ungroup --lb --linebuffer --line-buffered --latest-line", "write --line-buffer"},
    Habit{"--group", "leave it out: each task's output comes whole"},
    Habit{"-q --quote", "leave it out: words are never read by a shell, unless they are a -c SCRIPT"},
    Habit{"-r --no-run-if-empty", "write --allow-empty"},
    Habit{"-d --delimiter", "write tr DELIMITER '\\0' | run-task --each - -0"},
    Habit{"-t", "write -v, or --dry-run to see the commands"},
    Habit{"--dryrun --just-print", "write --dry-run"},
    Habit{"--joblog --jl", "write --log FILE, which profile table shows"},
    Habit{"--resume-failed --retry-failed", "write --resume, which also runs the tasks that failed"},
    Habit{"--halt --halt-on-error", "write --on-failure stop for soon,fail=1, or --on-failure kill for now,fail=1"},
    Habit{"--pipe --pipepart --pipe-part --spreadstdin --block --block-size --round-robin",
          "write pack --block 1M | run-task --map COMMAND | unpack"},
    Habit{"--recstart --recend", "write pack --block 1M --record-start TEXT | run-task --map COMMAND | unpack"},
    Habit{"-C --colsep --col-sep --csv", "write --table FILE, whose columns are {1}, {2} and so on"},
    Habit{"--header", "write --table FILE, whose columns are {HEADING}"},
    Habit{"--link --xapply", "write paste FILE1 FILE2 | run-task --table -, with {1} and {2}"},
    Habit{"--results --result --res --files", "write --stdout 'out/{}' --stderr 'err/{}'"},
    Habit{"--tagstring --tag-string", "write --tag --name TEXT"},
    Habit{"--workdir --work-dir --wd", "write --cwd DIR"},
    Habit{"--tmpdir --tempdir", "set TMPDIR"},
    Habit{"--memfree --memsuspend", "write --mem SIZE, for what each task needs"},
    Habit{"--nice", "write nice run-task"},
    Habit{"--shuf", "write shuf FILE | run-task --each -"},
    Habit{"--bar --progress --eta", "leave it out: a terminal shows the progress, and so does --status"},
    Habit{"--will-cite --citation --no-notice --plus", "leave it out"},
    Habit{"-S --sshlogin --sshloginfile --slf --trc --transferfile --return",
          "there is no ssh; --slurm runs tasks on other machines"},
    Habit{"--delay --load", "there is none; -j N limits the tasks that run at once"},
};

// Such a program has placeholders or separators of its own.
bool makes_tasks_itself(const Strings& words) {
  return std::ranges::any_of(words, [](const std::string& word) {
    return mentions(word, {"parallel", "xargs", "run-task", "-exec"}) ||
           is_one_of(base_name(word), {"find", "fd", "fdfind", "sem", "rush", "jq", "curl"});
  });
}

void refuse_colons(const Strings& words) {
  const auto colons = std::ranges::find_if(words, [](const std::string& word) {
    return is_one_of(word, {":::", "::::", ":::+", "::::+"});
  });
  if (words.end() - colons < 2 || makes_tasks_itself({words.begin(), colons})) return;
  const bool are_files = colons->starts_with("::::");
  throw usage_error(sformat("{} is GNU parallel's; write {}", *colons,
                            are_files ? "run-task --each FILE COMMAND"
                                      : "printf '%s\\n' ITEM... | run-task --each - COMMAND, or --vary KEY=A,B"));
}

// The shell has turned --each *.txt into many words, and the second would be taken for the command.
void refuse_expanded_pattern(const Options& options) {
  const Strings& words = options.task.cmd.words;
  const std::string& list = options.list.each.back();
  const bool is_unmatched = has_wildcard(list) && !path_exists(list);
  const auto is_no_program = [&] {
    try {
      return access(find_program({.argv = words}).c_str(), X_OK) != 0 || is_directory(words[0]);
    } catch (const LaunchError&) {
      return true;
    }
  };
  const bool is_expanded = !options.command_follows_dashes && list != "-" && options.task.cwd.empty() &&
                           words.size() > 1 && path_exists(words[0]) && parent_key(words[0]) == parent_key(list) &&
                           is_no_program();
  if (is_unmatched || is_expanded)
    throw usage_error(
        "--each takes one file that lists the items; write printf '%s\\n' *.txt | run-task --each - COMMAND");
}

void refuse_list_without_each(const Options& options) {
  const CommandLine& command = options.task.cmd;
  const auto takes_an_item = [](std::string_view word) {
    return word == "{}" || word.starts_with("{}.") || word.ends_with("/{}") || mentions(word, {"{.}", "{/}", "{/.}"});
  };
  const auto in_script = command.is_script ? split(command.words[0], ' ') : std::vector<std::string_view>();
  const Strings words = command.is_script ? Strings(in_script.begin(), in_script.end()) : command.words;
  struct stat input {};
  if (std::ranges::none_of(words, takes_an_item) || makes_tasks_itself(words) || fstat(STDIN_FILENO, &input) != 0 ||
      !(S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode)))
    return;
  const std::string problem = "the command has {}, but there is no list; --each - makes a task of each line of stdin";
  if (options.command_follows_dashes && !command.is_script) return cli::warn(problem);
  throw usage_error(problem +
                    (command.is_script ? ", and \\{} is text" : ", and -- before the command leaves it as it is"));
}

// A graph and a map fill in {} and little else, and the rest would make every task use the same file.
void refuse_placeholders_of_lists(const Options& options) {
  const Task& task = options.task;
  if (makes_tasks_itself(task.cmd.words)) return;
  const Strings texts = task.cmd.words + task.inputs + task.declared_outputs() +
                        Strings{task.stdin_path, task.stdout_path, task.stderr_path};
  for (const std::string_view braces : {"{.}", "{/}", "{//}", "{/.}", "{%}", "{1}", "{#}"}) {
    const auto has_it = [&](const std::string& text) {
      const size_t place = text.find(braces);
      return place != std::string::npos && (place == 0 || !mentions("$\\", {text.substr(place - 1, 1)}));
    };
    if ((braces == "{#}" && options.mode == Mode::map) || std::ranges::none_of(texts, has_it)) continue;
    throw usage_error(sformat("{} is filled in only in a list; here {{}} is the task's name{}", braces,
                              options.mode == Mode::map ? ", and {#} its number" : ""));
  }
}

// A maker that prints its tasks in its own script would take their placeholders for its own.
void refuse_captured_placeholders(const Options& options) {
  const Task& task = options.task;
  const std::string command = join(task.cmd.words, " ");
  for (size_t start = 0; (start = command.find("--print-tasks", start)) != std::string::npos; ++start) {
    const std::string_view inner =
        std::string_view(command).substr(start, command.find_first_of(">;|\n", start) - start);
    const auto is_captured = [inner](std::string_view braces, std::string_view option) {
      const size_t place = mentions(inner, {option}) ? inner.rfind(braces) : inner.npos;
      if (place == inner.npos || inner[place - 1] == '\\') return false;
      const std::string_view before = inner.substr(0, place - 1);
      return braces == "{}" ||
             !(before.ends_with("--each") || before.ends_with("--table") || before.ends_with("--input"));
    };
    const bool fills_in_its_name = !task.name.empty() || options.list.given();
    const char* braces = fills_in_its_name && is_captured("{}", "--each") ? "{}"
                         : is_captured("{inputs", "--input")              ? "{inputs}"
                         : is_captured("{outputs", "--output")            ? "{outputs}"
                                                                          : nullptr;
    if (braces == nullptr) continue;
    throw usage_error(
        sformat("{0} after --print-tasks could be the maker's or its tasks'; print the tasks from a script "
                "file, or write \\{0} for theirs",
                braces));
  }
}

}  // namespace

std::string advice_for_option(std::string_view name) {
  for (const Habit& habit : kHabits) {
    if (std::ranges::count(split(habit.options, ' '), name) > 0) return std::string(habit.advice);
  }
  return "";
}

void refuse_habits(const Options& options) {
  const Task& task = options.task;
  if (task.cmd.empty() || options.mode == Mode::make) return;
  if (!task.cmd.is_script) refuse_colons(task.cmd.words);
  if (!options.list.each.empty()) refuse_expanded_pattern(options);
  if (options.mode == Mode::command && task.name.empty()) refuse_list_without_each(options);
  if (options.mode == Mode::map || !options.graph.empty()) refuse_placeholders_of_lists(options);
  if (!task.subgraph.empty()) refuse_captured_placeholders(options);
  // In a graph, --shell is also for the scripts of the stream.
  if (!task.shell.empty() && !task.cmd.is_script && options.graph.empty()) {
    throw usage_error(sformat("--shell runs a script, which is one word; quote it, as in -c {}, or leave --shell out",
                              shell_word(join(task.cmd.words, " "))));
  }
}

}  // namespace tu::run
