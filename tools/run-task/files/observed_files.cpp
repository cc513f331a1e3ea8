#include "files/observed_files.h"

#include <filesystem>

#include "files/listings.h"
#include "sys/paths.h"

namespace tu::run {

// `ls -l` examines files of any size, and cannot depend on more than their sizes and times.
constexpr int64_t kLargestExaminedHash = kMiB;

std::string real_directory_of(const Task& task) {
  std::error_code absent;
  const std::string real = task.cwd.empty() ? "" : std::filesystem::canonical(task.cwd, absent).native();
  return absent ? task.cwd : real;
}

Strings paths_read(const Observation& observed) {
  Strings paths;
  for (const Fingerprint& print : observed.read) paths.push_back(print.path);
  for (const auto& [path, text] : observed.links) paths.push_back(path);
  return paths;
}

ObservedFiles::ObservedFiles(const Task& task, const FingerprintSettings& settings,
                             const std::function<bool()>& should_give_up)
    : directory_(real_directory_of(task)),
      log_(settings.kept_log),
      own_(with_redirections(task, outputs_of(task))),
      of_read_(settings, should_give_up),
      of_examined_({std::min(settings.hash_limit, kLargestExaminedHash), settings.kept_log}) {}

Fingerprint ObservedFiles::take_examined(const std::string& path) {
  return is_regular_file(file(path).place) ? of_examined_.take(file(path)) : Fingerprint{path};
}

Observation ObservedFiles::as_they_are(Observation observed) {
  const auto exists = [this](const std::string& path) { return entry_exists(file(path).place); };
  observed.directory = absolute_path(directory_);
  for (Fingerprint& print : observed.read) {
    print.changed.reset();
    if (exists(print.path)) print = take_read(print.path);
  }
  for (auto& [path, text] : observed.links) text = exists(path) ? link_target(file(path).place) : text;

  // These two lists say only what exists, so a path may pass from one to the other.
  Strings sought = std::exchange(observed.absent, {});
  for (const Fingerprint& print : std::exchange(observed.examined, {})) sought.push_back(print.path);
  for (const std::string& path : sought)
    exists(path) ? observed.examined.push_back(take_examined(path)) : observed.absent.push_back(path);

  for (Listing& listing : observed.listed) {
    const std::string place = file(listing.path).place;
    if (!exists(listing.path)) continue;
    listing.names = names_listed(place, log_);
    if (listing.for_modules) keep_only_modules(listing.names, place, observed.modules);
    const bool is_hashed = !listing.hash.empty() || listing.names.size() > kMostNamesListed;
    if (is_hashed) listing.hash = hash_of_names(std::exchange(listing.names, {}));
  }
  return observed;
}

}  // namespace tu::run
