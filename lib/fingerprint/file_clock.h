// Files get their times from a coarse clock, which lags by up to a tick of 10 ms.
#pragma once

#include <ctime>
#include <thread>

#include "text/units.h"

namespace tu {

inline Micros file_clock() {
  timespec coarse{};
  clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
  return micros(coarse);
}

// Returns when a write would give a file a later time than any so far, so that the quick test cannot miss the write.
inline void await_the_file_clock() {
  const Micros now = since_epoch();
  for (int waits = 0; waits < 40 && file_clock() <= now; ++waits) std::this_thread::sleep_for(Micros(500));
}

}  // namespace tu
