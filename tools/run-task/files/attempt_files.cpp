#include "files/attempt_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>
#include <thread>

#include "model/expand.h"
#include "sys/fd.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {

using namespace std::chrono_literals;

constexpr Micros kFileSystemPatience = 3s;

static bool sleep_for(Micros time) {
  std::this_thread::sleep_for(time);
  return false;
}

static std::string directory_of(const File& file) {
  std::string place = file.place;
  while (place.size() > 1 && place.ends_with('/')) place.pop_back();
  return std::filesystem::path(place).parent_path();
}

static int64_t bytes_of(const Fingerprints& prints) {
  int64_t total = 0;
  for (const Fingerprint& print : prints) total = capped_sum(total, print.bytes.value_or(0));
  return total;
}

AttemptFiles::AttemptFiles(const Attempt& attempt, const Settings& settings, Pause pause)
    : task_(attempt.task),
      pause_(pause ? std::move(pause) : sleep_for),
      fingerprinter_(settings.hash_limit, [this] { return pause_(0us); }),
      inputs_(inputs_of(task_, attempt.files.promised)),
      outputs_(outputs_of(task_)),
      temps_(attempt.files.temps) {
  std::set<std::string_view> own;
  for (const File& output : outputs_) own.insert(output.key);
  for (const Fingerprint& print : attempt.files.known) {
    if (!own.contains(print.path)) {
      fingerprinter_.learn(print);
    } else if (attempt.number == 1) {
      good_[print.path] = print;
    }
  }
}

Strings AttemptFiles::missing_after_a_wait(const Files& files) const {
  const Clock::time_point deadline = Clock::now() + kFileSystemPatience;
  Strings missing;
  for (const File& file : files) {
    bool exists = path_exists(file.place);
    for (; !exists && Clock::now() < deadline && !pause_(50ms); exists = path_exists(file.place)) {
      // Opening its directory makes a network file system ask its server.
      try_open(directory_of(file).empty() ? "." : directory_of(file), O_RDONLY | O_DIRECTORY);
    }
    if (!exists) missing.push_back(file.path);
  }
  return missing;
}

static std::string first_of(const Strings& paths) {
  return quote(paths.front()) + (paths.size() > 1 ? sformat(" (and {} more)", paths.size() - 1) : "");
}

void AttemptFiles::await_inputs(Record& record) const {
  const Strings missing = missing_after_a_wait(inputs_);
  if (!missing.empty()) record.warnings.push_back("it started without its input " + first_of(missing));
}

void AttemptFiles::note_inputs(Record& record) {
  noted_at_ = since_epoch();
  record.inputs.clear();
  for (const File& input : inputs_) record.inputs.push_back(fingerprinter_.take(input, outputs_));
  record.numerics = task_.numerics;
  if (!task_.inputs.empty()) entry(record.numerics, "input_bytes") += static_cast<double>(bytes_of(record.inputs));
}

static bool has_just_changed(const File& file) {
  struct stat info {};
  if (stat(file.place.c_str(), &info) != 0) return false;
  return is_within_a_tick(micros(info.st_ctim), since_epoch());
}

// Any write changes it, even one that puts the old time back. Empty for a device, or for what is absent.
std::string AttemptFiles::stamp_of(const File& output) {
  struct stat link {};
  struct stat info {};
  if (lstat(output.place.c_str(), &link) != 0 || stat(output.place.c_str(), &info) != 0) return "";
  if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)) return "";
  return sformat("{} {} {}.{} {}.{} {}", link.st_ino, info.st_size, link.st_ctim.tv_sec, link.st_ctim.tv_nsec,
                 info.st_ctim.tv_sec, info.st_ctim.tv_nsec, fingerprinter_.look_at(output).listing);
}

void AttemptFiles::make_output_directories() {
  if (!task_.cwd.empty() && !is_directory(task_.cwd)) return;  // the launch will say so
  for (const File& output : outputs_) {
    const std::string directory = output.path.ends_with('/') ? output.place : directory_of(output);
    if (!directory.empty()) make_directories(directory);
  }
  for (const File& output : outputs_) stamps_.push_back(stamp_of(output));
  if (std::ranges::any_of(outputs_, has_just_changed)) await_the_file_clock();
}

