#include "resume/outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/program.h"
#include "files/set_aside.h"
#include "sys/paths.h"
#include "sys/shared_files.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

namespace fs = std::filesystem;

// Returns the file's path without a closing slash, which would lead through a link.
std::string entry_of(const File& file) {
  std::string place = file.place;
  while (place.size() > 1 && place.ends_with('/')) place.pop_back();
  return place;
}

bool is_link(const std::string& entry) { return !link_target(entry).empty(); }

bool is_an_empty_directory(const std::string& place) { return is_directory(place) && list_directory(place).empty(); }

// A device or a pipe holds no data, and so is never cleared.
bool is_clearable(const File& file) {
  std::error_code ignored;
  return !is_device_path(file.key) && entry_exists(entry_of(file)) && !fs::is_other(file.place, ignored);
}

// The shell that started us may have opened our own stdout and stderr on an output, or on files inside one.
Files our_own_streams() {
  Files files;
  for (const char* descriptor : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    std::error_code ignored;
    if (fs::is_regular_file(descriptor, ignored))
      files.emplace_back("", fs::read_symlink(descriptor, ignored)).is_kept = true;
  }
  return files;
}

bool is_as_left(const Fingerprint* then, const File& file, const Files& kept, Fingerprinter& fingerprinter) {
  if (then == nullptr || then->found) return false;
  const Look now = fingerprinter.look_at(file, kept);
  // Removing a link leaves what it leads to, so only its text matters.
  const bool is_a_link = !then->link.empty() || !now.print.link.empty();
  if (is_a_link && (!then->prepared || then->link != now.print.link)) return then->link == now.print.link;
  if (now.holds_set_aside || (now.has_unread_entries && then->stamp != now.print.stamp)) return false;
  return fingerprinter.is_unchanged(*then, now, file, kept);
}

// Returns the entries that must go for the directory to hold nothing but the `kept` files.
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

// Returns the entries that must go to clear the output. An output that `stays` loses only its content.
Strings entries_of(const File& file, const Files& kept, bool stays) {
  const std::string entry = entry_of(file);
  if (is_directory(entry) && (stays || !kept.empty())) return entries_inside(entry, file.key, kept);
  if (!stays) return {entry};
  std::error_code leads_nowhere;
  const std::string target = fs::canonical(entry, leads_nowhere);
  return leads_nowhere ? Strings() : Strings{target};
}

// Returns the files at or under `entry` that were written between the two times. No link is followed.
Strings entries_changed(const std::string& entry, const Files& kept, Micros from, Micros until) {
  struct stat info {};
  if (!status_of_entry(entry, info) || std::ranges::count(kept, file_key("", entry), &File::key) > 0) return {};
  if (!S_ISDIR(info.st_mode))
    return micros(info.st_ctim) >= from && micros(info.st_ctim) < until ? Strings{entry} : Strings();
  Strings entries;
  for (const std::string& name : list_directory(entry)) {
    if (name != kSetAsideDirectory)
      entries = std::move(entries) + entries_changed(sformat("{}/{}", entry, name), kept, from, until);
  }
  return entries;
}

// Removes the entries without following links, and returns those that are still there.
Strings remove_entries(Strings entries) {
  std::erase_if(entries, [](const std::string& entry) {
    std::error_code ignored;
    fs::remove_all(entry, ignored);
    return !entry_exists(entry);
  });
  return entries;
}

void keep_beside(const std::string& entry) {
  int number = 1;
  while (entry_exists(sformat("{}{}{}", entry, kEarlierAttemptMark, number))) ++number;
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
  std::optional<Files> kept;
  for (const File& file : files) {
    if (file.is_kept || !is_clearable(file)) continue;
    if (!kept) {
      kept = our_own_streams();
      std::ranges::copy_if(files, std::back_inserter(*kept), &File::is_kept);
    }
    if (std::ranges::count(*kept, file.key, &File::key) == 0) clear(file, kept_inside(file, *kept));
  }
}

// A user may prepare a place for an output: an empty directory, or a link to one or to a file that is yet to be made.
bool Clearing::stays(const File& file) {
  const auto was_prepared = [](const Fingerprint* print) { return print != nullptr && print->prepared; };
  const std::string entry = entry_of(file);
  if (was_prepared(made_[file.key]) || was_prepared(left_[file.key])) return is_link(entry) || is_directory(entry);
  const bool is_new = (made_[file.key] == nullptr && left_[file.key] == nullptr) || file.path.ends_with('/');
  // A temp directory is deleted whole, and one that ends in a slash is made again anyway.
  if (!is_new || (!is_link(entry) && (file.is_temp || file.path.ends_with('/')))) return false;
  return is_an_empty_directory(entry) || !path_exists(entry);
}

Clearing::Origin Clearing::origin_of(const File& file, const Files& kept) {
  if (is_as_left(made_[file.key], file, kept, fingerprinter_)) return Origin::success;
  return is_as_left(left_[file.key], file, kept, fingerprinter_) ? Origin::failure : Origin::unknown;
}

