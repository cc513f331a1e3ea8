#include "sys/directory_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <map>
#include <memory>

#include "sys/fd.h"
#include "sys/shared_files.h"

namespace tu {

// A user may have only 128 inotify instances, so a thread's watches share one.
class Notifier {
 public:
  static std::shared_ptr<Notifier> of_this_thread() {
    thread_local const auto notifier = std::make_shared<Notifier>();
    return notifier;
  }

  int add(const std::string& path, DirectoryWatch& watch) {
    if (!events_) events_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    const int number = inotify_add_watch(events_.get(), path.c_str(), mask_of(watch) | IN_MASK_ADD);
    if (number >= 0) watches_.emplace(number, &watch);
    return number;
  }

  void remove(int number, const DirectoryWatch& watch) {
    auto [entry, end] = watches_.equal_range(number);
    while (entry != end) entry = entry->second == &watch ? watches_.erase(entry) : std::next(entry);
    if (!watches_.contains(number)) inotify_rm_watch(events_.get(), number);
  }

  void hand_out_events() {
    alignas(inotify_event) std::array<char, 16384> block;
    for (ssize_t size = 0; (size = read(events_.get(), block.data(), block.size())) > 0;) {
      for (const char* at = block.data(); at < block.data() + size;) {
        const auto& event = *reinterpret_cast<const inotify_event*>(at);
        hand_out(event);
        at += sizeof event + event.len;
      }
    }
  }

 private:
  static constexpr uint32_t kEndings = IN_DELETE_SELF | IN_MOVE_SELF | IN_IGNORED | IN_UNMOUNT | IN_Q_OVERFLOW;
  // A watch that is not being asked must not grow for ever.
  static constexpr size_t kMostNames = 100'000;

  static uint32_t mask_of(const DirectoryWatch& watch) {
    constexpr uint32_t kOfNames = IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF;
    return watch.interest_ == DirectoryWatch::Interest::names ? kOfNames
                                                              : kOfNames | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE;
  }

  void hand_out(const inotify_event& event) {
    auto [entry, end] = event.wd < 0 ? std::pair(watches_.begin(), watches_.end()) : watches_.equal_range(event.wd);
    for (; entry != end; ++entry) {
      DirectoryWatch::News& news = entry->second->news_;
      if ((event.mask & kEndings) != 0 || news.names.size() == kMostNames) {
        news = {.is_complete = false};
      } else if ((event.mask & mask_of(*entry->second)) != 0) {
        news.names.emplace_back(event.len > 0 ? event.name : "");
      }
    }
  }

  Fd events_;
  std::multimap<int, DirectoryWatch*> watches_;
};

DirectoryWatch::DirectoryWatch(Interest interest) : notifier_(Notifier::of_this_thread()), interest_(interest) {}

DirectoryWatch::~DirectoryWatch() {
  for (const int number : numbers_) notifier_->remove(number, *this);
}

bool DirectoryWatch::add(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0 || is_shared(path, info)) return false;
  const int number = notifier_->add(path, *this);
  if (number >= 0) numbers_.push_back(number);
  return number >= 0;
}

DirectoryWatch::News DirectoryWatch::take_news() {
  notifier_->hand_out_events();
  return std::exchange(news_, {});
}

}  // namespace tu
