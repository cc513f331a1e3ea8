#pragma once

#include <functional>

namespace tu {

// Calls work(0) to work(count - 1), each on a thread of its own as far as threads can be had, and
// waits for them all. The exception of the lowest failing index is thrown again here.
void run_in_parallel(unsigned count, const std::function<void(unsigned)>& work);

// Works through a stream of batches on up to `threads` threads, each with a batch of its own, by its index.
// `fill` (false at the end) and `deliver` run one at a time and in the stream's order; `work` runs side by side.
void run_pipeline(unsigned threads, const std::function<bool(unsigned)>& fill,
                  const std::function<void(unsigned)>& work, const std::function<void(unsigned)>& deliver);

}  // namespace tu
