// Keeps the attempts of a log, in the log's order, with the files that they wrote.
#pragma once

#include "graph/names.h"
#include "history/selection.h"
#include "record/last_attempt.h"
#include "why/packed_record.h"

namespace tu::profile {

// Records are numbered in the order in which they are kept.
using RecordNumber = uint32_t;
constexpr RecordNumber kNoRecord = UINT32_MAX;

// A write is one file that one record says its task wrote.
struct Write {
  const char* packed;
  RecordNumber record;
  uint32_t name_hash;  // of the last part of its path

  Fingerprint print() const { return unpack_fingerprint(packed); }
  std::string_view path() const { return unpack_path(packed); }
};

// Returns the `name_hash` that a write of this path has. The path must not end in "..".
uint32_t hash_of_last_part(std::string_view path);

class Attempts {
 public:
  struct Entry {
    std::string_view packed;
    Micros start;
    Micros end;
    Node directory;
    RecordNumber attempt;                // the first record of its attempt, which has one for each rank
    RecordNumber next_rank = kNoRecord;  // the attempt's next record
    RecordNumber completes = kNoRecord;  // for a touched record: the task's success that an earlier release recorded
    bool is_success;
    bool is_touched;
  };

  // The selection has one log.
  explicit Attempts(const Selection& selection);

  RecordNumber size() const { return static_cast<RecordNumber>(entries_.size()); }
  const Entry& operator[](RecordNumber record) const { return entries_[record]; }
  std::string_view name(RecordNumber record) const { return unpack_name(entries_[record].packed.data()); }
  // Returns the task's directory as an absolute path.
  const std::string& directory(RecordNumber record) const { return places_[entries_[record].directory]; }
  // The records' directories are relative to this one.
  const std::string& base() const { return base_; }
  const LargeVector<Write>& writes() const { return writes_; }

  // Merges the record's attempt into one record, with the hosts and files of all its ranks, and their number in
  // `requested`.
  Record whole_attempt(RecordNumber record) const;

 private:
  // Collects the records of the latest attempt at a task that has ranks.
  struct Ranks {
    std::vector<RecordNumber> records;
    std::vector<bool> seen;
    LastAttempt last;
    std::string slurm_id;
    bool is_one_launch = false;  // run-task launched the ranks, so they succeed or fail together
  };

  void add(Record& record);
  void join_ranks(const Record& record);
  void finish_ranks(const Ranks& ranks);
  void note_older_success(const Record& record);
  void locate_directories();

  std::string base_;
  Arena storage_;
  RecordPacker packer_;
  LargeVector<Entry> entries_;
  LargeVector<Write> writes_;
  Names directories_;
  Strings places_;
  Strings older_paths_;  // a few relative paths from records that have no `dir`
  std::unordered_map<std::string, Ranks> ranks_;
  std::unordered_map<uint64_t, RecordNumber> older_successes_;  // by the name's hash
};

}  // namespace tu::profile
