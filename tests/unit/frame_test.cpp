#include "frame/frame.h"

#include <zstd.h>

#include "frame/frame_reader.h"
#include "support.h"
#include "text/text.h"

namespace tu {
namespace {

using Payloads = std::vector<std::string>;

class OneByteAtATime : public StringSource {
 public:
  using StringSource::StringSource;
  size_t read(char* into, size_t /*size*/) override { return StringSource::read(into, 1); }
};

template <class From = StringSource>
std::pair<Payloads, std::string> read_all(const std::string& stream) {
  Payloads payloads;
  FrameReader reader(std::make_unique<From>(stream), "in");
  const std::string error = error_of([&] {
    while (reader.next()) {
      std::string payload;
      while (reader.left() > 0) payload += reader.take();
      payloads.push_back(payload);
    }
  });
  return {payloads, error};
}

std::string compressed(const std::string& plain) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(plain.size()), '\0');
  frame.resize(ZSTD_compress2(context.get(), frame.data(), frame.size(), plain.data(), plain.size()));
  return frame;
}

const Payloads kPayloads{"hello", "", "3\nabc", std::string(120, '\0'), "\x28\xB5\x2F\xFD", "z"};

std::string buffer_of(const std::string& payload) { return frame_header(payload.size()) + payload; }

TEST(Frames, ACutAtAnyByteDeliversTheWholeBuffersAndNamesTheBrokenOne) {
  for (const bool compress : {false, true}) {
    std::string stream;
    size_t offset = 0;
    for (size_t index = 0; index < kPayloads.size(); offset += buffer_of(kPayloads[index++]).size()) {
      const std::string next = compress ? compressed(buffer_of(kPayloads[index])) : buffer_of(kPayloads[index]);
      const Payloads whole(kPayloads.begin(), kPayloads.begin() + static_cast<ptrdiff_t>(index));
      ASSERT_EQ(read_all(stream), std::pair(whole, std::string("no error")));
      for (size_t kept = 1; kept < next.size(); ++kept) {
        auto [payloads, error] = read_all(stream + next.substr(0, kept));
        // Where only the checksum is cut, the buffer is whole, and the fault lies after it.
        if (compress && kept + 4 >= next.size()) {
          ASSERT_EQ(payloads.size(), index + 1);
          ASSERT_NE(error.find("cut short"), std::string::npos) << error;
          continue;
        }
        ASSERT_EQ(payloads, whole);
        ASSERT_TRUE(error.starts_with(sformat("in: buffer {} at offset {}: ", index, offset))) << error;
      }
      stream += next;
    }
  }
}

TEST(Frames, OneByteAtATimeGivesTheSameAsAFile) {
  const std::string third = buffer_of(kPayloads[2]);
  const std::string stream = buffer_of(kPayloads[0]) + compressed(buffer_of(kPayloads[1]) + third.substr(0, 3)) +
                             compressed(third.substr(3)) + buffer_of(kPayloads[3]) + buffer_of(kPayloads[4]) +
                             compressed(buffer_of(kPayloads[5]));
  EXPECT_EQ(read_all(stream), std::pair(kPayloads, std::string("no error")));
  EXPECT_EQ(read_all<OneByteAtATime>(stream), read_all(stream));
}

TEST(Frames, NoFlippedBitGivesOtherPayloadsWithoutAnError) {
  std::string plain;
  for (const std::string& payload : kPayloads) plain += buffer_of(payload);
  const std::string stream = compressed(plain);
  for (size_t bit = 0; bit < 8 * stream.size(); ++bit) {
    std::string flipped = stream;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    const auto [payloads, error] = read_all(flipped);
    ASSERT_TRUE(error != "no error" || payloads == kPayloads) << bit;
  }
}

}  // namespace
}  // namespace tu
