#include "cache/seal.h"

#include <sys/file.h>
#include <unistd.h>

#include "cache/snapshot.h"
#include "error/error.h"
#include "sys/heartbeat.h"
#include "sys/paths.h"

namespace tu {

Fd locked(Fd file, int how) {
  while (flock(file.get(), how) != 0) {
    if (!was_interrupted()) throw os_error("cannot lock the cache");
  }
  return file;
}

void Seal::create(const std::string& home) {
  const Snapshot data(home + "/data");
  replace_file(home + "/seal", data.write_stamp() + data.fingerprint());
}

Seal::Seal(std::string home, std::string_view hash)
    : home_(std::move(home)), file_(try_open(home_ + "/seal", O_RDWR | O_CREAT, 0600)) {
  if (!file_ && errno == ENOENT) return;  // another process has found the object spoiled
  if (!file_) throw os_error(home_);
  file_ = locked(std::move(file_), LOCK_EX);
  const std::string noted = read_rest(file_.get(), home_);
  try {
    const Snapshot data(home_ + "/data");
    write_stamp_ = data.write_stamp();
    is_intact_ = noted == write_stamp_ + data.fingerprint() || data.content_hash() == hash;
  } catch (const Error&) {
    is_intact_ = false;  // a file has been removed or made unreadable
  }
}

// The write stamp is the one that was checked, so a write since then shows at the next check.
void Seal::renew() const {
  const std::string stamps = write_stamp_ + Snapshot(home_ + "/data").fingerprint();
  lseek(file_.get(), 0, SEEK_SET);
  write_all(file_.get(), stamps, "to the cache");
}

}  // namespace tu
