#include "held_bytes.h"

#include <unistd.h>

#include "error/error.h"
#include "text/units.h"

namespace tu::pack {

constexpr size_t kMostInMemory = 8 * kMiB;

void HeldBytes::append(std::string_view bytes) {
  if (!spool_ && memory_.size() + bytes.size() <= kMostInMemory) {
    memory_.append(bytes);
    return;
  }
  if (!spool_) spool_ = temporary_file();
  for (const std::string_view part : {std::string_view(memory_), bytes}) {
    write_all(spool_.get(), part, "a temporary file (TMPDIR says where)");
    spooled_ += part.size();
  }
  memory_.clear();
}

void HeldBytes::read(const std::function<void(std::string_view)>& take) const {
  if (spool_) {
    std::string piece(256 * kKiB, '\0');
    lseek(spool_.get(), 0, SEEK_SET);
    for (uint64_t left = spooled_; left > 0;) {
      const size_t got = read_some(spool_.get(), piece.data(), piece.size(), "a temporary file");
      if (got == 0) throw os_error("a temporary file", EIO);
      take({piece.data(), got});
      left -= got;
    }
  }
  if (!memory_.empty()) take(memory_);
}

void HeldBytes::clear() {
  spool_.reset();
  spooled_ = 0;
  memory_.clear();
}

}  // namespace tu::pack
