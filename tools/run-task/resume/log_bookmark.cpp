#include "resume/log_bookmark.h"

#include "resume/log_reader.h"
#include "sys/ids.h"
#include "sys/shared_files.h"
#include "task/disk_matches.h"

namespace tu::run {
namespace {

// Reads a file, and keeps the count and the hash of the bytes that have been read.
class HashedFile : public ByteSource {
 public:
  explicit HashedFile(const std::string& path) : file_(path) {}

  size_t read(char* into, size_t size) override {
    const std::string_view got(into, file_.read(into, size));
    digest_.add(got);
    bytes_ += std::ssize(got);
    if (!got.empty()) ends_a_line_ = got.back() == '\n';
    return got.size();
  }

  // Whether the file starts with the same bytes as when `part` was noted.
  bool skip(const LogBookmark::Part& part) {
    std::string block(BufferedSource::kBlock, '\0');
    while (bytes_ < part.bytes) {
      if (read(block.data(), std::min(std::ssize(block), part.bytes - bytes_)) == 0) return false;
    }
    return digest_.hex() == part.digest;
  }

  void describe(LogBookmark::Part& part, bool is_plain) const {
    part.bytes = bytes_;
    part.digest = digest_.hex();
    part.can_be_continued = is_plain && ends_a_line_;
  }

 private:
  FileSource file_;
  Digest digest_;
  int64_t bytes_ = 0;
  bool ends_a_line_ = false;
};

}  // namespace

bool LogBookmark::read_on(const std::string& log_path, RecordReader& reader, const RecordReader::Visit& visit) {
  const Strings files = files_of_log(log_path);
  const size_t known = parts.size();
  if (files.size() < known) return false;
  parts.resize(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    Part& part = parts[i];
    // The stamp is taken first, so that it shows any write that the reading misses.
    struct stat info {};
    if (!status_of(files[i], info)) throw os_error(files[i]);
    const std::string stamp = is_within_a_tick(micros(info.st_ctim), since_epoch()) ? "" : stamp_of_file(info);
    if (i < known && !stamp.empty() && stamp == part.stamp && files[i] == part.file) continue;
    part.file = files[i];
    part.stamp = stamp;

    auto file = std::make_unique<HashedFile>(files[i]);
    const HashedFile& account = *file;
    if (i < known && !file->skip(part)) return false;
    if (i < known && info.st_size == part.bytes) continue;
    // Records count in the log's order, so only the last file that was read may have grown.
    if (i < known && (i + 1 < known || !part.can_be_continued)) return false;
    TextInput input(std::move(file), files[i]);
    reader.read(input, visit);
    account.describe(part, input.is_verbatim());
  }
  return true;
}

}  // namespace tu::run
