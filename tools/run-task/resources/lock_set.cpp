#include "resources/lock_set.h"

#include <sys/file.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "sys/environment.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

using namespace std::chrono_literals;

Fd open_lock(const std::string& directory, const std::string& name) {
  return open_file(sformat("{}/{}", directory, name), O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
}

Fd open_gate(const LockRequest& request) {
  Strings names;
  for (const PoolItem& item : request.pool) names.push_back(item.name);
  std::ranges::sort(names);
  const std::string directory = request.directory + "/" + request.scope;
  claim_private_directory(request.directory);
  if (!request.scope.empty()) make_directories(directory, 0700);
  return open_lock(directory, "gate-" + stable_id({join(names, ",")}));
}

bool try_lock(const Fd& file) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw os_error("cannot lock a lease file; set RUN_TASK_LOCKS to a local directory");
  return false;
}

bool is_over(const Waiter& waiter, Deadline deadline) {
  return waiter.should_give_up() || (deadline && Clock::now() >= *deadline);
}

// flock() cannot be polled, so a thread waits in it, and closes a pipe once it has the lock. If we have given up by
// then, the thread's descriptor is the last, and closing that lets the next request in.
bool wait_at_gate(const Fd& gate, Waiter& waiter, Deadline deadline) {
  Pipe through = make_pipe();
  std::thread([own = duplicate(gate.get()), signal = std::move(through.write)] {
    while (flock(own.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
  }).detach();
  while (!is_over(waiter, deadline)) {
    if (waiter.wait(std::array{through.read.get()}, deadline) != 0) return true;
  }
  return false;
}

// The first request of a queue marks each item that it waits for, by locking the unit whose number is the time at which
// it began to wait.
std::string marks_of(const std::string& name) { return "awaited " + name; }
int64_t ticket_now() { return std::chrono::ceil<std::chrono::milliseconds>(Clock::now().time_since_epoch()).count(); }

void mark(RangeLocks& marks, const PoolItem& item, int64_t ticket) {
  marks.lock(marks_of(item.name), {ticket, 1});
  for (const std::string& name : item.shown_as) marks.lock(marks_of(name), {ticket, 1});
}

bool was_awaited_before(const RangeLocks& locks, const PoolItem& item, int64_t ticket) {
  const auto is_marked = [&](const std::string& name) { return !locks.is_free(marks_of(name), {0, ticket}); };
  return is_marked(item.name) || std::ranges::any_of(item.blocked_by, is_marked);
}

bool is_blocked(const RangeLocks& locks, const PoolItem& item) {
  return std::ranges::any_of(item.blocked_by, [&](const auto& name) { return !locks.is_free(name, RangeLocks::kAll); });
}

// Returns the parts of the item that would meet the request, or none if it cannot be met.
std::vector<Units> parts_to_take(const RangeLocks& locks, const LockRequest& request, const PoolItem& item,
                                 int64_t& held) {
  if (item.units == 0 || is_blocked(locks, item)) return {};
  if (request.share == 0)
    return locks.is_free(item.name, RangeLocks::kAll) ? std::vector{RangeLocks::kAll} : std::vector<Units>();
  std::vector<Units> parts;
  int64_t lacking = request.share;
  held = item.units;
  for (const Units free : locks.free_parts(item.name, {0, item.units})) {
    if (lacking > 0) parts.push_back({free.first, std::min(free.count, lacking)});
    lacking -= free.count;
    held -= free.count;
  }
  return lacking <= 0 ? parts : std::vector<Units>();
}

bool lock_if_alone(RangeLocks& locks, const PoolItem& item, const std::vector<Units>& parts) {
  for (const Units part : parts) locks.lock(item.name, part);
  for (const std::string& name : item.shown_as) locks.lock(name, {0, 1});
  return std::ranges::all_of(parts, [&](Units part) { return locks.is_free(item.name, part); }) &&
         !is_blocked(locks, item);
}

// Requests take turns to look, so that two do not choose the same item and then both let it go.
Positions try_take(RangeLocks& locks, const Fd& turn, const LockRequest& request, int64_t ticket) {
  const WriteTurn alone(turn.get());
  std::vector<Offer> offers;
  std::vector<std::vector<Units>> parts(request.pool.size());
  for (size_t position = 0; position < request.pool.size(); ++position) {
    const PoolItem& item = request.pool[position];
    if (item.goes_to_longest_waiter && was_awaited_before(locks, item, ticket)) continue;
    int64_t held = 0;
    parts[position] = parts_to_take(locks, request, item, held);
    if (!parts[position].empty()) offers.push_back({position, held});
  }
  if (offers.size() < request.count) return {};
  Positions chosen = request.choose(offers);
  if (std::ranges::all_of(chosen, [&](size_t i) { return lock_if_alone(locks, request.pool[i], parts[i]); }))
    return chosen;
  locks.unlock_all();
  return {};
}

// Tells when the directory, or a file in it, has been closed.
class CloseWatcher {
 public:
  explicit CloseWatcher(const std::string& directory) : watch_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
    if (watch_ && inotify_add_watch(watch_.get(), directory.c_str(), IN_CLOSE) < 0) watch_.reset();
  }

  // The kernel reports a close just before it drops the lock, so each report is followed by a few more looks,
  // ever further apart. Those also serve where the directory has been removed, or inotify instances have run out.
  void wait(Waiter& waiter, Deadline deadline) {
    const Clock::time_point next_look = Clock::now() + pause_;
    pause_ = std::min<Micros>(8 * pause_, 500ms);
    if (waiter.wait(std::array{watch_.get()}, std::min(next_look, deadline.value_or(next_look))) == 0) return;
    std::array<char, 4096> reports;
    while (read(watch_.get(), reports.data(), reports.size()) > 0) {
    }
    pause_ = 2ms;
  }

 private:
  Fd watch_;
  Micros pause_ = 2ms;
};

}  // namespace

