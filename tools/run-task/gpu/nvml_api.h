// Declares the part of NVML's binary interface that we use, so that building needs no CUDA. The tests' stand-in library
// checks these declarations against NVIDIA's header.
#pragma once

#include <array>
#include <cstdint>

namespace tu::run::nvml {

using Device = void*;
using Result = int;

constexpr Result kSuccess = 0;
constexpr Result kNoPermission = 4;
constexpr Result kNotFound = 6;
constexpr Result kInsufficientSize = 7;
constexpr Result kFunctionNotFound = 13;
constexpr Result kBlockedByCgroup = 17;
constexpr uint64_t kNotAvailable = UINT64_MAX;
constexpr unsigned kTextSize = 96;

struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct PciInfo {
  std::array<char, 16> short_address;
  std::array<unsigned, 5> numbers;
  std::array<char, 32> address;
};

struct Utilization {
  unsigned gpu;
  unsigned memory;
};

// The functions with no version in their names use this layout.
struct ProcessV1 {
  unsigned pid;
  uint64_t memory;
};

// The functions whose names end in _v2 and _v3 use this layout.
struct ProcessV2 {
  unsigned pid;
  uint64_t memory;
  std::array<unsigned, 2> instance_ids;
};

struct ProcessSample {
  unsigned pid;
  uint64_t timestamp;
  unsigned percent;
  std::array<unsigned, 3> other_engines;
};

}  // namespace tu::run::nvml
