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

Fd open_gate(const Wish& wish) {
  Strings names;
  for (const Thing& thing : wish.pool) names.push_back(thing.name);
  std::ranges::sort(names);
  const std::string directory = wish.directory + "/" + wish.scope;
  claim_private_directory(wish.directory);
  if (!wish.scope.empty()) make_directories(directory, 0700);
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

// flock() cannot be polled, so a thread waits in it, and closes a pipe when it is through. If we have given up
// by then, its descriptor is the last one, and closing that lets the next one in.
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

// The first of a queue marks each thing that it waits for at the unit that stands for when it began to wait.
std::string marks_of(const std::string& name) { return "awaited " + name; }
int64_t ticket_now() { return std::chrono::ceil<std::chrono::milliseconds>(Clock::now().time_since_epoch()).count(); }

void mark(Ledger& marks, const Thing& thing, int64_t ticket) {
  marks.lock(marks_of(thing.name), {ticket, 1});
  for (const std::string& name : thing.shown_as) marks.lock(marks_of(name), {ticket, 1});
}

bool was_awaited_before(const Ledger& ledger, const Thing& thing, int64_t ticket) {
  const auto is_marked = [&](const std::string& name) { return !ledger.is_free(marks_of(name), {0, ticket}); };
  return is_marked(thing.name) || std::ranges::any_of(thing.blocked_by, is_marked);
}

bool is_blocked(const Ledger& ledger, const Thing& thing) {
  return std::ranges::any_of(thing.blocked_by, [&](const auto& name) { return !ledger.is_free(name, Ledger::kAll); });
}

// The parts of it that would meet the wish; none if it cannot.
std::vector<Units> parts_to_take(const Ledger& ledger, const Wish& wish, const Thing& thing, int64_t& held) {
  if (thing.units == 0 || is_blocked(ledger, thing)) return {};
  if (wish.share == 0)
    return ledger.is_free(thing.name, Ledger::kAll) ? std::vector{Ledger::kAll} : std::vector<Units>();
  std::vector<Units> parts;
  int64_t lacking = wish.share;
  held = thing.units;
  for (const Units free : ledger.free_parts(thing.name, {0, thing.units})) {
    if (lacking > 0) parts.push_back({free.first, std::min(free.count, lacking)});
    lacking -= free.count;
    held -= free.count;
  }
  return lacking <= 0 ? parts : std::vector<Units>();
}

bool lock_if_alone(Ledger& ledger, const Thing& thing, const std::vector<Units>& parts) {
  for (const Units part : parts) ledger.lock(thing.name, part);
  for (const std::string& name : thing.shown_as) ledger.lock(name, {0, 1});
  return std::ranges::all_of(parts, [&](Units part) { return ledger.is_free(thing.name, part); }) &&
         !is_blocked(ledger, thing);
}

// Lookers take turns, so that two do not choose the same thing and both let it go.
Positions try_take(Ledger& ledger, const Fd& turn, const Wish& wish, int64_t ticket) {
  const WriteTurn alone(turn.get());
  std::vector<Offer> offers;
  std::vector<std::vector<Units>> parts(wish.pool.size());
  for (size_t position = 0; position < wish.pool.size(); ++position) {
    const Thing& thing = wish.pool[position];
    if (thing.is_kept && was_awaited_before(ledger, thing, ticket)) continue;
    int64_t held = 0;
    parts[position] = parts_to_take(ledger, wish, thing, held);
    if (!parts[position].empty()) offers.push_back({position, held});
  }
  if (offers.size() < wish.count) return {};
  Positions chosen = wish.choose(offers);
  if (std::ranges::all_of(chosen, [&](size_t i) { return lock_if_alone(ledger, wish.pool[i], parts[i]); }))
    return chosen;
  ledger.unlock_all();
  return {};
}

// Tells when the directory, or a file in it, has been closed.
class Closings {
 public:
  explicit Closings(const std::string& directory) : watch_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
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
void despite_removal(const std::function<void()>& work) {
  constexpr int kMostTries = 100;
  for (int tries = 1;; ++tries) {
    try {
      return work();
    } catch (const Error& error) {
      if ((error.code() != ENOENT && error.code() != EEXIST) || tries == kMostTries) throw;
    }
  }
}

Positions LockSet::acquire(const Wish& wish, Waiter& waiter, Deadline deadline) {
  const int64_t ticket = ticket_now();
  Positions chosen;
  despite_removal([&] { chosen = queue_and_take(wish, waiter, deadline, ticket); });
  return chosen;
}

Positions LockSet::queue_and_take(const Wish& wish, Waiter& waiter, Deadline deadline, int64_t ticket) {
  const Fd gate = open_gate(wish);
  if (!try_lock(gate)) {
    wish.on_wait();
    // Even a request that will not wait must let another finish looking.
    if (!wait_at_gate(gate, waiter, deadline ? std::max(*deadline, Clock::now() + 100ms) : deadline)) return {};
    claim_private_directory(wish.directory);  // it may have gone meanwhile
  }
  directory_ = wish.directory;
  const Fd turn = open_lock(directory_, "turn");
  Ledger ledger(directory_, wish.scope);
  Positions chosen = try_take(ledger, turn, wish, ticket);
  if (chosen.empty() && !is_over(waiter, deadline)) {
    Ledger marks(directory_, wish.scope);
    for (const Thing& thing : wish.pool) {
      if (thing.is_kept && thing.units > 0) mark(marks, thing, ticket);
    }
    wish.on_wait();
    Closings closings(directory_);
    while ((chosen = try_take(ledger, turn, wish, ticket)).empty() && !is_over(waiter, deadline))
      closings.wait(waiter, deadline);
  }
  flock(gate.get(), LOCK_UN);
  if (!chosen.empty()) held_ = std::move(ledger);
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
