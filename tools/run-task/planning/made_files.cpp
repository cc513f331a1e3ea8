#include "planning/made_files.h"

#include "fingerprint/log_places.h"
#include "resume/log_reader.h"
#include "sys/ids.h"

namespace tu::run {
namespace {

// `run` and `parent` are hashes of the ids, to save memory.
struct Entry {
  MadeFile file;
  uint64_t run;
  uint64_t parent;
  bool ran_here;
};

class Reader {
 public:
  explicit Reader(const GraphExaminer& examiner) : graph_(examiner.graph()), settings_(examiner.examiner().settings()) {
    each_record(settings_.kept_log, [this](const Record& record) { note(record); });
  }

  MadeFiles take() {
    for (auto& [key, entry] : entries_) {
      if (!entry.ran_here && !runs_here_.contains(entry.run)) continue;
      entry.file.is_of_a_live_task = is_inside_a_live_task(entry.parent);
      files_.by_key.emplace(key, std::move(entry.file));
    }
    return std::move(files_);
  }

 private:
  void note(const Record& record) {
    const std::string cwd = directory_from_here(record, settings_, log_directory_);
    const auto number = graph_.find(record.name);
    // A task with a --cwd is known to be of this checkout only by running beside one that the graph puts there.
    if (number && !cwd.empty() && record.directory == directory_of(graph_.as_written(*number), settings_))
      runs_here_.insert(hash_bytes(record.run));
    if (number && cwd.empty() && record.parent.empty()) runs_here_.insert(hash_bytes(record.run));
    if (number || (has_unknown_subgraphs_ && !record.origin.empty())) live_.insert(hash_bytes(record.id));
    if (!record.parent.empty()) parents_[hash_bytes(record.id)] = hash_bytes(record.parent);
    for (const Fingerprints* prints : {&record.outputs, &record.left}) {
      for (const Fingerprint& print : *prints) {
        entries_[file_key(cwd, print.path)] = {{print, record.directory.empty(), !record.origin.empty()},
                                               hash_bytes(record.run),
                                               hash_bytes(record.parent),
                                               cwd.empty()};
      }
    }
    if (!has_unknown_subgraphs_ || record.origin.empty()) return;
    for (const Fingerprint& print : record.inputs) files_.read_by_subgraphs.insert(file_key(cwd, print.path));
    for (const Fingerprint& print : record.named.value_or(Fingerprints()))
      files_.read_by_subgraphs.insert(file_key(cwd, print.path));
    for (const std::string& path : record.reads) files_.read_by_subgraphs.insert(file_key(cwd, path));
  }

  bool is_inside_a_live_task(uint64_t parent) const {
    // A damaged log could lead round in a circle.
    for (size_t steps = 0; steps <= parents_.size(); ++steps) {
      if (live_.contains(parent)) return true;
      if (!parents_.contains(parent)) break;
      parent = parents_.at(parent);
    }
    return false;
  }

  const TaskGraph& graph_;
  const Settings& settings_;
  std::string log_directory_ = directory_holding_log(settings_.kept_log);
  bool has_unknown_subgraphs_ = !graph_.makers_of_unknown_subgraphs().empty();
  std::map<std::string, Entry> entries_;
  std::unordered_set<uint64_t> runs_here_;
  std::unordered_set<uint64_t> live_;
  std::unordered_map<uint64_t, uint64_t> parents_;
  MadeFiles files_;
};

}  // namespace

MadeFiles read_made_files(const GraphExaminer& examiner) { return Reader(examiner).take(); }

}  // namespace tu::run
