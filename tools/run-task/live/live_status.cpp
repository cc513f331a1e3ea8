#include "live/live_status.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "fingerprint/range_lock.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "sys/shared_files.h"

namespace tu::run {

using namespace std::chrono_literals;

// Snapshots are this many times their cost apart, within limits.
constexpr int kIntervalPerCost = 100;

LiveStatus::LiveStatus(std::string log_path, const Roster& roster, Activities activities, bool cancellable)
    : log_path_(std::move(log_path)), roster_(roster), activities_(std::move(activities)), cancellable_(cancellable) {}

LiveStatus::~LiveStatus() {
  if (stem_.empty()) return;
  unlink((stem_ + ".now").c_str());
  unlink((stem_ + ".cancel").c_str());
  // NFS would keep an open file under another name, and the directory could then not be removed.
  if (is_shared(tasks_file_.get())) tasks_file_.reset();
  unlink((stem_ + ".tasks").c_str());
  rmdir(stem_.substr(0, stem_.rfind('/')).c_str());
}

char LiveStatus::state(size_t task) const {
  const char noted = task < states_.size() ? states_[task] : kBlocked;
  return noted != kBlocked || (task < roster_.known() && roster_.is_open(task)) ? noted : kOver;
}

void LiveStatus::set_state(size_t task, char state) {
  if (task >= states_.size()) states_.resize(task + 1, kBlocked);
  states_[task] = state;
  has_news_ = true;
}

Clock::time_point LiveStatus::next_snapshot() const { return written_ + (has_news_ ? interval_ : kHeartbeat); }

int LiveStatus::milliseconds_to_wait() const {
  if (log_path_.empty()) return -1;
  const auto left = std::min(next_snapshot(), next_look_) - Clock::now();
  return static_cast<int>(std::max<int64_t>(0, std::chrono::ceil<std::chrono::milliseconds>(left).count()));
}

CancelRequests LiveStatus::update() {
  const Clock::time_point now = Clock::now();
  if (log_path_.empty()) return {};
  if (now >= next_snapshot()) {
    try {
      write_snapshot();
    } catch (const Error&) {
      // The directory may be read-only, or have been removed with the log. It is tried again from the start.
      tasks_file_.reset();
      written_ = now;
      interval_ = kHeartbeat;
    }
  }
  if (now < next_look_) return {};
  next_look_ = now + std::clamp<Micros>(micros(now - started_) / 50, 100ms, 1s);
  return cancellable_ && tasks_file_ ? read_requests() : CancelRequests();
}

void LiveStatus::open() {
  struct stat log {};
  if (!status_of(log_path_, log) || !(S_ISREG(log.st_mode) || S_ISDIR(log.st_mode))) throw os_error(log_path_);
  const std::string directory = live_directory(log_path_);
  if (stem_.empty()) stem_ = sformat("{}/{}", directory, random_id());
  // A run that is ending removes the directory if it is empty.
  for (int tries = 0; tries < 5 && !tasks_file_; ++tries) {
    mkdir(directory.c_str(), 0777);
    tasks_file_ = try_open(stem_ + ".tasks", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, log.st_mode & 0644);
  }
  if (!tasks_file_) throw os_error(directory);
  // This kind of lock belongs to the process, so its children do not inherit it.
  struct flock lock = byte_range(F_WRLCK, 0, 1);
  fcntl(tasks_file_.get(), F_SETLK, &lock);
  if (cancellable_) open_file(stem_ + ".cancel", O_WRONLY | O_CREAT | O_NOFOLLOW, 0600);
  RunIdentity identity = RunIdentity::ours();
  identity.start = since_epoch() - micros(Clock::now() - started_);
  std::string line;
  JsonWriter(line).value(identity);
  write_all(tasks_file_.get(), line + '\n', stem_);
  listed_ = 0;
}

void LiveStatus::extend_roster() {
  std::string lines;
  for (; listed_ < roster_.known(); ++listed_) {
    const std::span<const Node> dependants = roster_.dependants_of(listed_);
    JsonWriter(lines).value(RosterEntry{roster_.name_of(listed_), {dependants.begin(), dependants.end()}});
    lines += '\n';
    if (lines.size() > kMiB) write_all(tasks_file_.get(), std::exchange(lines, ""), stem_);
  }
  write_all(tasks_file_.get(), lines, stem_);
}

void LiveStatus::write_snapshot() {
  if (!tasks_file_) open();
  extend_roster();
  const Clock::time_point start = Clock::now();
  Snapshot snapshot{.shortages = shortages_, .activities = activities_(), .time = since_epoch()};
  for (size_t task = 0; task < listed_; ++task) snapshot.states += state(task);
  for (const Activity& activity : snapshot.activities) snapshot.started.push_back(static_cast<int>(activity.task));
  std::string text;
  JsonWriter(text).value(snapshot);
  struct stat roster {};
  fstat(tasks_file_.get(), &roster);
  write_all(open_file(stem_ + ".new", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, roster.st_mode & 0644).get(), text,
            stem_);
  // Renaming over a file would make ext4 write the new one to the disk at once.
  unlink((stem_ + ".now").c_str());
  rename_path(stem_ + ".new", stem_ + ".now");
  has_news_ = false;
  written_ = Clock::now();
  interval_ = std::clamp<Micros>(micros(written_ - start) * kIntervalPerCost, 100ms, listed_ < 10'000 ? 200ms : 1000ms);
}

CancelRequests LiveStatus::read_requests() {
  CancelRequests requests;
  // Opening it again makes a network file system ask its server.
  const Fd file = try_open(stem_ + ".cancel", O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat info {};
  if (fstat(file.get(), &info) != 0 || info.st_uid != geteuid() || !S_ISREG(info.st_mode)) return requests;
  std::string text(std::max<size_t>(info.st_size, requests_read_) - requests_read_, '\0');
  text.resize(std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), static_cast<off_t>(requests_read_))));
  text.resize(text.rfind('\n') + 1);
  requests_read_ += text.size();
  for (const std::string_view line : split(text, '\n')) {
    requests.all = requests.all || line == "all";
    if (const int64_t task = to_integer(line).value_or(-1); task >= 0) requests.tasks.push_back(task);
  }
  return requests;
}

}  // namespace tu::run
