#include "sources/clean.h"

#include <filesystem>
#include <set>

#include "fingerprint/directory_walk.h"
#include "io/output.h"
#include "resume/outputs.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

// What the graph reads and does not make, under every name that links give it.
class RawFiles {
 public:
  explicit RawFiles(const GraphExaminer& examiner) : files_(examiner.graph().files()) {
    const TaskGraph& graph = examiner.graph();
    const std::string& log = examiner.examiner().settings().kept_log;
    NamedFiles named(log);
    add(file_key("", log));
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
      }
      // An output may be a link to what a dropped task made.
      for (const File& output : outputs_of(task)) {
        const Strings chain = links_.chain(output.key);
        keys_.insert(chain.begin() + 1, chain.end());
      }
    }
  }

  // Whether the file is one of them, lies inside one, or holds one.
  bool include(const std::string& key) {
    for (const std::string& name : {key, links_.real_key(key)}) {
      const auto inner = keys_.lower_bound(name + '/');
      if (inner != keys_.end() && is_inside(*inner, name)) return true;
      for (std::string_view outer = name; !outer.empty(); outer = parent_key(outer)) {
        if (keys_.contains(outer)) return true;
      }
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
};

class Cleaner {
 public:
  Cleaner(const GraphExaminer& examiner, bool is_a_dry_run) : examiner_(examiner), is_a_dry_run_(is_a_dry_run) {
    for (const Node maker : graph_.makers_of_unknown_subgraphs())
      origins_in_doubt_.emplace(graph_.name(graph_.nesting().origin_of(maker)));
  }

  Tally run() {
    std::set<std::string> shelves{std::string(kSetAsideDirectory)};
    for (const auto& [key, output] : examiner_.examiner().files().outputs()) {
      if (key.starts_with('/') && !output.is_from_here) continue;  // it is another checkout's
      for (auto above = parent_key(key); !above.empty() && above != "."; above = parent_key(above)) {
        if (!shelves.insert(sformat("{}/{}", above, kSetAsideDirectory)).second) break;
      }
      if (!graph_.files().is_made(key) && entry_exists(key) && !graph_.files().covers(key)) consider(key, output);
    }
    for (const std::string& shelf : shelves) {
      if (!entry_exists(shelf) || is_inside_a_removed(shelf)) continue;
      raw_.include(shelf) ? leave(shelf, "the graph reads a file in it") : remove({shelf});
    }
    for (const auto& [origin, count] : left_for_) {
      cli::say(sformat("leaving {} from the subgraph of {}, which is not up to date", counted(count, "file"),
                       quote(origin)));
    }
    out_.flush();
    return tally_;
  }

 private:
  void consider(const std::string& key, const FileHistory::Output& output) {
    if (is_inside_a_removed(key)) return;
    if (origins_in_doubt_.contains(output.origin)) {
      ++left_for_[output.origin];
    } else if (raw_.include(key)) {
      leave(key, "the graph reads it");
    } else if (output.print.found || output.is_older) {
      leave(key, "it may hold what no task wrote");
    } else if (const auto entries = entries_if_as_left(key, output.print, fingerprinter_)) {
      remove(*entries);
    } else {
      leave(key, "it has changed since it was made");
    }
  }

  bool is_inside_a_removed(std::string_view key) const {
    while (!key.empty() && !removed_.contains(key)) key = parent_key(key);
    return !key.empty();
  }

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
  RawFiles raw_{examiner_};
  Fingerprinter fingerprinter_{examiner_.examiner().settings()};
  std::set<std::string, std::less<>> origins_in_doubt_;
  std::map<std::string, size_t> left_for_;  // by origin
  std::set<std::string, std::less<>> removed_;
  Output out_;
  Tally tally_;
};

}  // namespace

Tally clean(const GraphExaminer& examiner, bool is_a_dry_run) { return Cleaner(examiner, is_a_dry_run).run(); }

}  // namespace tu::run
