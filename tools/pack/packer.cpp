#include "packer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cli/program.h"
#include "frame/frame.h"
#include "io/text_input.h"
#include "short_lines.h"
#include "text/text.h"

namespace tu::pack {
namespace {

// Files under /proc and /sys state a small size that is not theirs, so small files are measured by reading.
constexpr uint64_t kTrustedSize = 64 * kKiB;

struct stat status_of(int fd) {
  struct stat info {};
  fstat(fd, &info);
  return info;
}

Error changed_size(const std::string& name) { return data_error({name}, "changed size while it was being packed"); }

}  // namespace

Packer::Packer(const PackOptions& options)
    : options_(options), out_(STDOUT_FILENO, options.compression), progress_(isatty(STDOUT_FILENO) == 0) {}

void Packer::run() {
  try {
    for (const std::string& path : options_.files) pack(path);
    if (!options_.files_from.empty()) pack_listed();
  } catch (const Error&) {
    if (out_.bytes_put() >= buffer_end_ && !output_is_input_) out_.put(kUnterminated);
    out_.flush();
    throw;
  }
  out_.finish();
}

void Packer::pack_listed() {
  auto file = std::make_unique<FileSource>(options_.files_from);
  file->before_reading([this](int fd) { out_.flush_if_idle(fd); });
  const std::string list_name = file->name();
  TextInput list(std::move(file), list_name);
  while (const auto name = list.next_item(options_.list_is_null_ended)) {
    if (!name->empty()) pack(*name == "-" ? "./-" : std::string(*name));
  }
}

void Packer::pack(const std::string& path) {
  // Opening a FIFO waits for its writer.
  if (struct stat info{}; stat(path.c_str(), &info) == 0 && S_ISFIFO(info.st_mode)) out_.flush();
  auto file = std::make_unique<FileSource>(path);
  name_ = file->name();
  const int fd = file->fd();
  const struct stat before = status_of(fd);
  const struct stat output = status_of(STDOUT_FILENO);
  const auto size = file->bytes_left();
  if (size && before.st_dev == output.st_dev && before.st_ino == output.st_ino) {
    output_is_input_ = true;
    throw data_error({name_}, "is the output file");
  }
  if (size > kTrustedSize && !options_.terminator && !options_.blocks) return pack_known_size(*file, *size);

  if (!size) file->before_reading([this](int input) { out_.flush_if_idle(input); });
  BufferedSource source(std::move(file));
  options_.blocks ? pack_blocks(source, *options_.blocks) : pack_unknown_size(source);
  if (size && status_of(fd).st_size != before.st_size) throw changed_size(name_);
  if (!held_.empty() || !(options_.terminator || options_.chunk || options_.blocks)) emit_held();
}

void Packer::begin_buffer(uint64_t size) {
  size += options_.tag.size();
  if (options_.warn_size && size > static_cast<uint64_t>(*options_.warn_size)) {
    cli::warn(sformat("{}: buffer {} has {} bytes, more than {}", name_, buffers_, size, *options_.warn_size));
  }
  ++buffers_;
  out_.put(frame_header(size));
  buffer_end_ = out_.bytes_put() + size;
  out_.put(options_.tag);
}

void Packer::pack_known_size(FileSource& file, uint64_t size) {
  const auto copy = [&](uint64_t bytes) {
    if (out_.copy_from(file.fd(), bytes, name_) < bytes) throw changed_size(name_);
    report_progress();
  };
  while (size > 0) {
    uint64_t left = std::min(size, static_cast<uint64_t>(options_.chunk.value_or(INT64_MAX)));
    size -= left;
    begin_buffer(left);
    // The last byte waits for the check, so that the reader of a file that grew fails as well.
    for (uint64_t step = 0; left > 1; left -= step) copy(step = std::min<uint64_t>(left - 1, 16 * kMiB));
    if (size == 0 && file.bytes_left() != 1) throw changed_size(name_);
    copy(1);
  }
}

// Leaves what follows the last whole line or chunk held.
void Packer::pack_unknown_size(BufferedSource& source) {
  const bool plain_lines = options_.terminator && options_.tag.empty() && options_.warn_size.value_or(100) >= 100;
  for (std::string_view bytes; !(bytes = source.peek(1)).empty(); report_progress()) {
    if (plain_lines && held_.empty()) {
      const std::string_view part = bytes.substr(0, 16 * kKiB);
      const Converted done = pack_short_lines(part, *options_.terminator, out_.reserve(2 * part.size() + kOverrun));
      out_.commit(done.written);
      source.consume(done.read);
      buffers_ += done.buffers;
      if (done.read > 0) continue;
    }
    size_t end = std::string_view::npos;
    if (options_.terminator) end = bytes.find(*options_.terminator);
    if (options_.chunk) end = static_cast<uint64_t>(*options_.chunk) - held_.size();
    const bool complete = end <= bytes.size();
    held_.append(bytes.substr(0, end));
    source.consume(complete ? end + (options_.terminator ? 1 : 0) : bytes.size());
    if (complete) emit_held();
  }
}

void Packer::pack_blocks(BufferedSource& source, const BlockRules& rules) {
  BlockCutter(rules, source,
              {.begin_block = [this](uint64_t size) { begin_buffer(size); },
               .put = [this](std::string_view bytes) { put(bytes); },
               .on_progress = [this] { report_progress(); }})
      .run();
}

void Packer::put(std::string_view bytes) {
  out_.put(bytes);
  report_progress();
}

void Packer::emit_held() {
  begin_buffer(held_.size());
  held_.read([this](std::string_view bytes) { put(bytes); });
  held_.clear();
}

void Packer::report_progress() {
  if (!progress_.due()) return;
  progress_.show(sformat("pack: {}, {}", counted(buffers_, "buffer"),
                         human_size(static_cast<int64_t>(out_.bytes_put() + held_.size()))));
}

}  // namespace tu::pack
