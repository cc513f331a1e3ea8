#include "planning/clean.h"

#include <filesystem>
#include <set>

#include "files/observed_files.h"
#include "files/set_aside.h"
#include "io/output.h"
#include "planning/made_files.h"
#include "resume/outputs.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

// The files that the graph reads and does not make, under every name that links give them. --clean must leave these.
class RawFiles {
 public:
  RawFiles(const GraphExaminer& examiner, const Strings& lists, const MadeFiles& made)
      : files_(examiner.graph().files()) {
    const TaskGraph& graph = examiner.graph();
    const std::string& log = examiner.examiner().settings().kept_log;
    NamedFiles named(log);
    for (const std::string& path : lists + Strings{log}) {
      if (!path.empty()) add(file_key("", path));
    }
    for (const std::string& key : made.read_by_subgraphs) add(key);
    for (Node number = 0; number < graph.size(); ++number) {
      const Task task = graph.as_written(number);
      if (graph.is_dropped(number)) continue;
      const Files inputs = inputs_of(task, files_.promised_to(number, task));
      // What a pattern finds on the disk after a subgraph is what that subgraph has left behind.
      for (const File& input : inputs) {
        if (!files_.is_made(input.key) && !(input.is_match && graph.follows_a_subgraph(number))) add(input.key);
      }
      for (const NamedFile& each : named.candidates(task, inputs, {})) {
        if (is_regular_file(each.file.place)) add(each.file.key);
        if (is_directory(each.file.place)) entered_.insert(each.file.key);
      }
      const std::optional<Observation> observed = examiner.examiner().history().of(task.name).basis().observed;
      for (const std::string& path : observed ? paths_read(*observed) : Strings())
        add(file_key(real_directory_of(task), path));
      if (!task.cwd.empty()) entered_.insert(file_key("", task.cwd));
      // An output may be a link to what a dropped task made.
      for (const File& output : outputs_of(task)) {
        const Strings chain = links_.chain(output.key);
        keys_.insert(chain.begin() + 1, chain.end());
      }
    }
  }

  // Whether the file is a raw file, lies inside one, or holds one.
  bool include(const std::string& key) {
    for (const std::string& name : {key, links_.real_key(key)}) {
      for (const auto* keys : {&keys_, &entered_}) {
        const auto inner = keys->lower_bound(name + '/');
        if (keys->contains(name) || (inner != keys->end() && is_inside(*inner, name))) return true;
      }
      if (!nearest_among(keys_, name).empty()) return true;
    }
    return false;
  }

 private:
  void add(const std::string& key) {
    keys_.insert(key);
    for (std::string& name : links_.chain(key)) keys_.insert(std::move(name));
  }

  const FileLinks& files_;
  LinkFollower links_;
  std::set<std::string, std::less<>> keys_;
  std::set<std::string, std::less<>> entered_;  // directories that must stay, though their old files need not
};

class Cleaner {
 public:
  Cleaner(const GraphExaminer& examiner, const Strings& lists, bool is_a_dry_run)
      : examiner_(examiner), is_a_dry_run_(is_a_dry_run), raw_(examiner, lists, made_) {}

  Tally run() {
    std::set<std::string> roots{std::string(kSetAsideDirectory)};
    for (const auto& [key, file] : made_.by_key) {
      for (auto above = parent_key(key); !above.empty() && above != "."; above = parent_key(above)) {
        if (!roots.insert(sformat("{}/{}", above, kSetAsideDirectory)).second) break;
      }
      if (!graph_.files().is_made(key) && entry_exists(key) && !graph_.files().covers(key)) consider(key, file);
    }
    for (const std::string& root : roots) {
      if (is_directory(root) && !is_inside_a_removed(root)) remove_set_aside(root);
    }
    if (left_for_subgraphs_ > 0) {
      cli::say(sformat("leaving {} of subgraphs, because that of {} is not up to date",
                       counted(left_for_subgraphs_, "file"), quote(graph_.name(unknown_.front()))));
    }
    return tally_;
  }

 private:
  void consider(const std::string& key, const MadeFile& file) {
    if (is_inside_a_removed(key) || file.is_of_a_live_task) return;
    if (file.is_of_a_subgraph && !unknown_.empty()) {
      ++left_for_subgraphs_;
    } else if (raw_.include(key)) {
      leave(key, "the graph reads it");
    } else if (file.print.found || file.is_older) {
      leave(key, "it may hold what no task wrote");
    } else if (const auto entries = entries_if_as_left(key, file.print, fingerprinter_)) {
      remove(*entries);
    } else {
      leave(key, "it has changed since it was made");
    }
  }

  // Other logs may set their files aside in the same place.
  void remove_set_aside(const std::string& root) {
    const auto is_ours = [this](const std::string& key) {
      return made_.by_key.contains(key) || graph_.files().covers(key);
    };
    for (const std::string& subdirectory : subdirectories_holding(root, is_ours)) {
      raw_.include(subdirectory) ? leave(subdirectory, "the graph reads a file in it") : remove({subdirectory});
      if (!is_a_dry_run_) remove_empty_directories(std::string(parent_key(subdirectory)), root);
    }
  }

  bool is_inside_a_removed(std::string_view key) const { return !nearest_among(removed_, key).empty(); }

  static void leave(const std::string& key, std::string_view reason) {
    cli::say(sformat("leaving {}, because {}", quote(key), reason));
  }

  void remove(const Strings& entries) {
    for (const std::string& entry : entries) {
      std::error_code error;
      if (!is_a_dry_run_) std::filesystem::remove_all(entry, error);
      if (error) {
        tally_.note_bad_input(os_error("cannot remove " + quote(entry), error.value()).what());
        continue;
      }
      removed_.insert(entry);
      out_ << printable(entry) << '\n';
      out_.flush();
    }
  }

  const GraphExaminer& examiner_;
  const TaskGraph& graph_ = examiner_.graph();
  bool is_a_dry_run_;
  MadeFiles made_ = read_made_files(examiner_);
  RawFiles raw_;
  Fingerprinter fingerprinter_{examiner_.examiner().settings()};
  std::vector<Node> unknown_ = graph_.makers_of_unknown_subgraphs();
  size_t left_for_subgraphs_ = 0;
  std::set<std::string, std::less<>> removed_;
  Output out_;
  Tally tally_;
};

}  // namespace

Tally clean(const GraphExaminer& examiner, const Strings& lists, bool is_a_dry_run) {
  return Cleaner(examiner, lists, is_a_dry_run).run();
}

}  // namespace tu::run
