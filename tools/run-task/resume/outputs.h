// Clears a task's outputs, and deletes temp files. Only what is just as a success left it is ever deleted. What a
// failed attempt left is set aside until the task succeeds, and anything else is set aside for good.
#pragma once

#include <map>
#include <set>

#include "fingerprint/fingerprinter.h"
#include "model/attempt.h"

namespace tu::run {

// The stdout or stderr file of an unsuccessful attempt is kept under its own name, followed by this mark and a number.
constexpr std::string_view kEarlierAttemptMark = ".attempt-";

// The files among `outputs` that are never cleared and lie inside `output`. They are no part of it.
Files kept_inside(const File& output, const Files& outputs);

class Clearing {
 public:
  Clearing(const Attempt& attempt, const Settings& settings, Fingerprinter& fingerprinter);

  // Clears the outputs before an attempt. Throws a system error for a file that can be neither deleted nor set aside.
  void clear();
  // A sentence for each file that was set aside for good.
  const Strings& messages() const { return messages_; }

  // Whether the output is the user's directory or link, which clear() has left in place.
  bool is_prepared(const File& output) const { return prepared_.contains(output.key); }

  // Another task's input may have been set aside with an output directory. If the attempt has not made that input
  // again, it may never have been this task's to make. This puts such files back, and returns whether there were any.
  bool put_back_inputs();
  // Deletes what was set aside until the task should succeed.
  void delete_failed_outputs() const;
  // For --delete-on-error. Outputs that the attempt `found` may hold what it did not write, and are set aside.
  void discard(const Fingerprints& left);

 private:
  enum class Origin { success, failure, unknown };

  bool stays(const File& file);
  Origin origin_of(const File& file, const Files& kept);
  void clear(const File& file, const Files& kept);
  void set_aside(const File& file, const Strings& entries);

  const Task& task_;
  const FileContext& context_;
  const Settings& settings_;
  Fingerprinter& fingerprinter_;
  bool is_a_retry_;
  std::map<std::string, const Fingerprint*> made_;  // by key
  std::map<std::string, const Fingerprint*> left_;
  std::set<std::string> prepared_;
  StringMap moved_;  // from a key to where the file is now
  Strings messages_;
};

// Deletes a temp file if it matches one of the fingerprints in `made`, and otherwise sets it aside.
void delete_temp(const std::string& place, std::span<const Fingerprint> made, Fingerprinter& fingerprinter);
// Returns the entries to delete for the output to be gone, or nothing if it is not just as an attempt `left` it.
std::optional<Strings> entries_if_as_left(const std::string& place, const Fingerprint& left,
                                          Fingerprinter& fingerprinter);
// Whether a temp file has not been deleted. Behind the user's link, a directory is deleted by emptying it.
bool is_there(const std::string& place, const Fingerprint* made);

// For an attempt whose supervisor could not say what it left, returns the files that may or may not be its work.
Fingerprints unknown_leftovers(const Files& files);
// Notes those files in the record. With --delete-on-error, they are set aside.
void note_unknown_leftovers(const Task& task, const Settings& settings, Record& record);

}  // namespace tu::run
