#include "engine/ordered_output.h"

#include <unistd.h>

#include <array>

#include "cli/program.h"
#include "cli/progress.h"

namespace tu::run {

constexpr std::string_view kSpool = "a temporary file (TMPDIR says where)";

std::string OrderedOutput::capture(TaskId task) {
  Fd& file = running_[task];
  if (!file) file = temporary_file();
  return shared_path(file);
}

void OrderedOutput::finish(TaskId task, Tally& tally) {
  const auto file = running_.extract(task);
  if (!file || failed_) return;
  try {
    copy_file_to(file.mapped().get(), spool_->file.get(), kSpool);
  } catch (const Error& error) {
    tally.note_system_error(error.what());
  }
  const off_t start = std::exchange(spooled_, lseek(spool_->file.get(), 0, SEEK_CUR));
  if (spooled_ > start) waiting_[task] = {start, spooled_};
}

void OrderedOutput::Spool::write(Piece piece, int destination) {
  std::array<char, 65536> block;
  for (off_t at = piece.start; at < piece.end;) {
    const ssize_t got = pread(file.get(), block.data(), std::min<size_t>(block.size(), piece.end - at), at);
    if (got <= 0) throw os_error(kSpool, EIO);
    write_all(destination, {block.data(), static_cast<size_t>(got)}, "stdout");
    at += got;
    written += got;
  }
  fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, piece.start, piece.end - piece.start);
}

void OrderedOutput::advance(TaskId first_unfinished, Tally& tally) try {
  writing_.collect();
  if (writing_.busy() || failed_) return;
  std::vector<Piece> pieces;
  while (!waiting_.empty() && waiting_.begin()->first < first_unfinished) {
    pieces.push_back(waiting_.extract(waiting_.begin()).mapped());
  }
  if (pieces.empty()) return;
  cli::Progress::erase();
  writing_.start([spool = spool_, pieces = std::move(pieces), destination = destination_] {
    for (const Piece piece : pieces) spool->write(piece, destination);
  });
} catch (const Error& error) {
  failed_ = true;
  tally.note_write_error(error);
}

void OrderedOutput::close(Tally& tally) {
  constexpr int kPatienceMs = 1000;
  for (advance(SIZE_MAX, tally); writing_.busy(); advance(SIZE_MAX, tally)) {
    const off_t before = spool_->written;
    if (readable(writing_.fd(), kPatienceMs) || spool_->written > before) continue;
    return cli::warn(sformat("stdout is not being read, so up to {} of output is lost; --resume will not make it again",
                             human_size(spooled_ - before)));
  }
}

}  // namespace tu::run
