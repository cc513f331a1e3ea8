#include "planning/strays.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <set>

#include "cli/program.h"
#include "files/set_aside.h"
#include "fingerprint/log_places.h"
#include "resume/outputs.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

// A user may keep the result of a dropped task, and declare it as an input.
std::set<std::string> declared_inputs(const TaskGraph& graph) {
  std::set<std::string> keys;
  for (Node number = 0; number < graph.size(); ++number) {
    const Task task = graph.as_written(number);
    for (const std::string& path : task.inputs + task.implied_inputs()) keys.insert(file_key(task.cwd, path));
  }
  return keys;
}

// Remembers which left-out files the user has been told of, in a file beside the log with a line for each key's hash.
class Mentioned {
 public:
  explicit Mentioned(const std::string& log) : directory_(log.empty() ? "" : cache_directory(log)) {
    const std::string text = log.empty() ? "" : try_read_file(path()).value_or("");
    for (const std::string_view line : split(text, '\n')) hashes_.emplace(line);
  }

  // Returns true if the file has not been mentioned before.
  bool add(const std::string& key) {
    const auto [hash, is_new] = hashes_.insert(stable_id({key}));
    if (is_new) unsaved_ += *hash + '\n';
    return is_new;
  }

  void save() const {
    if (directory_.empty() || unsaved_.empty()) return;
    mkdir(directory_.c_str(), 0777);
    if (const Fd file = try_open(path(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW))
      write_all(file.get(), unsaved_, path());
  }

 private:
  std::string path() const { return directory_ + "/left-out"; }

  std::string directory_;
  std::set<std::string> hashes_;
  std::string unsaved_;
};

bool was_made_by_the_graph(const std::string& key, const GraphExaminer& examiner) {
  const TaskGraph& graph = examiner.graph();
  const auto is_ours = [&graph](std::string_view name) { return graph.find(name).has_value(); };
  return examiner.examiner().files().was_made_in_our_graph(key, is_ours);
}

bool is_left_over(const std::string& key, const GraphExaminer& examiner) {
  const FileLinks& files = examiner.graph().files();
  return !files.is_made(key) && entry_exists(key) && !files.covers(key) && was_made_by_the_graph(key, examiner);
}

// Whether the pattern matches the file, a directory that holds it, or something inside it.
bool leads_to(const std::string& pattern, const std::string& key) {
  for (std::string_view part = key; !part.empty() && part != "."; part = parent_key(part)) {
    if (matches_pattern(pattern, part)) return true;
  }
  for (auto start = parent_key(pattern); !start.empty() && start != "."; start = parent_key(start)) {
    if (matches_pattern(std::string(start), key) && is_directory(key)) return true;
  }
  return false;
}

// Finds the strays in input directories that hold outputs of the graph.
void find_in_directories(const GraphExaminer& examiner, const std::vector<bool>& is_asked, std::vector<Stray>& strays) {
  std::optional<std::set<std::string>> inputs;
  for (const auto& [directory, readers] : examiner.graph().files().read_directories()) {
    if (std::ranges::none_of(readers, [&is_asked](Node reader) -> bool { return is_asked[reader]; })) continue;
    for (const std::string& key : examiner.examiner().files().outputs_inside(directory)) {
      if (!is_left_over(key, examiner)) continue;
      if (!inputs) inputs = declared_inputs(examiner.graph());
      const auto inner = inputs->lower_bound(key + '/');
      if (inputs->contains(key) || (inner != inputs->end() && is_inside(*inner, key))) continue;
      strays.push_back({key, directory, directory, readers});
    }
  }
}

// Returns the keys, of a sorted list, that are the file, hold it, or lie inside it.
Strings overlapping(const Strings& keys, const std::string& file) {
  Strings found;
  for (std::string_view outer = file; !outer.empty(); outer = parent_key(outer)) {
    if (std::ranges::binary_search(keys, outer)) found.emplace_back(outer);
  }
  const std::string start = file == "." ? "" : file + '/';
  for (auto key = std::ranges::lower_bound(keys, start); key != keys.end() && key->starts_with(start); ++key) {
    if (is_inside(*key, file)) found.push_back(*key);
  }
  return found;
}

Strings left_by_subgraphs(const GraphExaminer& examiner) {
  const FileLinks& files = examiner.graph().files();
  std::vector<std::string_view> made;
  for (Node output = 0; output < files.outputs(); ++output) made.push_back(files.key(output));
  Strings keys;
  // This spares most runs a second reading of the log.
  if (!examiner.examiner().history().may_have_other_subgraph_files(examiner.examiner().settings().directory, made))
    return keys;
  for (const auto& [key, output] : examiner.examiner().files().outputs()) {
    if (!output.origin.empty() && is_left_over(key, examiner)) keys.push_back(key);
  }
  return keys;
}

// Finds what an earlier version of a subgraph made. A task in or after the subgraph would otherwise take those files
// for raw data.
void find_around_subgraphs(const GraphExaminer& examiner, const std::vector<bool>& is_asked,
                           std::vector<Stray>& strays) {
  const TaskGraph& graph = examiner.graph();
  std::optional<Strings> left_over;
  for (Node number = 0; number < graph.size(); ++number) {
    const bool may_see_them = graph.follows_a_subgraph(number) || graph.nesting().maker_of(number) != kNoNode;
    if (!is_asked[number] || !may_see_them || !graph.declares_inputs(number)) continue;
    if (!left_over) left_over = left_by_subgraphs(examiner);
    if (left_over->empty()) return;
    const Task task = graph.as_written(number);
    for (const std::string& path : task.inputs) {
      const std::string input = file_key(task.cwd, path);
      if (graph.files().is_made(input)) continue;
      const std::string pattern = is_pattern(task.cwd, path) ? pattern_key(task.cwd, path) : "";
      for (const std::string& key : pattern.empty() ? overlapping(*left_over, input) : *left_over) {
        if (pattern.empty() || leads_to(pattern, key))
          strays.push_back({key, path, is_inside(key, input) ? input : key, {number}});
      }
    }
  }
}

}  // namespace

