// Decides which attempt made a file: as the file is now, or as a task read it.
#pragma once

#include "why/file_state.h"
#include "why/write_index.h"

namespace tu::profile {

struct Maker {
  RecordNumber record;
  RecordNumber completed_by = kNoRecord;  // a touched record with fingerprints that an earlier release left out
};

struct Origin {
  std::vector<Maker> makers;  // a directory may have several
  // The next two fields explain a file that has no maker.
  RecordNumber edited_after = kNoRecord;  // this success wrote the file, but not the version that was read
  RecordNumber left_by = kNoRecord;       // this attempt wrote the file, and did not succeed
};

// This is what the log says of the file that the user asks about.
struct QueriedFile {
  Origin origin;
  // This wrote the file or a directory around it. It is null for a directory that only holds outputs.
  const Write* write = nullptr;
  bool is_inside = false;                // the write is of a directory around it
  FileState state = FileState::unknown;  // of what was written
  size_t other_writers = 0;              // tasks that wrote the same named file earlier
};

class Makers {
 public:
  Makers(const Attempts& attempts, FileStates& states) : attempts_(attempts), states_(states), index_(attempts) {}

  QueriedFile of_present_file(const std::string& key);
  // `state` compares the file with `read`, which is the fingerprint that `reader` took.
  Origin of_input(const std::string& key, const Fingerprint& read, FileState state, RecordNumber reader);
  // Returns the latest record that has the file, or a directory around it, as an input or a named file.
  RecordNumber last_reader(const std::string& key);

 private:
  // A match grades how well a write explains the version that a task read, from worst to best.
  enum class Match : uint8_t { none, other_content, perhaps, same_content, same_version };
  struct Candidate {
    Match match = Match::none;
    const Write* write = nullptr;
    const Writes* among = nullptr;
    bool operator<(const Candidate& other) const { return std::tie(match, write) < std::tie(other.match, other.write); }
  };

  QueriedFile find_queried_file(const std::string& key);
  Candidate latest(const Strings& real_paths, bool of_successes, bool of_directories);
  Match match_of(const Write& write, const Fingerprint* read, RecordNumber reader) const;
  Candidate best_for(const Writes& writes, const Fingerprint* read, RecordNumber reader) const;
  void add_makers_inside(const std::string& real_directory, bool is_as_read, RecordNumber reader, Origin& origin);
  Maker real_maker(const Candidate& candidate) const;
  FileState state_of(const Write& write);
  bool is_as_left_by(const Write& failure, const Write* success);

  const Attempts& attempts_;
  FileStates& states_;
  WriteIndex index_;
};

}  // namespace tu::profile
