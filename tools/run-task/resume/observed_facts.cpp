#include "resume/observed_facts.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "files/listings.h"
#include "files/observed_files.h"
#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

using Change = FileFact::Change;

class Comparison {
 public:
  Comparison(const Task& task, const Observation& then, const Files& own, const Surroundings& around,
             const Settings& settings, Fingerprinter& fingerprinter, FileHistory& files)
      : then_(then),
        own_(own),
        around_(around),
        settings_(settings),
        fingerprinter_(fingerprinter),
        files_(files),
        directory_(real_directory_of(task)) {}

  std::vector<FileFact> differences() {
    for (const Fingerprint& print : then_.read) {
      for (const File& file : places_of(print.path)) compare_read(print, file);
    }
    for (const auto& [path, text] : then_.links) {
      for (const File& file : places_of(path)) {
        if (link_target(file.place) != text && entry_exists(file.place)) note(Change::content, file);
      }
    }
    for (const Listing& listing : then_.listed) {
      for (const File& directory : places_of(listing.path)) compare_listing(listing, directory);
    }
    for (const Fingerprint& print : then_.examined) compare_examined(print, File(directory_, print.path));
    for (const std::string& path : then_.absent) {
      const File file(directory_, path);
      if (!entry_exists(file.place)) continue;
      // A task looks for an index or a cache that a later one makes, or for the directory of another's outputs.
      const bool may_be_for_this_task = around_.is_made(file.key) && !is_directory(file.place);
      if (!is_made_by_tasks(file, may_be_for_this_task)) note(Change::added, file);
    }
    return std::move(facts_);
  }

 private:
  void note(Change change, const File& file) {
    facts_.push_back({.role = FileFact::Role::named,
                      .change = change,
                      .path = file.path,
                      .may_be_restored = change == Change::content && around_.is_made(file.key),
                      .is_observed = true});
  }

  // In a project that has been moved or copied, a path outside the task's directory may have come along, as ../lib
  // does.
  Files places_of(const std::string& path) {
    Files places{File(directory_, path)};
    if (!path.starts_with('/') || then_.directory.empty()) return places;
    if (here_.empty()) here_ = absolute_path(directory_);
    if (here_ == then_.directory) return places;
    const std::string moved = normal_path(here_ / std::filesystem::path(path).lexically_relative(then_.directory));
    if (moved != path) places.emplace_back("", moved);
    return places;
  }

  // Whether tasks make the file, so that its coming and going is no edit. If the examined task might use the file
  // (`may_be_for_this_task`), that holds only where a run from scratch would make the file after that task.
  bool is_made_by_tasks(const File& file, bool may_be_for_this_task) {
    const auto is_or_holds_it = [&](const File& own) { return own.key == file.key || is_inside(own.key, file.key); };
    if (std::ranges::any_of(own_, is_or_holds_it)) return true;
    if (around_.is_made(file.key)) return !may_be_for_this_task || !around_.may_be_made_first(file.key);
    return !may_be_for_this_task && (files_.was_written(file.key) || !files_.outputs_inside(file.key).empty());
  }

  // As with named files, a file that has gone is no change.
  void compare_read(const Fingerprint& then, const File& file) {
    const Look now = fingerprinter_.look_at(file, own_);
    if (!now.print.bytes) return;
    if (then.changed) return note(Change::meanwhile, file);
    if (!fingerprinter_.is_unchanged(then, now, file, own_)) note(Change::content, file);
  }

  // Whether the task came upon the file by listing its directory, as `find` and `ls -l` do.
  bool was_shown_by_a_listing(std::string_view path) const {
    return std::ranges::any_of(then_.listed, [path](const Listing& listing) {
      return !listing.for_modules && listing.path == parent_key(path);
    });
  }

  // The task has asked whether the file exists, so the file's removal is a change too.
  void compare_examined(const Fingerprint& then, const File& file) {
    const bool exists = entry_exists(file.place);
    if (exists && !then.changed && (!then.bytes || fingerprinter_.is_unchanged(then, file))) return;
    const bool was_asked_for = exists && !was_shown_by_a_listing(then.path);
    if (!is_made_by_tasks(file, was_asked_for)) note(exists ? Change::content : Change::removed, file);
  }

  // The entries of a listed directory that the task read, or read something in.
  std::set<std::string_view> entries_read(const std::string& directory) const {
    std::set<std::string_view> names;
    const auto add = [&](std::string_view path) {
      if (!is_inside(path, directory)) return;
      path.remove_prefix(directory == "." ? 0 : directory.size() + (directory == "/" ? 0 : 1));
      names.insert(path.substr(0, path.find('/')));
    };
    for (const Fingerprint& print : then_.read) add(print.path);
    for (const auto& [path, text] : then_.links) add(path);
    return names;
  }

  // Whether the wildcard that found what the task read would probably find this name too.
  static bool is_like_those_read(const std::string& name, const Listing& then, const std::set<std::string_view>& read) {
    const std::string_view suffix = suffix_of(name);
    const auto is_alike = [suffix](std::string_view other) { return suffix_of(other) == suffix; };
    const auto read_alike = std::ranges::count_if(read, is_alike);
    // Most directories have no suffix, so then the task must have read in all of them.
    return read_alike > 0 && (!suffix.empty() || read_alike >= std::ranges::count_if(then.names, is_alike));
  }

  void compare_listing(const Listing& then, const File& directory) {
    if (!is_directory(directory.place)) {
      if (!is_made_by_tasks(directory, false)) note(Change::removed, directory);
      return;
    }
    Strings names = names_listed(directory.place, settings_.kept_log);
    if (then.for_modules) keep_only_modules(names, directory.place, then_.modules);
    if (!then.hash.empty() && hash_of_names(names) != then.hash) note(Change::content, directory);
    if (!then.hash.empty() || names == then.names) return;

    const std::set<std::string_view> read = entries_read(then.path);
    // A task that asks for a directory and reads nothing in it is after the names themselves.
    const bool wants_the_names = read.empty() && then.path != "." && !was_shown_by_a_listing(then.path);
    Strings differing;
    std::ranges::set_symmetric_difference(names, then.names, std::back_inserter(differing));
    for (const std::string& name : differing) {
      const File file(directory_, directory.path == "." ? name : directory.path + '/' + name);
      const bool is_new = std::ranges::binary_search(names, name);
      // An output of the graph that has gone is a deleted temp file, or is about to be made again.
      const bool is_of_use =
          is_new ? is_like_those_read(name, then, read) : read.contains(name) && !around_.is_made(file.key);
      if (!is_made_by_tasks(file, wants_the_names || is_of_use)) note(is_new ? Change::added : Change::removed, file);
    }
  }

  const Observation& then_;
  const Files& own_;
  const Surroundings& around_;
  const Settings& settings_;
  Fingerprinter& fingerprinter_;
  FileHistory& files_;
  std::string directory_;
  std::string here_;  // the same, absolute
  std::vector<FileFact> facts_;
};

}  // namespace

std::vector<FileFact> compare_observed(const Task& task, const Observation& then, const Files& own,
                                       const Surroundings& around, const Settings& settings,
                                       Fingerprinter& fingerprinter, FileHistory& files) {
  return Comparison(task, then, own, around, settings, fingerprinter, files).differences();
}

}  // namespace tu::run
