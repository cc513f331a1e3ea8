#include "why/packed_record.h"

#include <algorithm>

namespace tu::profile {
namespace {

constexpr size_t kLongestNumber = 10;

// The name comes first, for unpack_name().
void each_scalar(auto& record, const auto& visit) {
  visit(record.name);
  visit(record.directory);
  visit(record.host);
  visit(record.slurm_id);
  visit(record.attempt);
  visit(record.rank);
  visit(record.start);
  visit(record.wall);
  visit(record.noted);
  visit(record.touched);
}

// Returns the files that --observe saw, in the form of named files.
Fingerprints observed_files(const Record& record) {
  Fingerprints prints;
  if (record.observed) {
    prints = record.observed->read;
    std::ranges::copy_if(record.observed->examined, std::back_inserter(prints),
                         [](const Fingerprint& print) { return print.bytes.has_value(); });
  }
  for (const std::string& path : record.writes) prints.push_back({.path = path, .written = true});
  return prints;
}

class Unpacker {
 public:
  explicit Unpacker(const char* bytes) : at_(bytes) {}

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at_++);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }
  std::string_view text() {
    const size_t size = number();
    return {std::exchange(at_, at_ + size), size};
  }

  void get(std::string& into) { into = text(); }
  template <class T>
  void get(std::optional<T>& into) {
    if (const uint64_t value = number()) into = static_cast<T>(value - 1);
  }
  void get(Fingerprint& print) {
    Fingerprint::each_field(print, [this](std::string_view /*key*/, auto& member, auto... /*form*/) { get(member); });
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(number());
    for (T& item : items) get(item);
  }

 private:
  const char* at_;
};

}  // namespace

inline char* RecordPacker::room(size_t bytes) {
  if (size_ + bytes > buffer_.size()) buffer_.resize(2 * (size_ + bytes));
  return buffer_.data() + size_;
}

// Each byte holds seven bits, and its top bit says that more follow.
inline void RecordPacker::put(uint64_t number) {
  char* const start = room(kLongestNumber);
  char* at = start;
  for (; number >= 0x80; number >>= 7) *at++ = static_cast<char>(number | 0x80);
  *at++ = static_cast<char>(number);
  size_ += at - start;
}

inline void RecordPacker::put(const std::string& text) {
  put(text.size());
  if (!text.empty()) size_ += text.copy(room(text.size()), text.size());
}

// An absent number is 0, and any other is one more than itself.
template <class T>
inline void RecordPacker::put(const std::optional<T>& number) {
  if constexpr (std::is_same_v<T, Micros>) {
    put(number ? static_cast<uint64_t>(number->count()) + 1 : 0);
  } else {
    put(number ? static_cast<uint64_t>(*number) + 1 : 0);
  }
}

void RecordPacker::put(const Fingerprint& print) {
  Fingerprint::each_field(print, [this](std::string_view /*key*/, auto& member, auto... /*form*/) { put(member); });
}

std::string_view RecordPacker::pack(const Record& record) {
  static const Fingerprints none;
  observed_ = observed_files(record);
  size_ = 0;
  written_.clear();
  each_scalar(record, [this](const auto& member) { put(member); });
  put(record.cmd.is_script ? 1 : 0);
  put(record.cmd.words.size());
  for (const std::string& word : record.cmd.words) put(word);
  for (const Fingerprints* prints : {&record.inputs, record.named ? &*record.named : &none, &record.outputs,
                                     &record.left, &std::as_const(observed_)}) {
    put(prints->size());
    for (const Fingerprint& print : *prints) {
      if (print.written || prints == &record.outputs || prints == &record.left) written_.push_back({&print, size_});
      put(print);
    }
  }
  return {buffer_.data(), size_};
}

Record unpack_record(const char* bytes) {
  Unpacker from(bytes);
  Record record;
  each_scalar(record, [&from](auto& member) { from.get(member); });
  record.cmd.is_script = from.number() != 0;
  from.get(record.cmd.words);
  for (Fingerprints* prints :
       {&record.inputs, &record.named.emplace(), &record.outputs, &record.left, &record.observed.emplace().read})
    from.get(*prints);
  return record;
}

std::string_view unpack_name(const char* bytes) { return Unpacker(bytes).text(); }

Fingerprint unpack_fingerprint(const char* bytes) {
  Fingerprint print;
  Unpacker(bytes).get(print);
  return print;
}

std::string_view unpack_path(const char* bytes) { return Unpacker(bytes).text(); }

}  // namespace tu::profile
