#include "sys/ids.h"

#define XXH_INLINE_ALL
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <boost/algorithm/hex.hpp>

#include "sys/fd.h"

namespace tu {

std::string to_hex(std::string_view bytes) {
  std::string hex(2 * bytes.size(), '0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), hex.begin());
  return hex;
}

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string random_id() {
  std::array<char, 16> bytes{};
  // glibc has no wrapper before 2.25, and Linux no such call before 3.17.
  if (syscall(SYS_getrandom, bytes.data(), bytes.size(), 0) < 0)
    read_some(open_file("/dev/urandom", O_RDONLY).get(), bytes.data(), bytes.size(), "/dev/urandom");
  // The version and variant bits of a UUID4, which is what other systems take a task id to be.
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return to_hex({bytes.data(), bytes.size()});
}

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->hash); }

Digest::~Digest() = default;

Digest& Digest::add(std::string_view bytes) {
  if (!bytes.empty()) XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size());
  return *this;
}

Digest& Digest::add_field(std::string_view bytes) { return add(std::to_string(bytes.size())).add(":").add(bytes); }

std::string Digest::hex() const {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(&state_->hash));
  return to_hex({reinterpret_cast<const char*>(canonical.digest), sizeof canonical.digest});
}

std::string stable_id(std::initializer_list<std::string_view> fields) {
  Digest digest;
  for (const std::string_view field : fields) digest.add_field(field);
  return digest.hex();
}

uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace tu