std::string Stray::problem() const {
  return sformat("no task makes {} any more, and {} is an input", quote(key), quote(input));
}

// The stray may have gone already, with a directory that held it or by another of its names.
void Stray::set_aside() const {
  if (!entry_exists(key)) return;
  cli::say(sformat("{}, so it has been set aside as {}", problem(), printable(set_aside_for_good(key, place))));
}

std::vector<Stray> find_strays(const GraphExaminer& examiner, const std::vector<bool>& is_asked) {
  std::vector<Stray> strays;
  if (examiner.examiner().settings().kept_log.empty()) return strays;
  find_in_directories(examiner, is_asked, strays);
  if (!examiner.graph().subgraphs().empty()) find_around_subgraphs(examiner, is_asked, strays);
  return strays;
}

std::optional<std::string> find_possible_stray(const GraphExaminer& examiner, Node reader) {
  const TaskGraph& graph = examiner.graph();
  if (!examiner.examiner().settings().kept_log.empty() || !graph.follows_an_empty_subgraph(reader)) return {};
  const Task task = graph.as_written(reader);
  for (const File& input : inputs_of(task, graph.files().promised_to(reader, task))) {
    if (input.is_match && !graph.files().is_made(input.key) && !graph.files().covers(input.key)) return input.place;
  }
  return {};
}

void mention_what_patterns_leave_out(const GraphExaminer& examiner, const std::vector<bool>& is_asked,
                                     bool is_a_dry_run) {
  constexpr size_t kMostNamed = 5;
  const TaskGraph& graph = examiner.graph();
  if (graph.files().pattern_readers().empty()) return;
  const std::string& log = examiner.examiner().settings().kept_log;
  Mentioned mentioned(log);
  for (const Node number : graph.files().pattern_readers()) {
    if (!is_asked[number]) continue;
    const Task task = graph.as_written(number);
    Strings unknown;
    for (const File& file : left_out_by_patterns(task, graph.files().promised_to(number, task))) {
      if (graph.files().covers(file.key) || mentions(file.key, {kEarlierAttemptMark}) || !mentioned.add(file.key))
        continue;
      if (!examiner.examiner().files().was_written(file.key)) unknown.push_back(quote(file.path));
    }
    if (unknown.empty()) continue;
    const size_t more = unknown.size() - std::min(unknown.size(), kMostNamed);
    unknown.resize(unknown.size() - more);
    cli::say(
        sformat("{}: its pattern stands for outputs of other tasks, and so leaves out {}{}; give any that it should "
                "read an --input of its own",
                printable(task.name), join(unknown, ", "), more > 0 ? sformat(" and {} more", more) : ""));
  }
  if (!is_a_dry_run) mentioned.save();
}

}  // namespace tu::run
