#include "numbered_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "error/error.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "text/text.h"

namespace tu::pack {
namespace {

Error exists(const std::string& path) { return data_error({path}, "exists; --force overwrites it"); }

}  // namespace

NumberedFiles::NumberedFiles(std::string directory, std::string suffix, bool overwrite)
    : directory_(std::move(directory)), suffix_(std::move(suffix)), overwrite_(overwrite) {
  make_directories(directory_);
  if (!directory_.ends_with('/')) directory_ += '/';
  draft_ = sformat("{}.unpack-{}", directory_, random_id());
}

NumberedFiles::~NumberedFiles() { unlink(draft_.c_str()); }

// All names have one length, so a glob sorts them in any locale.
std::string NumberedFiles::path_of(uint64_t index) const {
  if (index >= 100'000'000) throw data_error("more buffers than the limit of 100000000 files");
  return sformat("{}{:08}{}", directory_, index, suffix_);
}

int NumberedFiles::begin(uint64_t index) {
  path_ = path_of(index_ = index);
  if (struct stat info{}; !overwrite_ && lstat(path_.c_str(), &info) == 0) throw exists(path_);
  file_ = open_file(draft_, O_WRONLY | O_CREAT | O_EXCL);
  return file_.get();
}

void NumberedFiles::commit(uint64_t end) {
  if (close(file_.release()) != 0) throw os_error("cannot write " + path_);
  // link() never replaces a file; where there are no links, begin()'s check has to do.
  const bool linked = !overwrite_ && link(draft_.c_str(), path_.c_str()) == 0;
  if (!overwrite_ && !linked && errno == EEXIST) throw exists(path_);
  if (linked ? unlink(draft_.c_str()) != 0 : std::rename(draft_.c_str(), path_.c_str()) != 0) throw os_error(path_);
  committed_.emplace_back(index_, end);
}

size_t NumberedFiles::withdraw_beyond(uint64_t offset) {
  size_t count = 0;
  for (; !committed_.empty() && committed_.back().second > offset; committed_.pop_back(), ++count) {
    unlink(path_of(committed_.back().first).c_str());
  }
  return count;
}

}  // namespace tu::pack
