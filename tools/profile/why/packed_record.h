// Keeps the part of a record that profile why needs in few bytes, so that a long log fits in memory.
#pragma once

#include "record/record.h"

namespace tu::profile {

class RecordPacker {
 public:
  // The bytes last until the next call.
  std::string_view pack(const Record& record);
  // A mark gives the offset of a fingerprint in the bytes that pack() returned last.
  struct Mark {
    const Fingerprint* print;
    size_t offset;
  };
  // Returns marks for the record's outputs, the other files that it left, and the named or observed files that it
  // wrote.
  const std::vector<Mark>& written() const { return written_; }

 private:
  char* room(size_t bytes);
  void put(uint64_t number);
  void put(const std::string& text);
  void put(const Fingerprint& print);
  template <class T>
  void put(const std::optional<T>& number);

  std::string buffer_;
  size_t size_ = 0;
  std::vector<Mark> written_;
  Fingerprints observed_;  // written_ may point into these
};

Record unpack_record(const char* bytes);
std::string_view unpack_name(const char* bytes);
// These two take the bytes at a Mark.
Fingerprint unpack_fingerprint(const char* bytes);
std::string_view unpack_path(const char* bytes);

}  // namespace tu::profile
