#include "cli/habits.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/program.h"
#include "io/text_input.h"
#include "lists/list_mistakes.h"
#include "lists/task_text.h"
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
    Habit{"-L -l --max-args --max-lines", "write -n N"},
    Habit{"-N --max-replace-args",
          "write -n N; or for {1} and {2}, paste - - | run-task --table -; or for no item, --vary n=1..N"},
    Habit{"--trim", "write sed 's/^ *//; s/ *$//' | run-task --each -"},
    Habit{"--skip-first-line", "write tail -n +2 | run-task --each -, or --table FILE"},
    Habit{"-E -e --eof", "write sed '/^END$/,$d' | run-task --each -"},
    Habit{"--cat --fifo", "write pack --block 1M | run-task --map COMMAND /dev/stdin | unpack"},
    Habit{"--compress --tty --open-tty -p --interactive", "there is none"},
    Habit{"--plus --rpl", "leave it out: {%SUFFIX} is always there, and the other forms are not"},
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
    Habit{"--resume-failed --retry-failed",
          "give the whole command again with --resume, which also runs the tasks that failed"},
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
    Habit{"--will-cite --citation --no-notice", "leave it out"},
    Habit{"-S --sshlogin --sshloginfile --slf --trc --transferfile --return --cleanup",
          "there is no ssh; --slurm runs tasks on other machines"},
    Habit{"--delay --load", "there is none; -j N limits the tasks that run at once"},
};

bool has_program(const Strings& words, std::initializer_list<std::string_view> programs) {
  return std::ranges::any_of(words, [programs](const std::string& text) {
    return std::ranges::any_of(words_of(text),
                               [programs](std::string_view word) { return is_one_of(base_name(word), programs); });
  });
}

// Whether the command runs a program that has placeholders or separators of its own.
bool makes_tasks_itself(const Strings& words) {
  return has_program(words, {"parallel", "env_parallel", "sem", "xargs", "run-task", "find", "fd", "fdfind", "rush"});
}

// The shell has turned --each *.txt into many words, and the second would be taken for the command.
void refuse_expanded_pattern(const Options& options) {
  const Strings& words = options.task.cmd.words;
  const std::string& list = options.list.each.back();
  const bool is_unmatched = has_wildcard(list) && !path_exists(list);
  const auto extension_of = [](const std::string& path) { return std::filesystem::path(path).extension(); };
  const auto is_no_program = [&] {
    try {
      return access(find_program({.argv = words}).c_str(), X_OK) != 0 || is_directory(words[0]);
    } catch (const LaunchError&) {
      return true;
    }
  };
  const bool is_expanded = !options.command_follows_dashes && list != "-" && options.task.cwd.empty() &&
                           words.size() > 1 && path_exists(words[0]) && extension_of(words[0]) == extension_of(list) &&
                           is_no_program();
  if (is_unmatched || is_expanded)
    throw usage_error(
        "--each takes one file that lists the items; write printf '%s\\n' *.txt | run-task --each - COMMAND");
}

void refuse_list_without_each(const Options& options) {
  const CommandLine& command = options.task.cmd;
  const auto takes_an_item = [](std::string_view word) {
    const bool is_an_options_value = word.starts_with('-') && word.ends_with("={}");
    return is_one_of(word, {"{}", "{};", "\"{}\"", "{1}"}) || word.starts_with("{}.") || word.ends_with("/{}") ||
           is_an_options_value || mentions(word, {"{.}", "{/}", "{/.}"});
  };
  const auto in_script = command.is_script ? split(command.words[0], ' ') : std::vector<std::string_view>();
  const Strings words = command.is_script ? Strings(in_script.begin(), in_script.end()) : command.words;
  struct stat input {};
  if (std::ranges::none_of(words, takes_an_item) || makes_tasks_itself(words) || has_program(words, {"jq", "curl"}) ||
      fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISREG(input.st_mode)))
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
  const bool is_a_map = options.mode == Mode::map;
  for (const std::string& braces : braces_in(texts)) {
    const bool is_a_lists = number_in(braces) ? likeness_of_number(braces, texts) == Likeness::placeholder
                                              : is_one_of(braces, {".", "/", "//", "/.", "%"}) ||
                                                    braces.starts_with("%.") || (braces == "#" && !is_a_map);
    if (!is_a_lists || mentions(join(texts, " "), {"\\{" + braces})) continue;
    throw usage_error(sformat("{{{}}} is filled in only in a list; here {{}} is the task's name{}", printable(braces),
                              is_a_map ? ", and {#} its number" : ""));
  }
  if (mentions(task.name, {"{}", "{#}"}))
    throw usage_error("a map's --name has no placeholders; each task's index is put after it");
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

void refuse_habits(const Options& options) {
  const Task& task = options.task;
  if (task.cmd.empty() || options.mode == Mode::make) return;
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
