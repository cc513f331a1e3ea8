#include "io/text_input.h"

#include <iconv.h>

#include <algorithm>

#include "io/compression.h"
#include "text/text.h"

namespace tu {
namespace {

constexpr std::string_view kBom = "\xEF\xBB\xBF";
using Buffered = std::unique_ptr<BufferedSource>;

// Compressed frames, and any plain text that was appended after or between them.
class Decompressed : public ByteSource {
 public:
  Decompressed(Buffered raw, std::unique_ptr<ByteSource> frames, std::string name)
      : raw_(std::move(raw)), frames_(std::move(frames)), name_(std::move(name)) {}

  size_t read(char* into, size_t size) override {
    try {
      while (!mid_line_) {
        if (!frames_) frames_ = decompressor_at(*raw_);
        if (!frames_) break;
        if (const size_t got = frames_->read(into, size)) return got;
        frames_.reset();
      }
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::data ? error.at(name_) : error;
    }
    const std::string_view plain = raw_->peek(1).substr(0, size);
    const size_t newline = plain.find('\n');
    mid_line_ = newline == std::string_view::npos;
    const size_t taken = plain.copy(into, mid_line_ ? size : newline + 1);
    raw_->consume(taken);
    return taken;
  }

 private:
  Buffered raw_;
  std::unique_ptr<ByteSource> frames_;
  std::string name_;
  bool mid_line_ = false;
};

std::string from_utf16(std::string_view bytes, const std::string& name) {
  std::string text(2 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());  // iconv() only reads it
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw os_error(name + ": cannot decode UTF-16");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread > 0) throw data_error({name, line_at(text, text.size())}, "the UTF-16 text is broken or cut short");
  return text;
}

Buffered decode(std::unique_ptr<ByteSource> raw, const std::string& name, bool& verbatim) {
  auto source = std::make_unique<BufferedSource>(std::move(raw));
  auto frames = decompressor_at(*source);
  verbatim = frames == nullptr;
  if (!verbatim) {
    source =
        std::make_unique<BufferedSource>(std::make_unique<Decompressed>(std::move(source), std::move(frames), name));
  }
  if (decompressor_at(*source)) throw data_error({name}, "is compressed twice; pipe it through zcat or zstdcat");
  if (source->starts_with("\xFE\xFF") || source->starts_with("\xFF\xFE")) {
    verbatim = false;
    source = std::make_unique<BufferedSource>(std::make_unique<StringSource>(from_utf16(source->peek(SIZE_MAX), name)));
  }
  verbatim = verbatim && !source->starts_with(kBom);
  while (source->starts_with(kBom)) source->consume(kBom.size());
  return source;
}

}  // namespace

TextInput::TextInput(const std::string& path)
    : TextInput(std::make_unique<FileSource>(path), path == "-" ? "stdin" : path) {}

TextInput::TextInput(std::unique_ptr<ByteSource> raw, std::string name)
    : name_(std::move(name)), bytes_(decode(std::move(raw), name_, verbatim_)) {}

std::optional<std::string_view> TextInput::next_line() {
  size_t searched = 0;
  size_t end = 0;
  while ((end = bytes_->buffered().find(line_end_, searched)) == std::string_view::npos) {
    searched = bytes_->buffered().size();
    if (searched > kLongestLine) throw data_error({name_, line_ + 1}, "the line is longer than the limit of 256 MiB");
    if (bytes_->fill()) continue;
    if (searched == 0) return std::nullopt;
    if (line_ > 0 || line_end_ != '\n') break;
    line_end_ = '\r';
    searched = 0;
  }
  std::string_view line = bytes_->buffered().substr(0, end);
  bytes_->consume(line.size() + (end == std::string_view::npos ? 0 : 1));
  ++line_;
  if (line_end_ == '\0') return line;
  while (line.ends_with('\r')) line.remove_suffix(1);
  // Files joined with cat keep their BOMs.
  if (line.starts_with(kBom)) line.remove_prefix(kBom.size());
  return line;
}

std::optional<std::string_view> TextInput::next_item(bool null_ended) {
  if (null_ended) line_end_ = '\0';
  const auto item = next_line();
  if (item && item->find('\0') != std::string_view::npos) throw data_error(where(), "the list holds a NUL; add -0");
  return item;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1), text.size()));
  return trim(line);
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trim(line); !line.empty(); line = trim(line.substr(words.back().size())))
    words.emplace_back(line.begin(), std::ranges::find_if(line, is_blank));
  return words;
}

uint64_t line_at(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return 1 + static_cast<uint64_t>(std::count(before.begin(), before.end(), '\n'));
}

}  // namespace tu
