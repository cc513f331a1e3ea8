#include "numbered_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "error/error.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "text/text.h"
#include "text/units.h"

namespace tu::pack {
namespace {

constexpr size_t kDigits = 8;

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
  return sformat("{}{:0{}}{}", directory_, index, kDigits, suffix_);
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

// The result is in ascending order. A directory that may be written but not read seems empty.
std::vector<uint64_t> NumberedFiles::numbers_from(uint64_t first) const {
  std::vector<uint64_t> numbers;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(directory_, unreadable)) {
    const std::string name = entry.path().filename();
    const std::string_view digits = std::string_view(name).substr(0, kDigits);
    if (name.size() != kDigits + suffix_.size() || !name.ends_with(suffix_)) continue;
    if (!std::ranges::all_of(digits, is_digit)) continue;
    const auto number = static_cast<uint64_t>(to_integer(digits).value_or(0));
    if (number >= first) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

void NumberedFiles::finish(uint64_t count) const {
  const std::vector<uint64_t> extra = numbers_from(count);
  // Only an unbroken sequence is surely an earlier run's. Another name of eight digits may be a date.
  size_t unbroken = 0;
  while (unbroken < extra.size() && extra[unbroken] == count + unbroken) ++unbroken;
  const auto refuse = [this](uint64_t number, std::string_view mend) {
    return data_error({path_of(number)}, sformat("is not from this stream, but would pass for a part of it; {}", mend));
  };
  if (unbroken > 0 && !overwrite_) throw refuse(count, "--force removes it");
  // The highest goes first, so that an interruption leaves the sequence unbroken.
  for (uint64_t number = count + unbroken; number-- > count;) {
    const std::string path = path_of(number);
    if (unlink(path.c_str()) != 0 && errno != ENOENT) throw os_error("cannot remove " + path);
  }
  if (unbroken < extra.size()) throw refuse(extra[unbroken], "remove it, or use another directory");
}

}  // namespace tu::pack
