#include "unpacker.h"

#include "cli/program.h"
#include "process/helper.h"
#include "short_lines.h"
#include "tags.h"
#include "text/text.h"

namespace tu::pack {

Unpacker::Unpacker(const UnpackOptions& options)
    : options_(options), progress_(isatty(STDOUT_FILENO) == 0 || options.count || !options.into.empty()) {
  widen_pipe(STDOUT_FILENO);
  if (!options.into.empty()) files_.emplace(options.into, options.suffix, options.force);
}

void Unpacker::run() {
  for (const std::string& path : options_.files) {
    auto file = std::make_unique<FileSource>(path);
    file->before_reading([this](int fd) {
      if (!out_.buffer().empty() && !readable(fd)) out_.flush();
    });
    FrameReader reader(std::move(file), buffers_);
    if (files_) files_->next_stream();
    try {
      unpack(reader);
    } catch (const Error&) {
      // A frame's checksum comes after its buffers.
      const auto damaged = files_ ? reader.damaged_from() : std::nullopt;
      if (const size_t count = damaged ? files_->withdraw_beyond(*damaged) : 0)
        cli::say("removed " + counted(count, "file") + " from the damaged frame");
      out_.flush();
      throw;
    }
    out_.flush();
  }
  check_count();
  if (files_) files_->finish(buffers_);
  if (options_.count) (out_ << std::to_string(selected_) << '\n').flush();
}

bool Unpacker::take_short_lines(FrameReader& reader) {
  const std::string_view stream = reader.buffered();
  if (lines_.size() < stream.size() + kOverrun) lines_.resize(stream.size() + kOverrun);
  const Converted done = unpack_short_lines(stream, options_.terminator.value_or('\n'), lines_.data());
  reader.took_whole_buffers(done.read, done.buffers);
  buffers_ += done.buffers;
  const std::string_view text(lines_.data(), done.written);
  if (text.size() < 16 * kKiB) {
    out_ << text;
  } else {
    out_.put_directly(text);
  }
  return done.read > 0;
}

void Unpacker::unpack(FrameReader& reader) {
  const bool plain_lines = options_.terminator && options_.select.empty() && !options_.untag &&
                           options_.decoders.empty() && !options_.max_size;
  // Where the short way keeps failing, it is tried ever less often.
  uint64_t pause = 0;
  for (uint64_t next_try = 0;; report_progress(reader)) {
    if (plain_lines && buffers_ >= next_try) {
      pause = take_short_lines(reader) ? 0 : std::min<uint64_t>(2 * pause + 1, 1000);
      next_try = buffers_ + pause;
    }
    const auto size = reader.next();
    if (!size) return;
    const auto index = static_cast<int64_t>(buffers_++);
    if (options_.max_size && *size > static_cast<uint64_t>(*options_.max_size)) {
      throw reader.error(sformat("its {} bytes are more than --max-size allows", *size));
    }
    const auto holds_index = [index](const Range& range) { return range.first <= index && index <= range.last; };
    if (!options_.select.empty() && std::ranges::none_of(options_.select, holds_index)) continue;
    ++selected_;
    if (options_.list) {
      list(reader, *size);
    } else if (files_) {
      const int fd = files_->begin(reader.index());
      Output file(fd, files_->path());
      deliver(reader, file, fd);
      file.flush();
      files_->commit(reader.position());
    } else if (!options_.count) {
      deliver(reader, out_, STDOUT_FILENO);
    }
  }
}

void Unpacker::list(FrameReader& reader, uint64_t size) {
  const auto tag = tag_of(reader.peek(kLongestTag + 1));
  const std::string_view meaning = tag ? meaning_of(*tag) : "";
  out_ << sformat("{}\t{}\t{}\t{}{}{}\n", reader.index(), reader.offset(), size, tag.value_or("-"),
                  meaning.empty() ? "" : "\t", meaning);
}

void Unpacker::put(std::string_view bytes, Output& out, const FrameReader& reader) const {
  if (options_.terminator && bytes.find(*options_.terminator) != std::string_view::npos) {
    throw reader.error(*options_.terminator == '\n'
                           ? "it holds a newline, so it would read as two lines; use -0 or --into, or leave out --lines"
                           : "it holds a NUL, so it would read as two; use --into");
  }
  if (bytes.size() < 64 * kKiB) {
    out << bytes;
  } else {
    out.put_directly(bytes);
  }
}

void Unpacker::deliver(FrameReader& reader, Output& out, int fd) {
  const std::string* decoder = nullptr;
  if (options_.untag || !options_.decoders.empty()) {
    const auto tag = tag_of(reader.peek(kLongestTag + 1));
    if (!tag && options_.untag) throw reader.error("it has no tag");
    decoder = tag ? lookup(options_.decoders, *tag) : nullptr;
    if (tag && (decoder != nullptr || options_.untag)) reader.take(tag->size() + 1);
  }
  if (decoder != nullptr) decode(reader, *decoder, out);
  for (bool direct = !options_.terminator; reader.left() > 0; report_progress(reader)) {
    if (direct && reader.buffered().empty()) {
      out.flush();
      direct = reader.take_into(fd) > 0;
    } else {
      put(reader.take(), out, reader);
    }
  }
  if (options_.terminator) out << *options_.terminator;
}

// The decoder reads and writes files, so that neither side can block the other, and a failed command's output goes
// nowhere.
void Unpacker::decode(FrameReader& reader, const std::string& command, Output& out) {
  const Fd body = temporary_file();
  const Fd result = temporary_file();
  while (reader.left() > 0) write_all(body.get(), reader.take(), "a temporary file");
  lseek(body.get(), 0, SEEK_SET);
  if (run_helper({.argv = {"/bin/sh", "-c", command}, .stdio = {body.get(), result.get(), -1}}) != 0) {
    throw reader.error("its decoder, " + quote(command) + ", failed");
  }
  lseek(result.get(), 0, SEEK_SET);
  std::string block(64 * kKiB, '\0');
  while (const size_t got = read_some(result.get(), block.data(), block.size(), "a temporary file"))
    put({block.data(), got}, out, reader);
}

void Unpacker::check_count() const {
  const auto count = static_cast<int64_t>(buffers_);
  if (options_.expect && *options_.expect != count)
    throw data_error(sformat("expected {}, found {}", counted(static_cast<size_t>(*options_.expect), "buffer"), count));
  for (const Range& range : options_.select) {
    const int64_t needed = range.last == kOpenEnd ? range.first - 1 : range.last;
    if (needed >= count) throw data_error(sformat("there is no buffer {} among {}; they count from 0", needed, count));
  }
}

void Unpacker::report_progress(const FrameReader& reader) {
  if (progress_.due())
    progress_.show(
        sformat("unpack: {}, {}", counted(buffers_, "buffer"), human_size(static_cast<int64_t>(reader.position()))));
}

}  // namespace tu::pack
