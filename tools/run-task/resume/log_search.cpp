#include "resume/log_search.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "io/text_input.h"
#include "json/json_writer.h"
#include "sys/environment.h"
#include "sys/parallel.h"

namespace tu::run {
namespace {

// Reads a file from an offset to its end.
class FileFrom : public ByteSource {
 public:
  FileFrom(int fd, off_t offset) : fd_(fd), offset_(offset) {}

  size_t read(char* into, size_t size) override {
    const ssize_t got = pread(fd_, into, size, offset_);
    if (got < 0) throw os_error("cannot read the log");
    offset_ += got;
    return static_cast<size_t>(got);
  }

 private:
  int fd_;
  off_t offset_;
};

bool may_name(std::string_view line, const Strings& quoted_names) {
  // Our own records open with two or three ids and then the name, and the rest need not be looked at.
  constexpr std::string_view kOurStart = R"({"v":1,"id":")";
  constexpr std::string_view kKey = R"(,"name":)";
  for (const size_t place : {87, 131}) {
    if (!line.starts_with(kOurStart) || line.size() < place || !line.substr(place).starts_with(kKey)) continue;
    const std::string_view value = line.substr(place + kKey.size());
    return std::ranges::any_of(quoted_names, [value](const std::string& name) { return value.starts_with(name); });
  }
  return std::ranges::any_of(quoted_names, [line](const std::string& name) {
    return memmem(line.data(), line.size(), name.data(), name.size()) != nullptr;
  });
}

// Searches the lines that start within the first `size` bytes.
Strings search(BufferedSource& bytes, uint64_t size, bool skips_first, const Strings& quoted_names) {
  Strings found;
  for (uint64_t at = 0; at <= size;) {
    size_t end = bytes.buffered().find('\n');
    while (end == std::string_view::npos) {
      const size_t searched = bytes.buffered().size();
      if (!bytes.fill(128 * kKiB)) break;
      end = bytes.buffered().find('\n', searched);
    }
    const std::string_view line = bytes.buffered().substr(0, end);
    if (!(skips_first && at == 0) && may_name(line, quoted_names)) found.emplace_back(line);
    if (end == std::string_view::npos) break;
    bytes.consume(end + 1);
    at += end + 1;
  }
  return found;
}

}  // namespace

Strings lines_that_may_name(const std::string& file, const Strings& names) {
  Strings quoted_names;
  for (const std::string& name : names) append_json_string(quoted_names.emplace_back(), name);
  TextInput input(file);
  const Fd fd = open_file(file, O_RDONLY);
  const off_t size = lseek(fd.get(), 0, SEEK_END);
  if (!input.is_verbatim() || size < 4 * kMiB) return search(input.bytes(), UINT64_MAX, false, quoted_names);

  std::vector<Strings> parts(std::min<size_t>(allowed_cpus().size(), 4));
  const off_t share = divide_up(size, std::ssize(parts));
  run_in_parallel(parts.size(), [&](unsigned part) {
    BufferedSource bytes(std::make_unique<FileFrom>(fd.get(), part * share));
    parts[part] = search(bytes, share, part > 0, quoted_names);
  });
  Strings found;
  for (const Strings& part : parts) found = std::move(found) + part;
  return found;
}

}  // namespace tu::run
