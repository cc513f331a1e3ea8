// Identifiers of 32 hex digits: random ones, and stable ones derived from content.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tu {

std::string to_hex(std::string_view bytes);
bool is_hex(std::string_view text, size_t digits);
std::string random_id();

// XXH3, 128 bits. Stored ids and `spec` values depend on it, so it must never change.
class Digest {
 public:
  Digest();
  ~Digest();
  Digest& add(std::string_view bytes);
  // With its length in front, so that ("ab", "c") and ("a", "bc") differ.
  Digest& add_field(std::string_view bytes);
  std::string hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string stable_id(std::initializer_list<std::string_view> fields);
// For hash tables.
uint64_t hash_bytes(std::string_view bytes);

}  // namespace tu
