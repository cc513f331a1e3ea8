#include "sys/parallel.h"

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tu {

void run_in_parallel(unsigned count, const std::function<void(unsigned)>& work) {
  std::vector<std::exception_ptr> failures(count);
  const auto attempt = [&](unsigned index) {
    try {
      work(index);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    unsigned next = 1;
    const auto start_thread = [&] {
      try {
        threads.emplace_back(attempt, next);
        return true;
      } catch (const std::system_error&) {
        return false;
      }
    };
    while (next < count && start_thread()) ++next;
    if (count > 0) attempt(0);
    for (; next < count; ++next) attempt(next);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void run_pipeline(unsigned threads, const std::function<bool(unsigned)>& fill,
                  const std::function<void(unsigned)>& work, const std::function<void(unsigned)>& deliver) {
  std::mutex filling;
  std::mutex delivering;
  std::condition_variable turn_changed;
  size_t filled = 0;
  size_t delivered = 0;
  bool ended = false;
  std::atomic<bool> failed = false;
  const auto take_batch = [&](unsigned index) {
    std::unique_lock lock(filling);
    ended = ended || failed || !fill(index);
    if (ended) return false;
    const size_t place = filled++;
    lock.unlock();
    work(index);
    std::unique_lock turn(delivering);
    turn_changed.wait(turn, [&] { return delivered == place || failed; });
    if (!failed) deliver(index);
    ++delivered;
    turn_changed.notify_all();
    return true;
  };
  // A short stream never starts a thread.
  for (int batch = 0; batch < 2; ++batch) {
    if (!take_batch(0)) return;
  }
  run_in_parallel(threads, [&](unsigned index) {
    try {
      while (take_batch(index)) {
      }
    } catch (...) {
      const std::lock_guard turn(delivering);
      failed = true;
      turn_changed.notify_all();
      throw;
    }
  });
}

}  // namespace tu
