#include "sources/strays.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "cli/program.h"
#include "files/set_aside.h"
#include "fingerprint/log_places.h"
#include "resume/outputs.h"
#include "sys/ids.h"

namespace tu::run {
namespace {

bool is_the_graphs(const FileLinks& files, const std::string& key) {
  const auto has_it = [&](const std::string& name) { return files.output_around(name) || files.is_redirection(name); };
  return has_it(key) || has_it(LinkFollower().real_key(key));
}

// A user may keep the result of a dropped task, and declare it as an input.
std::set<std::string> declared_inputs(const TaskGraph& graph) {
  std::set<std::string> keys;
  for (Node number = 0; number < graph.size(); ++number) {
    const Task task = graph.as_written(number);
    for (const std::string& path : task.inputs + task.implied_inputs()) keys.insert(file_key(task.cwd, path));
  }
  return keys;
}

// The keys of the files that have been named, kept beside the log as a line of each one's hash.
class Mentioned {
 public:
  explicit Mentioned(const std::string& log) : directory_(log.empty() ? "" : cache_directory(log)) {
    const std::string text = log.empty() ? "" : try_read_file(path()).value_or("");
    for (const std::string_view line : split(text, '\n')) hashes_.emplace(line);
  }

  // True the first time.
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

}  // namespace

std::string Stray::problem() const {
  return sformat("no task makes {} any more, and {} is an input", quote(key), quote(directory));
}

// It may have gone already, with a directory that held it or by another of its names.
void Stray::set_aside() const {
  std::error_code ignored;
  if (!exists(std::filesystem::symlink_status(key, ignored))) return;
  cli::say(sformat("{}, so it has been set aside as {}", problem(), printable(set_aside_for_good(key, directory))));
}

std::vector<Stray> find_strays(const GraphExaminer& examiner, const Choice& choice) {
  const FileLinks& files = examiner.graph().files();
  std::vector<Stray> strays;
  std::optional<std::set<std::string>> inputs;
  if (examiner.examiner().settings().kept_log.empty()) return strays;
  for (const auto& [directory, readers] : files.read_directories()) {
    if (std::ranges::none_of(readers, [&choice](Node reader) -> bool { return choice.wanted[reader]; })) continue;
    for (const std::string& key : examiner.examiner().files().outputs_inside(directory)) {
      std::error_code ignored;
      if (files.is_made(key) || !exists(std::filesystem::symlink_status(key, ignored)) || is_the_graphs(files, key))
        continue;
      const auto is_ours = [&examiner](std::string_view name) { return examiner.graph().find(name).has_value(); };
      if (!examiner.examiner().files().was_made_in_our_graph(key, is_ours)) continue;
      if (!inputs) inputs = declared_inputs(examiner.graph());
      const auto inner = inputs->lower_bound(key + '/');
      if (inputs->contains(key) || (inner != inputs->end() && is_inside(*inner, key))) continue;
      strays.push_back({key, directory, readers});
    }
  }
  return strays;
}

void mention_what_patterns_leave_out(const GraphExaminer& examiner, const Choice& choice, bool is_a_dry_run) {
  constexpr size_t kMostNamed = 5;
  const TaskGraph& graph = examiner.graph();
  if (graph.files().pattern_readers().empty()) return;
  const std::string& log = examiner.examiner().settings().kept_log;
  Mentioned mentioned(log);
  for (const Node number : graph.files().pattern_readers()) {
    if (!choice.wanted[number]) continue;
    const Task task = graph.as_written(number);
    Strings unknown;
    for (const File& file : left_out_by_patterns(task, graph.files().promised_to(number, task))) {
      if (is_the_graphs(graph.files(), file.key) || mentions(file.key, {kEarlierAttemptMark}) ||
          !mentioned.add(file.key))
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
