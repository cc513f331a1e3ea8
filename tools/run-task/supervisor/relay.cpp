#include "supervisor/relay.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "cli/progress.h"
#include "sys/heartbeat.h"
#include "sys/shared_files.h"

namespace tu::run {

constexpr size_t kBlock = 64 * kKiB;
constexpr std::string_view kOutput = "a task's output";

void Relay::pump(const WhileStuck& while_stuck) try { read_once(while_stuck); } catch (const Error& error) {
  // The task meets a closed pipe at its next write, much as it would have met this error.
  note_failure(error);
  pipe_.read.reset();
}

void Relay::drain(const WhileStuck& while_stuck) try {
  int waiting = 0;
  if (fd() >= 0) ioctl(fd(), FIONREAD, &waiting);
  while (waiting > 0 && fd() >= 0) waiting -= static_cast<int>(read_once(while_stuck));
  if (!failure_.empty() || reader_gone_) return;
  if (options_.ends_last_line && std::exchange(last_byte_, '\n') != '\n') held_ += '\n';
  if (!is_held(options_.passing) && (overflow_ || !held_.empty())) pass_on("", while_stuck);
  if (overflow_) move_to_the_file();
  if (!is_held(options_.passing) && !tail_.empty()) flush_to_server(destination_, kOutput);
} catch (const Error& error) {
  note_failure(error);
}

HeldOutput Relay::take_held() {
  const bool was_held = is_held(std::exchange(options_.passing, Passing::in_lines));
  HeldOutput output{std::exchange(held_, ""), overflow_ ? std::make_shared<Fd>(std::move(overflow_)) : nullptr};
  return was_held && failure_.empty() && !reader_gone_ ? output : HeldOutput();
}

size_t Relay::read_once(const WhileStuck& while_stuck) {
  std::array<char, kBlock> block;
  const size_t size = read_some(fd(), block.data(), block.size(), kOutput);
  if (size == 0) {
    pipe_.read.reset();
    return 0;
  }
  std::string_view bytes(block.data(), size);
  if (options_.on_output) options_.on_output(bytes);
  tail_.append(bytes.substr(size - std::min(size, kTailBytes)));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
  const std::string with_tags = options_.tag.empty() ? "" : tagged(bytes);
  if (!options_.tag.empty()) bytes = with_tags;
  last_byte_ = bytes.back();
  const size_t ready = ready_part(bytes);
  if (ready > 0) pass_on(bytes.substr(0, ready), while_stuck);
  held_.append(bytes.substr(ready));
  // Held output meets no closed pipe, so without this check an endless task would outlive its reader.
  pollfd reader{destination_, 0, 0};
  const bool has_held_before = overflow_ || held_.size() > bytes.size();
  if (has_held_before && poll(&reader, 1, 0) > 0 && (reader.revents & POLLERR) != 0) throw os_error(kOutput, EPIPE);
  if (held_.size() > kBlock) move_to_the_file();
  return size;
}

// A progress bar that is drawn again gets its tag again.
std::string Relay::tagged(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::string_view line = bytes.substr(0, std::min(bytes.find_first_of("\r\n"), bytes.size() - 1) + 1);
    const bool starts_a_line = last_byte_ == '\n' || (last_byte_ == '\r' && line != "\n");
    text.append(starts_a_line ? options_.tag : "").append(line);
    last_byte_ = line.back();
    bytes.remove_prefix(line.size());
  }
  return text;
}

// Returns how many of the bytes can be passed on now.
size_t Relay::ready_part(std::string_view bytes) {
  if (is_held(options_.passing)) return 0;
  if (options_.passing == Passing::as_written) return bytes.size();
  is_binary_ = is_binary_ || (!options_.ends_last_line && bytes.find('\0') != std::string_view::npos);
  if (is_binary_) return 0;
  const size_t lines = bytes.rfind('\n') + 1;
  // A progress bar comes in small writes. A large write that ends in a carriage return has been cut inside a CRLF.
  constexpr size_t kBulk = 4 * kKiB;
  const size_t carriage_return = bytes.find('\r', lines);
  const bool may_be_crlf = carriage_return == bytes.size() - 1 && bytes.size() >= kBulk;
  is_in_a_progress_bar_ =
      (is_in_a_progress_bar_ && lines == 0) || (carriage_return != std::string_view::npos && !may_be_crlf);
  return is_in_a_progress_bar_ ? bytes.size() : lines;
}

void Relay::move_to_the_file() {
  if (!overflow_) overflow_ = temporary_file();
  write_all(overflow_.get(), held_, "its output to a temporary file (TMPDIR says where)");
  held_.clear();
}

void Relay::note_failure(const Error& error) {
  reader_gone_ = error.code() == EPIPE;
  if (!reader_gone_) failure_ = error.what();
}

void Relay::pass_on(std::string_view more, const WhileStuck& while_stuck) {
  const Heartbeat heartbeat(while_stuck);
  std::optional<WriteTurn> turn;
  if (options_.takes_turns) turn.emplace(destination_);
  if (options_.erase_progress && !is_in_a_progress_bar_ && isatty(destination_) != 0)
    write_all(destination_, cli::kEraseLine, kOutput);
  if (const Fd start = std::move(overflow_)) copy_file_to(start.get(), destination_, kOutput);
  write_all(destination_, held_.empty() ? more : std::string_view(std::exchange(held_, "").append(more)), kOutput);
}

}  // namespace tu::run