CommandLine AttemptFiles::command(size_t cpus) const {
  Files present = inputs_;
  std::erase_if(present, [](const File& input) { return input.is_match && !path_exists(input.place); });
  return final_command(task_, paths_of(present), paths_of(outputs_), cpus);
}

void AttemptFiles::note_changed_inputs(Record& record) {
  for (size_t i = 0; i < record.inputs.size(); ++i) {
    Fingerprint& then = record.inputs[i];
    // Content that was changed and changed back may still have been read, so here the time decides.
    bool changed = !has_same_size_and_time(then, fingerprinter_.look_at(inputs_[i], outputs_));
    if (!changed && !then.hash.empty() && then.mtime && is_within_a_tick(*then.mtime, noted_at_)) {
      changed = fingerprinter_.hash_of(inputs_[i], outputs_) != then.hash;
    }
    if (changed) then.changed = true;
  }
}

void AttemptFiles::note_outputs(Record& record) {
  if (const Strings missing = missing_after_a_wait(outputs_); !missing.empty()) {
    return record.set_outcome(Status::failed, "missing_output",
                              "exited with status 0, but did not make its output " + first_of(missing));
  }
  adopt_outputs(record);
  warn_of_untouched_outputs(record);
  warn_of_links_to_temps(record);
}

// Tools such as make and rsync rightly leave alone what an earlier success made, so that draws no warning.
void AttemptFiles::warn_of_untouched_outputs(Record& record) {
  Strings untouched;
  for (size_t i = 0; i < std::min(stamps_.size(), record.outputs.size()); ++i) {
    if (stamps_[i].empty() || stamps_[i] != stamp_of(outputs_[i])) continue;
    const auto good = good_.find(outputs_[i].key);
    if (good == good_.end() || !fingerprinter_.is_unchanged(good->second, outputs_[i]))
      untouched.push_back(outputs_[i].path);
  }
  if (untouched.empty()) return;
  record.warnings.push_back(
      sformat("it did not write its output {}, which may be old or incomplete", first_of(untouched)));
}

// A job has no driver to keep the file.
void AttemptFiles::warn_of_links_to_temps(Record& record) const {
  if (temps_.empty()) return;
  LinkFollower links;
  for (const File& output : outputs_) {
    const Strings chain = links.chain(output.key);
    if (output.is_temp || chain.size() == 1) continue;
    for (const auto& [temp, users] : temps_) {
      if (!(chain.back() + '/').starts_with(links.real_key(file_key("", temp)) + '/')) continue;
      record.warnings.push_back(sformat("its output {} is a link to the temp file {}, which will be deleted",
                                        quote(output.path), quote(temp)));
    }
  }
}

std::optional<std::string> AttemptFiles::adopt_outputs(Record& record) {
  for (const File& output : outputs_) {
    record.outputs.push_back(fingerprinter_.take(output));
    if (!record.outputs.back().bytes && !output.is_temp) return output.path;
  }
  return std::nullopt;
}

CommandLine planned_command(const Attempt& attempt) {
  const Task& task = attempt.task;
  if (!task.declares_files()) return task.wrapped(task.cmd);
  const Strings inputs = paths_of(inputs_of(task, attempt.files.promised));
  return final_command(task, inputs, paths_of(outputs_of(task)), task.resources.cpus.value_or(1));
}

Fingerprints large_files(const Task& task, const Record& record) {
  Fingerprints large;
  for (const Fingerprints* prints : {&record.inputs, &record.outputs}) {
    for (const Fingerprint& print : *prints) {
      if (is_worth_keeping(print)) large.emplace_back(print).path = file_key(task.cwd, print.path);
    }
  }
  return large;
}

void await_the_file_clock() {
  const Micros now = since_epoch();
  // Files get their times from the coarse clock, which lags by up to a tick of 10 ms.
  for (int waits = 0; waits < 40; ++waits) {
    timespec coarse{};
    clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    if (std::chrono::seconds(coarse.tv_sec) + std::chrono::nanoseconds(coarse.tv_nsec) > now) return;
    sleep_for(500us);
  }
}

}  // namespace tu::run
