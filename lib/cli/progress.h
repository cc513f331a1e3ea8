// One line of progress on stderr: only on a terminal, and only once the work has proved long.
#pragma once

#include "text/units.h"

namespace tu::cli {

constexpr std::string_view kEraseLine = "\r\033[K";

class Progress {
 public:
  explicit Progress(bool wanted = true);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  bool enabled() const { return enabled_; }
  // Whether it is time for show().
  bool due() const { return enabled_ && Clock::now() >= next_; }
  void show(std::string_view line);
  static void erase();
  static bool shown();

  static constexpr std::chrono::milliseconds kInterval{200};

 private:
  bool enabled_;
  Clock::time_point next_;
};

}  // namespace tu::cli
