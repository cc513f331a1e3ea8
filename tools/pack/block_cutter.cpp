#include "block_cutter.h"

#include <algorithm>
#include <cstring>

#include "text/units.h"

namespace tu::pack {
namespace {

// A block of up to this size goes from the input's buffer straight to the sink.
constexpr size_t kLargestWindow = 8 * kMiB;

// The position after the last newline, or 0 if there is none.
size_t last_line_end(std::string_view bytes) {
  const auto* newline = static_cast<const char*>(memrchr(bytes.data(), '\n', bytes.size()));
  return newline == nullptr ? 0 : static_cast<size_t>(newline - bytes.data()) + 1;
}

}  // namespace

void BlockCutter::run() {
  read_header();
  for (; !source_.peek(1).empty(); sink_.on_progress()) {
    const uint64_t taken = records_.size() + unfinished_.size();
    if (taken < rules_.size) {
      fill_block(rules_.size - taken);
    } else if (records_.empty()) {
      finish_long_record();
    } else {
      // The unfinished record does not fit, so it starts the next block.
      HeldBytes next = std::exchange(unfinished_, {});
      const int64_t lines = unfinished_lines_;
      emit("");
      unfinished_ = std::move(next);
      unfinished_lines_ = lines;
    }
  }
  // A header that no record follows makes a block by itself, so that no byte is lost.
  if (!records_.empty() || !unfinished_.empty() || (!has_emitted_ && !header_.empty())) emit("");
}

void BlockCutter::read_header() {
  for (int lines = 0; lines < rules_.header_lines && !source_.peek(1).empty(); sink_.on_progress()) {
    const std::string_view bytes = source_.buffered();
    const std::string_view part = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    if (part.ends_with('\n')) ++lines;
    header_.append(part);
    source_.consume(part.size());
  }
}

void BlockCutter::fill_block(uint64_t room) {
  const size_t window = std::min<uint64_t>(room, kLargestWindow);
  // What lies beyond the window tells whether the input ends there, and whether a record starts there.
  const std::string_view bytes = look_ahead(window + std::max<size_t>(rules_.record_start.size(), 1));
  const bool is_last = bytes.size() <= window;
  const size_t end = is_last ? bytes.size() : last_end(bytes, window);
  if (end == 0) return hold_unfinished(bytes.substr(0, window));
  if (is_last || window == room) {
    emit(bytes.substr(0, end));
  } else {
    finish_record();
    records_.append(bytes.substr(0, end));
  }
  source_.consume(end);
}

void BlockCutter::finish_long_record() {
  const size_t beyond = rules_.record_start.size();
  const std::string_view bytes = look_ahead(beyond + 1);
  const size_t limit = bytes.size() > beyond ? bytes.size() - beyond : bytes.size();
  const size_t end = first_end(bytes, limit);
  if (end == 0) return hold_unfinished(bytes.substr(0, limit));
  emit(bytes.substr(0, end));
  source_.consume(end);
}

// This reads little more than it must, because what a block leaves over is moved to the front of the buffer.
std::string_view BlockCutter::look_ahead(size_t size) {
  while (source_.buffered().size() < size &&
         source_.fill(std::max<size_t>(size - source_.buffered().size(), 64 * kKiB))) {
  }
  return source_.buffered();
}

size_t BlockCutter::first_end(std::string_view bytes, size_t limit) const {
  const std::string_view window = bytes.substr(0, limit);
  int64_t lines = unfinished_lines_;
  for (size_t at = window.find('\n'); at != std::string_view::npos; at = window.find('\n', at + 1)) {
    if (++lines >= rules_.record_lines && bytes.substr(at + 1).starts_with(rules_.record_start)) return at + 1;
  }
  return 0;
}

size_t BlockCutter::last_end(std::string_view bytes, size_t limit) const {
  const std::string_view window = bytes.substr(0, limit);
  int64_t surplus = 0;
  if (rules_.record_lines > 1) surplus = (unfinished_lines_ + std::ranges::count(window, '\n')) % rules_.record_lines;
  size_t end = last_line_end(window);
  while (end > 0 && (surplus-- > 0 || !bytes.substr(end).starts_with(rules_.record_start))) {
    end = last_line_end(window.substr(0, end - 1));
  }
  return end;
}

void BlockCutter::hold_unfinished(std::string_view bytes) {
  unfinished_.append(bytes);
  if (rules_.record_lines > 1) unfinished_lines_ += std::ranges::count(bytes, '\n');
  source_.consume(bytes.size());
}

void BlockCutter::finish_record() {
  unfinished_.read([this](std::string_view bytes) { records_.append(bytes); });
  unfinished_.clear();
  unfinished_lines_ = 0;
}

// The block is the header, all that is held, and then `rest`.
void BlockCutter::emit(std::string_view rest) {
  sink_.begin_block(header_.size() + records_.size() + unfinished_.size() + rest.size());
  for (const HeldBytes* held : {&header_, &records_, &unfinished_}) held->read(sink_.put);
  sink_.put(rest);
  records_.clear();
  unfinished_.clear();
  unfinished_lines_ = 0;
  has_emitted_ = true;
}

}  // namespace tu::pack
