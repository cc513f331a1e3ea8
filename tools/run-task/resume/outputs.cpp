#include "resume/outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/program.h"
#include "files/set_aside.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

namespace fs = std::filesystem;

// With a slash at its end, a path would lead through a link.
std::string entry_of(const File& file) {
  std::string place = file.place;
  while (place.size() > 1 && place.ends_with('/')) place.pop_back();
  return place;
}

bool is_present(const std::string& entry) {
  struct stat info {};
  return lstat(entry.c_str(), &info) == 0;
}

bool is_link(const std::string& entry) {
  std::error_code ignored;
  return fs::is_symlink(entry, ignored);
}

// A device or a pipe holds nothing, and the shell that started us may have opened our own output on the file.
bool is_clearable(const File& file) {
  if (is_device_path(file.key) || !is_present(entry_of(file))) return false;
  struct stat info {};
  if (stat(file.place.c_str(), &info) != 0) return true;  // a link that leads nowhere
  const auto is_open_on = [&info](int fd) {
    struct stat ours {};
    return fstat(fd, &ours) == 0 && ours.st_ino == info.st_ino && ours.st_dev == info.st_dev;
  };
  return S_ISDIR(info.st_mode) || (S_ISREG(info.st_mode) && !is_open_on(STDOUT_FILENO) && !is_open_on(STDERR_FILENO));
}

bool is_as_left(const Fingerprint* then, const File& file, const Files& kept, Fingerprinter& fingerprinter) {
  if (then == nullptr || then->found) return false;
  const Look now = fingerprinter.look_at(file, kept);
  // Removing a link leaves what it leads to. Earlier releases did not record links.
  if (!then->link.empty() || (!now.print.link.empty() && then->stamp)) return then->link == now.print.link;
  if (now.holds_set_aside || (now.has_unread_entries && then->stamp != now.print.stamp)) return false;
  return fingerprinter.is_unchanged(*then, now, file, kept);
}

// What must go for the directory to hold nothing but the `kept` files.
Strings entries_inside(const std::string& directory, const std::string& key, const Files& kept) {
  Strings entries;
  for (const std::string& name : list_directory(directory)) {
    const std::string entry = sformat("{}/{}", directory, name);
    const std::string its_key = sformat("{}/{}", key, name);
    if (std::ranges::count(kept, its_key, &File::key) > 0) continue;
    const bool leads_to_one = std::ranges::any_of(kept, [&](const File& file) { return is_inside(file.key, its_key); });
    entries = std::move(entries) + (leads_to_one ? entries_inside(entry, its_key, kept) : Strings{entry});
  }
  return entries;
}

// "out/" may be the user's link to a scratch directory, and then the link stays.
Strings entries_of(const File& file, const Files& kept) {
  const bool stays =
      is_directory(file.place) && (!kept.empty() || (file.place.ends_with('/') && is_link(entry_of(file))));
  return stays ? entries_inside(entry_of(file), file.key, kept) : Strings{entry_of(file)};
}

// The files that were written in that time, where a directory may hold others too. No link is followed.
Strings entries_changed(const std::string& entry, const Files& kept, Micros from, Micros until) {
  struct stat info {};
  if (lstat(entry.c_str(), &info) != 0 || std::ranges::count(kept, file_key("", entry), &File::key) > 0) return {};
  if (!S_ISDIR(info.st_mode))
    return micros(info.st_ctim) >= from && micros(info.st_ctim) < until ? Strings{entry} : Strings();
  Strings entries;
  for (const std::string& name : list_directory(entry)) {
    if (name != kSetAsideDirectory)
      entries = std::move(entries) + entries_changed(entry + '/' + name, kept, from, until);
  }
  return entries;
}

// It follows no link. Returns those that are still there.
Strings remove_entries(Strings entries) {
  std::erase_if(entries, [](const std::string& entry) {
    std::error_code ignored;
    fs::remove_all(entry, ignored);
    return !is_present(entry);
  });
  return entries;
}

void keep_beside(const std::string& entry) {
  std::error_code ignored;
  if (fs::is_empty(entry, ignored)) return;
  int number = 1;
  while (is_present(sformat("{}{}{}", entry, kEarlierAttemptMark, number))) ++number;
  rename_path(entry, sformat("{}{}{}", entry, kEarlierAttemptMark, number));
}

std::string owner_of(const Task& task) { return task.name + '\0' + task.cwd; }

}  // namespace

Files kept_inside(const File& output, const Files& outputs) {
  Files kept;
  for (const File& file : outputs) {
    if (file.is_kept && !output.is_kept && is_inside(file.key, output.key)) kept.push_back(file);
  }
  return kept;
}

Clearing::Clearing(const Attempt& attempt, const Settings& settings, Fingerprinter& fingerprinter)
    : task_(attempt.task),
      context_(attempt.files),
      settings_(settings),
      fingerprinter_(fingerprinter),
      is_a_retry_(attempt.number > 1) {
  for (const Fingerprint& print : context_.made) made_[file_key(task_.cwd, print.path)] = &print;
  for (const Fingerprint& print : context_.left) left_[file_key(task_.cwd, print.path)] = &print;
}

void Clearing::clear() {
  // With no log, nothing is known of the files that were there before the run.
  if (settings_.kept_log.empty() && !is_a_retry_) return;
  Files files = with_redirections(task_, outputs_of(task_));
  // A directory goes before the task's other outputs inside it.
  std::ranges::sort(files, {}, &File::key);
  for (const File& file : files) {
    if (!file.is_kept && is_clearable(file)) clear(file, task_.keep.empty() ? Files() : kept_inside(file, files));
  }
}

