#include "executors/held_output_writer.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "cli/program.h"
#include "cli/progress.h"
#include "supervisor/redirections.h"
#include "sys/shared_files.h"

namespace tu::run {

constexpr size_t kBlock = 64 * kKiB;

void consume(const HeldBytes& piece, const std::function<void(std::string_view)>& take) {
  std::array<char, kBlock> block;
  for (off_t done = 0; done < piece.size;) {
    const size_t wanted = std::min<size_t>(block.size(), piece.size - done);
    const ssize_t got = pread(piece.file->get(), block.data(), wanted, piece.start + done);
    if (got <= 0) throw os_error("a temporary file", got < 0 ? errno : EIO);
    take({block.data(), static_cast<size_t>(got)});
    done += got;
  }
  if (piece.size > 0) fallocate(piece.file->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, piece.start, piece.size);
  if (!piece.bytes.empty()) take(piece.bytes);
}

// The task will run again, and must not find the start of its output in a file to which the next run appends.
static void truncate_partial_output(int file, off_t first, off_t most) {
  struct stat info {};
  const bool is_ours =
      fstat(file, &info) == 0 && info.st_size == lseek(file, 0, SEEK_CUR) && info.st_size - first < most;
  if (is_ours && ftruncate(file, first) == 0) lseek(file, first, SEEK_SET);
}

HeldOutputWriter::HeldOutputWriter(int destination)
    : destination_(destination),
      is_stderr_(is_the_same_file(destination, STDERR_FILENO)),
      is_a_terminal_(isatty(destination) != 0) {
  struct stat info {};
  is_a_file_ = fstat(destination, &info) == 0 && S_ISREG(info.st_mode);
}

// Starting a thread would cost a short task more than all the rest of its delivery.
bool HeldOutputWriter::would_not_block(off_t length) const {
  if (is_a_file_) return length <= static_cast<off_t>(kBlock);
  pollfd watched{destination_, POLLOUT, 0};
  return length <= PIPE_BUF && !is_a_terminal_ && poll(&watched, 1, 0) > 0;
}

void HeldOutputWriter::start(std::vector<HeldBytes> pieces) {
  off_t length = 0;
  for (const HeldBytes& piece : pieces) length += piece.length();
  const bool is_quick = would_not_block(length);
  auto write = [pieces = std::move(pieces), progress = progress_, to = destination_, is_a_file = is_a_file_,
                is_stderr = is_stderr_, is_quick] {
    // Supervisors write the tasks' stderr, perhaps to the same file, so we take turns. A small write is atomic.
    std::optional<cli::StderrTurn> own_turn;
    if (!is_quick && is_stderr) own_turn.emplace();
    for (const HeldBytes& piece : pieces) {
      std::optional<WriteTurn> turn;
      if (!is_quick) turn.emplace(to);
      struct stat before {};
      if (is_a_file) fstat(to, &before);
      try {
        consume(piece, [&](std::string_view bytes) {
          write_all(to, bytes, "stdout");
          progress->bytes += std::ssize(bytes);
        });
        if (is_a_file) flush_to_server(to, "stdout");
      } catch (const Error&) {
        if (is_a_file) truncate_partial_output(to, before.st_size, piece.length());
        throw;
      }
      ++progress->pieces;
    }
  };
  if (is_a_terminal_) cli::Progress::erase();
  try {
    is_quick ? write() : work_.start(std::move(write));
  } catch (const Error& error) {
    failure_ = error;
  }
}

size_t HeldOutputWriter::collect() {
  try {
    work_.collect();
  } catch (const Error& error) {
    failure_ = error;
  }
  return progress_->pieces.exchange(0);
}

}  // namespace tu::run
