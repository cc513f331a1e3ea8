#include "history/wait.h"

#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <thread>

#include "cli/program.h"
#include "record/last_attempt.h"
#include "record/record_reader.h"
#include "text/text.h"

namespace tu::profile {
namespace {

class Watcher {
 public:
  Watcher(const Selection& selection, const Strings& names) : selection_(selection), reader_(selection.strict) {
    for (const std::string& name : names) attempts_[name];
  }

  void read_line(std::string_view line, const Location& where) {
    reader_.read_line(line, where, [this](const Record& record) {
      const auto awaited = attempts_.find(record.name);
      if (awaited != attempts_.end() && is_selected(selection_, record)) awaited->second.note(record);
    });
  }

  // Reads the complete lines that the file has gained since the last call.
  void read_more(const std::string& path) {
    struct stat info {};
    Followed& followed = files_[path];
    if (stat(path.c_str(), &info) != 0 || (info.st_size == followed.size && info.st_ino == followed.inode)) return;
    if (info.st_size < followed.size || info.st_ino != followed.inode) followed = {};
    followed.size = info.st_size;
    followed.inode = info.st_ino;
    auto file = std::make_unique<FileSource>(path);
    lseek(file->fd(), followed.offset, SEEK_SET);
    TextInput input(std::move(file), path);
    off_t taken = 0;
    for (BufferedSource& text = input.bytes(); text.buffered().find('\n') != std::string_view::npos || text.fill();) {
      const size_t end = text.buffered().find('\n');
      if (end == std::string_view::npos) continue;
      read_line(text.buffered().substr(0, end), {path, ++followed.lines});
      text.consume(end + 1);
      taken += static_cast<off_t>(end + 1);
    }
    // Offsets into decoded text mean nothing in a compressed file, which is read whole each time it changes.
    followed.offset = input.is_verbatim() ? followed.offset + taken : 0;
    if (followed.offset == 0) followed.lines = 0;
    if (const std::string_view rest = trim(input.bytes().buffered()); rest.ends_with('}') && !selection_.strict)
      read_unfinished(rest);
  }

  Strings unfinished() const {
    Strings names;
    for (const auto& [name, attempt] : attempts_) {
      if (!attempt.is_final()) names.push_back(quote(name));
    }
    return names;
  }

  int report_outcomes() const {
    if (const std::string warning = reader_.warning(); !warning.empty()) cli::warn(warning);
    int status = 0;
    for (const auto& [name, attempt] : attempts_) {
      if (attempt.ok()) continue;
      cli::say(sformat("{}: {}", printable(name),
                       attempt.status == Status::unknown ? "no status" : status_name(attempt.status)));
      status = 1;
    }
    return status;
  }

 private:
  struct Followed {
    off_t size = -1;
    ino_t inode = 0;
    off_t offset = 0;
    uint64_t lines = 0;
  };

  // A last line with no newline may still be being written, so it draws no warning if it is not a record.
  void read_unfinished(std::string_view line) {
    RecordReader().read_line(line, {}, [this, line](const Record& record) {
      if (record.requested.ranks.value_or(1) == 1) read_line(line, {});
    });
  }

  const Selection& selection_;
  RecordReader reader_;
  std::map<std::string, LastAttempt> attempts_;
  std::map<std::string, Followed> files_;
};

}  // namespace

// This polls, because a log is often written from other hosts, which no notification would report.
int wait_for_tasks(const Selection& selection, const Strings& names, std::optional<Micros> timeout) {
  using namespace std::chrono_literals;
  Watcher watcher(selection, names);
  const std::string& path = selection.files.front();
  if (struct stat info{}; path == "-" || (stat(path.c_str(), &info) == 0 && S_ISFIFO(info.st_mode))) {
    if (timeout) throw usage_error("--timeout needs a file; around a pipe, use timeout(1)");
    for (TextInput input(path); !watcher.unfinished().empty();) {
      const auto line = input.next_line();
      if (!line)
        throw data_error({input.name()},
                         "the input ended before the last attempt of " + join(watcher.unfinished(), ", "));
      watcher.read_line(*line, input.where());
    }
    return watcher.report_outcomes();
  }
  const Clock::time_point start = Clock::now();
  for (;;) {
    for (const std::string& file : log_files(path)) watcher.read_more(file);
    if (watcher.unfinished().empty()) return watcher.report_outcomes();
    const Micros waited = micros(Clock::now() - start);
    if (timeout && waited >= *timeout) {
      cli::say("the timeout passed while still waiting for " + join(watcher.unfinished(), ", "));
      return 124;
    }
    std::this_thread::sleep_for(
        std::min(std::clamp<Micros>(waited / 20, 10ms, 2s), timeout.value_or(waited + 2s) - waited));
  }
}

}  // namespace tu::profile