Clearing::Origin Clearing::origin_of(const File& file, const Files& kept) {
  if (is_as_left(made_[file.key], file, kept, fingerprinter_)) return Origin::success;
  return is_as_left(left_[file.key], file, kept, fingerprinter_) ? Origin::failure : Origin::unknown;
}

void Clearing::clear(const File& file, const Files& kept) {
  const std::string entry = entry_of(file);
  Strings entries = entries_of(file, kept);
  const bool is_an_empty_directory = !is_link(entry) && is_directory(entry) && list_directory(entry).empty();
  if (entries.empty() || (is_an_empty_directory && (file.path.ends_with('/') || rmdir(entry.c_str()) == 0))) return;

  const Origin origin = origin_of(file, kept);
  if (origin == Origin::success) return set_aside(file, remove_entries(entries));
  if (origin == Origin::failure && file.is_implied && !context_.logs_are_read) return keep_beside(entry);
  if (origin == Origin::failure && !file.is_implied) {
    for (const std::string& each : entries) set_aside_until_success(each, entry, owner_of(task_));
  } else if (origin == Origin::failure) {
    set_aside(file, entries);
  } else if (settings_.kept_log.empty()) {
    set_aside(file, entries_changed(entry, kept, settings_.began.value_or(Micros::max()), Micros::max()));
  } else if (settings_.ranks_began) {
    set_aside(file, entries_changed(entry, kept, Micros(0), *settings_.ranks_began));
  } else {
    // What a link leads to is not known to be the task's, so only the link moves.
    set_aside(file, is_link(entry) && kept.empty() ? Strings{entry} : entries);
  }
}

void Clearing::set_aside(const File& file, const Strings& entries) {
  for (const std::string& entry : entries) {
    if (!is_present(entry)) continue;
    const std::string& place =
        moved_.emplace_back(file_key("", entry), set_aside_for_good(entry, entry_of(file))).second;
    messages_.push_back(sformat("{} holds what the task is not known to have written, and has been set aside as {}",
                                quote(entry), printable(place)));
    cli::say(printable(task_.name) + ": " + messages_.back());
  }
}

std::optional<std::string> Clearing::put_back_raw_inputs() {
  std::optional<std::string> raw;
  for (const std::string& key : moved_.empty() ? Strings() : context_.read_inside) {
    for (const auto& [moved, place] : moved_) {
      if ((key != moved && !is_inside(key, moved)) || is_present(key)) continue;
      const std::string aside = place + key.substr(moved.size());
      if (!is_present(aside)) continue;
      make_directories(std::string(parent_key(key)));
      rename_path(aside, key);
      raw = key;
    }
  }
  return raw;
}

void Clearing::drop_leavings() const {
  std::set<std::string> directories;
  for (const File& output : context_.left.empty() ? Files() : outputs_of(task_)) {
    if (directories.emplace(parent_key(output.key)).second) run::drop_leavings(entry_of(output), owner_of(task_));
  }
}

void Clearing::discard(const Fingerprints& left) {
  for (const File& output : outputs_of(task_)) {
    const auto print = std::ranges::find(left, output.path, &Fingerprint::path);
    if (output.is_kept || output.is_implied || print == left.end() || is_directory(output.place) ||
        !is_clearable(output))
      continue;
    if (!print->found) cli::say(sformat("{}: deleting {}", printable(task_.name), quote(output.place)));
    set_aside(output, print->found ? Strings{output.place} : remove_entries({output.place}));
  }
}

bool is_there(const std::string& place, const Fingerprint* made) {
  const bool is_behind_a_link = made != nullptr && made->path.ends_with('/') && made->bytes > 0 && is_link(place);
  return path_exists(place) && !(is_behind_a_link && is_directory(place) && list_directory(place).empty());
}

void delete_temp(const std::string& place, std::span<const Fingerprint> made, Fingerprinter& fingerprinter) try {
  const bool has_a_slash =
      std::ranges::any_of(made, [](const Fingerprint& print) { return print.path.ends_with('/'); });
  const File temp("", has_a_slash ? place + '/' : place);
  if (!is_clearable(temp) || entries_of(temp, {}).empty()) return;
  const bool is_as_made =
      std::ranges::any_of(made, [&](const Fingerprint& print) { return is_as_left(&print, temp, {}, fingerprinter); });
  for (const std::string& entry : is_as_made ? remove_entries(entries_of(temp, {})) : Strings{place}) {
    cli::say(sformat("the temp file {} is not as its task left it, and has been set aside as {}", quote(entry),
                     printable(set_aside_for_good(entry, place))));
  }
} catch (const Error& error) {
  cli::warn(error.what());
}

void note_unknown_leavings(const Task& task, const Settings& settings, Record& record) try {
  for (const File& file : with_redirections(task, outputs_of(task))) {
    if (is_present(entry_of(file))) record.left.push_back({.path = file.path, .found = true});
  }
  if (!settings.delete_on_error) return;
  Fingerprinter fingerprinter(settings);
  const Attempt attempt{task};
  Clearing(attempt, settings, fingerprinter).discard(record.left);
} catch (const Error& error) {
  cli::warn(error.what());
}

}  // namespace tu::run
