// A parser may refuse its input with an Error. Anything else that it does is a finding.
#pragma once

#include "io/text_input.h"
#include "sys/environment.h"

namespace tu {

void fuzz(const std::string& target, const std::string& bytes);

inline void require(bool holds) {
  if (!holds) __builtin_trap();
}

inline TextInput input_of(const std::string& bytes) { return {std::make_unique<StringSource>(bytes), "in"}; }

}  // namespace tu

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::string target = tu::env_or("FUZZ_TARGET");
  try {
    tu::fuzz(target, {reinterpret_cast<const char*>(data), size});
  } catch (const tu::Error&) {
    return 0;
  }
  return 0;
}