// EEXIST is from a directory that was there for mkdir(), and gone at the next look.
void retry_if_directory_removed(const std::function<void()>& work) {
  constexpr int kMostTries = 100;
  for (int tries = 1;; ++tries) {
    try {
      return work();
    } catch (const Error& error) {
      if ((error.code() != ENOENT && error.code() != EEXIST) || tries == kMostTries) throw;
    }
  }
}

Positions LockSet::acquire(const LockRequest& request, Waiter& waiter, Deadline deadline) {
  const int64_t ticket = ticket_now();
  Positions chosen;
  retry_if_directory_removed([&] { chosen = queue_and_take(request, waiter, deadline, ticket); });
  return chosen;
}

Positions LockSet::queue_and_take(const LockRequest& request, Waiter& waiter, Deadline deadline, int64_t ticket) {
  const Fd gate = open_gate(request);
  if (!try_lock(gate)) {
    request.on_wait();
    // Even a request that will not wait must let another request finish looking.
    if (!wait_at_gate(gate, waiter, deadline ? std::max(*deadline, Clock::now() + 100ms) : deadline)) return {};
    claim_private_directory(request.directory);  // It may have been removed meanwhile.
  }
  directory_ = request.directory;
  const Fd turn = open_lock(directory_, "turn");
  RangeLocks locks(directory_, request.scope);
  Positions chosen = try_take(locks, turn, request, ticket);
  if (chosen.empty() && !is_over(waiter, deadline)) {
    RangeLocks marks(directory_, request.scope);
    for (const PoolItem& item : request.pool) {
      if (item.goes_to_longest_waiter && item.units > 0) mark(marks, item, ticket);
    }
    request.on_wait();
    CloseWatcher watcher(directory_);
    while ((chosen = try_take(locks, turn, request, ticket)).empty() && !is_over(waiter, deadline))
      watcher.wait(waiter, deadline);
  }
  flock(gate.get(), LOCK_UN);
  if (!chosen.empty()) held_ = std::move(locks);
  return chosen;
}

// run-task holds copies of these descriptors, so closing ours would neither unlock them nor wake anyone.
void LockSet::release() {
  if (!held_) return;
  held_->unlock_all();
  held_.reset();
  try_open(directory_ + "/turn", O_WRONLY);
}

}  // namespace tu::run
