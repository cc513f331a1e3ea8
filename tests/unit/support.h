// Small conveniences for the unit tests.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "io/text_input.h"

namespace tu {

inline TextInput text_input(std::string text, std::string name = "in") {
  return {std::make_unique<StringSource>(std::move(text)), std::move(name)};
}

// The message of the Error that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

// An empty working directory, for as long as this lives.
class Scratch {
 public:
  Scratch() {
    EXPECT_NE(mkdtemp(path_.data()), nullptr);
    std::filesystem::current_path(path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(path_);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::string path_ = testing::TempDir() + "taskutils-XXXXXX";
};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  uint32_t below(size_t limit) { return static_cast<uint32_t>(engine_() % limit); }
  double unit() { return (below(1'000'000) + 0.5) / 1e6; }

 private:
  std::mt19937 engine_;
};

}  // namespace tu
