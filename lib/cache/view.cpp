#include "cache/view.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cache/delivery.h"
#include "cache/snapshot.h"
#include "sys/paths.h"

namespace tu {
namespace {

// The view lies one level down in its home, so that what a task writes to ".." is its own as well.
constexpr std::string_view kViewName = "as";

std::string changed(const std::string& path) {
  return sformat("its staged copy of {} was changed or removed, but is only for reading; the real file is as it was",
                 quote(path));
}

}  // namespace

View::View(Cache& cache, std::string directory, std::string_view key)
    : cache_(cache),
      directory_(std::move(directory)),
      home_(cache.make_view_home(key)),
      path_(sformat("{}/{}", home_.path, kViewName)) {
  make_directories(path_, 0700);
}

std::optional<std::string> View::add_copy(const std::string& name, Cache::Pin pin) {
  if (!copies_.contains(name)) {
    if (!cache_.change_links(pin, [&] { link_copy(pin.path, '/' + name); })) return std::nullopt;
    copies_.emplace(name, std::move(pin));
  }
  return sformat("{}/{}", path_, name);
}

// Only the files are shared with other tasks. Each view has directories of its own.
void View::link_copy(const std::string& from, const std::string& relative) {
  if (!is_directory(from)) {
    if (link(from.c_str(), (path_ + relative).c_str()) != 0) throw os_error(path_ + relative);
    return note(relative, Kind::copy);
  }
  make_directories(path_ + relative, 0700);
  note(relative, Kind::directory);
  for (const std::string& name : list_directory(from)) {
    link_copy(sformat("{}/{}", from, name), sformat("{}/{}", relative, name));
  }
}

void View::add_link(const std::string& name) {
  const std::string relative = '/' + name;
  if (placed_.contains(relative)) return;
  if (symlink((directory_ + relative).c_str(), (path_ + relative).c_str()) != 0) throw os_error(path_ + relative);
  note(relative, Kind::link);
}

void View::note(const std::string& relative, Kind kind) {
  struct stat info {};
  if (lstat((path_ + relative).c_str(), &info) != 0) throw os_error(path_ + relative);
  placed_[relative] = {kind, info.st_ino};
}

void View::mirror_permissions() const {
  const auto mirror = [this](const std::string& relative) {
    if (access((directory_ + relative + '/').c_str(), W_OK) != 0) chmod((path_ + relative).c_str(), 0500);
  };
  mirror("");
  for (const auto& [relative, placed] : placed_) {
    if (placed.kind == Kind::directory) mirror(relative);
  }
}

Strings View::close() {
  Strings problems;
  if (is_directory(path_)) collect("", problems);
  // collect() has removed from `placed_` all that it found.
  for (const auto& [relative, placed] : placed_) {
    if (mentions(relative, {"/__pycache__"})) continue;
    problems.push_back(placed.kind != Kind::link
                           ? changed(directory_ + relative)
                           : sformat("it removed the link to {} beside its staged copy; the real file is still there",
                                     quote(directory_ + relative)));
    break;
  }
  for (const std::string& name : is_directory(home_.path) ? list_directory(home_.path) : Strings()) {
    if (name != kViewName)
      deliver(sformat("{}/{}", home_.path, name), sformat("{}/../{}", directory_, name), false, problems);
  }
  chmod(path_.c_str(), 0700);
  for (const auto& [name, pin] : copies_) {
    const std::string copy = sformat("{}/{}", path_, name);
    if (!cache_.change_links(pin, [&copy] { remove_tree(copy); }))
      problems.push_back(changed(sformat("{}/{}", directory_, name)));
  }
  remove_tree(home_.path);
  return problems;
}

// Delivers what is new in one directory of the view, and strikes off from `placed_` what is accounted for.
void View::collect(const std::string& relative, Strings& problems) {
  for (const std::string& name : list_directory(path_ + relative)) {
    // Python rewrites this cache as it pleases, and what it compiled here names the view.
    if (name == "__pycache__") continue;
    const std::string entry = sformat("{}/{}", relative, name);
    struct stat info {};
    if (lstat((path_ + entry).c_str(), &info) != 0) continue;
    const auto found = placed_.find(entry);
    if (found == placed_.end()) {
      deliver(path_ + entry, directory_ + entry, false, problems);
      continue;
    }
    const Placed placed = found->second;
    if (placed.kind == Kind::link) {
      // An inode's number can be used again, so a link is known by where it leads.
      if (link_target(path_ + entry) != directory_ + entry) deliver(path_ + entry, directory_ + entry, true, problems);
    } else if (placed.kind == Kind::directory && S_ISDIR(info.st_mode)) {
      collect(entry, problems);
    } else if (placed.kind == Kind::directory || info.st_ino != placed.inode) {
      continue;
    }
    placed_.erase(entry);
  }
}

void View::deliver(const std::string& from, const std::string& to, bool replaces, Strings& problems) const {
  try {
    Delivery(path_, directory_).deliver(from, to, replaces, problems);
  } catch (const Error& error) {
    problems.push_back(sformat("cannot move {} out of the cache: {}", quote(to), error.what()));
  }
}

}  // namespace tu
