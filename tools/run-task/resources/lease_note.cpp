#include "resources/lease_note.h"

#include <sys/file.h>
#include <unistd.h>

#include "sys/paths.h"

namespace tu::run {

LeaseNote::~LeaseNote() {
  if (file_) unlink(path_.c_str());
}

void LeaseNote::write(const std::string& directory, const std::string& id, LeaseState state) {
  if (!file_) {
    path_ = sformat("{}/{}{}", directory, kPrefix, id);
    file_ = try_open(path_, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600);
    flock(file_.get(), LOCK_EX);
  }
  state.pid = getpid();
  state.since = since_epoch();
  std::string line;
  JsonWriter(line).value(state);
  line += '\n';
  [[maybe_unused]] const ssize_t written = ::write(file_.get(), line.data(), line.size());
}

Strings live_lease_notes(const std::string& directory) {
  Strings notes;
  for (const std::string& name : list_directory(directory)) {
    const std::string path = sformat("{}/{}", directory, name);
    const Fd file = name.starts_with(LeaseNote::kPrefix) ? try_open(path, O_RDONLY) : Fd();
    const std::string text = file ? read_rest(file.get(), path) : "";
    if (!text.ends_with('\n')) continue;
    if (flock(file.get(), LOCK_SH | LOCK_NB) == 0) {
      unlink(path.c_str());
    } else {
      notes.emplace_back(split(trim(text), '\n').back());
    }
  }
  return notes;
}

}  // namespace tu::run