void Clearing::clear(const File& file, const Files& kept) {
  const std::string entry = entry_of(file);
  if (stays(file)) prepared_.insert(file.key);
  const Strings entries = entries_of(file, kept, is_prepared(file));
  std::error_code ignored;
  const bool holds_nothing = !is_link(entry) && fs::is_empty(entry, ignored);
  const bool can_stay = file.is_implied || file.path.ends_with('/');
  if (entries.empty() || (holds_nothing && (can_stay || rmdir(entry.c_str()) == 0))) return;

  // Another rank of this launch may have ended already, and have been recorded as the file's maker.
  const bool is_a_peers =
      settings_.ranks_began && !entries_changed(entry, kept, *settings_.ranks_began, Micros::max()).empty();
  const Origin origin = is_a_peers ? Origin::unknown : origin_of(file, kept);
  if (origin == Origin::success) return set_aside(file, remove_entries(entries));
  if (origin == Origin::failure && file.is_implied && !context_.is_gathered) return keep_beside(entries.front());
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
    const bool moves_the_link = is_link(entry) && kept.empty();
    if (moves_the_link) prepared_.erase(file.key);
    set_aside(file, moves_the_link ? Strings{entry} : entries);
  }
}

void Clearing::set_aside(const File& file, const Strings& entries) {
  for (const std::string& entry : entries) {
    if (!entry_exists(entry)) continue;
    const std::string& place =
        moved_.emplace_back(file_key("", entry), set_aside_for_good(entry, entry_of(file))).second;
    messages_.push_back(sformat("{} holds what the task is not known to have written, and has been set aside as {}",
                                quote(entry), printable(place)));
    cli::say(printable(task_.name) + ": " + messages_.back());
  }
}

bool Clearing::put_back_inputs() {
  bool any = false;
  for (const std::string& key : moved_.empty() ? Strings() : context_.read_inside) {
    for (const auto& [moved, place] : moved_) {
      if ((key != moved && !is_inside(key, moved)) || entry_exists(key)) continue;
      const std::string aside = place + key.substr(moved.size());
      if (!entry_exists(aside)) continue;
      make_directories(std::string(parent_key(key)));
      rename_path(aside, key);
      any = true;
    }
  }
  return any;
}

void Clearing::delete_failed_outputs() const {
  std::set<std::string> directories;
  for (const File& output : context_.left.empty() ? Files() : outputs_of(task_)) {
    if (directories.emplace(parent_key(output.key)).second)
      run::delete_failed_outputs(entry_of(output), owner_of(task_));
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
  return path_exists(place) && !(made != nullptr && made->prepared && made->bytes > 0 && is_an_empty_directory(place));
}

void delete_temp(const std::string& place, std::span<const Fingerprint> made, Fingerprinter& fingerprinter) try {
  const bool has_a_slash =
      std::ranges::any_of(made, [](const Fingerprint& print) { return print.path.ends_with('/'); });
  const bool stays =
      is_link(place) && std::ranges::any_of(made, [](const Fingerprint& print) { return print.prepared.has_value(); });
  const File temp("", has_a_slash ? place + '/' : place);
  if (!is_clearable(temp) || entries_of(temp, {}, stays).empty()) return;
  const bool is_as_made =
      std::ranges::any_of(made, [&](const Fingerprint& print) { return is_as_left(&print, temp, {}, fingerprinter); });
  for (const std::string& entry : is_as_made ? remove_entries(entries_of(temp, {}, stays)) : Strings{place}) {
    cli::say(sformat("the temp file {} is not as its task left it, and has been set aside as {}", quote(entry),
                     printable(set_aside_for_good(entry, place))));
  }
} catch (const Error& error) {
  cli::warn(error.what());
}

std::optional<Strings> entries_if_as_left(const std::string& place, const Fingerprint& left,
                                          Fingerprinter& fingerprinter) {
  const File file("", left.path.ends_with('/') ? place + '/' : place);
  const Strings entries = is_clearable(file) ? entries_of(file, {}, left.prepared.has_value()) : Strings();
  return entries.empty() || is_as_left(&left, file, {}, fingerprinter) ? std::optional(entries) : std::nullopt;
}

Fingerprints unknown_leftovers(const Files& files) {
  Fingerprinter fingerprinter({});
  Fingerprints left;
  for (const File& file : files) {
    if (entry_exists(entry_of(file))) left.emplace_back(fingerprinter.look_at(file).print).found = true;
  }
  return left;
}

void note_unknown_leftovers(const Task& task, const Settings& settings, Record& record) try {
  record.left = unknown_leftovers(with_redirections(task, outputs_of(task)));
  if (!settings.delete_on_error) return;
  Fingerprinter fingerprinter(settings);
  const Attempt attempt{task};
  Clearing(attempt, settings, fingerprinter).discard(record.left);
} catch (const Error& error) {
  cli::warn(error.what());
}

}  // namespace tu::run
