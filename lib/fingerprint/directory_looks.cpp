#include "fingerprint/directory_looks.h"

#include <map>

#include "sys/directory_watch.h"
#include "sys/paths.h"

namespace tu {
namespace {

class RememberedLook {
 public:
  Look get(const std::string& place, const WalkDirectory& walk) {
    if (is_current()) return look_;
    // Setting a watch up and taking it down costs about as much as looking at this many files.
    constexpr size_t kWorthAWatch = 500;
    watch_.reset();
    if (files_walked_ >= kWorthAWatch && can_be_watched_) watch_everything(place, walk);
    // The watch comes first, so that no change can fall between the two.
    const Clock::time_point start = Clock::now();
    look_ = walk({});
    files_walked_ += ++walks_ > 2 ? look_.files : 0;  // one task looks before it runs and after
    // The kernel says nothing of a write through a file's mapping until that is closed, so a look is not kept for long.
    constexpr int kTimesItsCost = 100;
    expires_ = Clock::now() + kTimesItsCost * (Clock::now() - start);
    return look_;
  }

 private:
  bool is_current() {
    if (!watch_ || Clock::now() >= expires_) return false;
    const DirectoryWatch::News news = watch_->take_news();
    return news.is_complete && news.names.empty();
  }

  // A watch on a directory hears of a file only when it is written by its name there. So a file that has other names,
  // or that a link leads to, is watched by itself. A link that leads nowhere, or to another link, cannot be.
  void watch_everything(const std::string& place, const WalkDirectory& walk) {
    watch_.emplace(DirectoryWatch::Interest::contents);
    can_be_watched_ = watch_->add(place);
    if (can_be_watched_) {
      walk([this](const DirectoryEntry& entry) {
        const std::string target = link_target(entry.place);
        const bool leads_on =
            !target.empty() &&
            !link_target(target.starts_with('/') ? target : entry.place.substr(0, entry.place.rfind('/') + 1) + target)
                 .empty();
        const bool needs_its_own = S_ISDIR(entry.info.st_mode) || entry.info.st_nlink > 1 || !target.empty();
        can_be_watched_ = can_be_watched_ && !leads_on && (!needs_its_own || watch_->add(entry.place));
      });
    }
    if (!can_be_watched_) watch_.reset();
  }

  Look look_;
  std::optional<DirectoryWatch> watch_;
  Clock::time_point expires_;
  bool can_be_watched_ = true;
  size_t walks_ = 0;
  size_t files_walked_ = 0;
};

}  // namespace

Look remembered_look(const std::string& place, const struct stat& info, const WalkDirectory& walk) {
  constexpr size_t kMostRemembered = 1000;
  thread_local std::map<std::pair<dev_t, ino_t>, RememberedLook> looks;
  if (looks.size() > kMostRemembered) looks.clear();
  return looks[{info.st_dev, info.st_ino}].get(place, walk);
}

}  // namespace tu
