#include <vector>

#include "fuzzer.h"
#include "short_lines.h"

namespace tu::pack {
namespace {

// The buffers are no larger than short_lines.h asks, so that ASan sees a step beyond them.
template <class Convert>
std::pair<Converted, std::string> convert(const Convert& function, std::string_view from, size_t room) {
  const std::vector<char> exact(from.begin(), from.end());
  std::vector<char> out(room + kOverrun);
  const Converted done = function({exact.data(), exact.size()}, '\n', out.data());
  return {done, {out.data(), done.written}};
}

std::string plainly_packed(std::string_view lines) {
  std::string stream;
  for (size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1))
    stream.append(std::to_string(end)).append("\n").append(lines.substr(0, end));
  return stream;
}

}  // namespace
}  // namespace tu::pack

void tu::fuzz(const std::string& /*target*/, const std::string& bytes) {
  using namespace pack;
  const auto [packed, stream] = convert(pack_short_lines, bytes, 2 * bytes.size());
  require(stream == plainly_packed(bytes.substr(0, packed.read)));
  const std::string whole = plainly_packed(bytes);
  require(bytes.starts_with(convert(unpack_short_lines, whole, whole.size()).second));
  convert(unpack_short_lines, bytes, bytes.size());
}
