// Folds a log's records into a row for each task, for the table and the report.
//
// A row is the task's last attempt, or all the lines of a make target's last recipe. But a task of one name may have
// been run with different commands or settings, as in two sweeps. Each such variant that left something to compare has
// a row of its own.
#pragma once

#include <unordered_map>

#include "record/record.h"

namespace tu::profile {

struct TaskRow {
  std::string name;
  std::string kind;
  std::string host;
  std::string run;
  Status status = Status::unknown;
  std::optional<int> attempt;
  std::optional<Micros> start;
  std::optional<Micros> wall;
  std::optional<Micros> cpu;
  std::optional<int64_t> mem;
  std::optional<int64_t> gpu_mem;
  std::optional<double> gpu_busy;
  CommandLine cmd;
  Strings variables;
  StringMap categories;
  NumberMap numerics;
  Map<Finding> results;
  std::vector<uint64_t> deps;  // the hashes of their names
  std::string differs;         // what sets this variant apart from others in the log
  bool is_outdated = false;    // it read an older version of a file than later tasks did
};

class TaskRows {
 public:
  void add(const Record& record);
  // Call this for a record that is not selected, since its files may still show that other tasks read older versions.
  void note_files(const Record& record) { note_files(record, files_read(record)); }
  // Returns the rows in the order in which the tasks first appear. Call it once.
  std::vector<TaskRow> finish();

 private:
  // This is a file that a command names and only reads.
  struct ReadFile {
    std::string path;
    uint64_t place;  // a hash of the path and its directory
    uint64_t content;
  };
  struct Entry {
    TaskRow row;
    size_t position = 0;  // in the log
    Micros when{};        // negative if it never ran
    int rank = 0;
    uint64_t spec = 0;
    uint64_t settings = 0;  // a hash of its categories, numerics and variables
    uint64_t own_task = 0;  // not 0 for a command with no name, which is a task of its own
    bool has_directory = false;
    bool has_outputs = false;
    std::vector<ReadFile> files;  // only if it has results
  };
  struct Renaming {
    std::string name;
    Micros when;
  };

  static std::vector<ReadFile> files_read(const Record& record);
  static Entry entry_of(const Record& record);
  static Entry joined(std::vector<Entry> lines);
  static void drop_superseded(std::vector<Entry*>& of_task);
  void note_files(const Record& record, const std::vector<ReadFile>& files);
  void keep_if_latest(Entry entry);
  std::vector<std::vector<Entry*>> entries_by_task();
  std::string older_files_of(const Entry& entry) const;

  size_t position_ = 0;
  std::unordered_map<uint64_t, Entry> latest_;                                 // by a hash of the task and its variant
  std::unordered_map<uint64_t, std::vector<Entry>> recipes_;                   // by a hash of the target and its run
  std::unordered_map<std::string, Renaming> renamings_;                        // by former name
  std::unordered_map<uint64_t, std::pair<Micros, uint64_t>> newest_contents_;  // by ReadFile::place
  std::unordered_map<std::string, std::pair<Micros, std::vector<ReadFile>>> accepted_;  // by --touch, for each name
};

}  // namespace tu::profile
