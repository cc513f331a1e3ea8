// The history of a large log is kept beside it, so that a resume reads only the records that are new.
//
// The cache is a checksum and then the wire format, which only the program that wrote it can read. So the checksum also
// covers that program's identity. Whatever does not fit is ignored, and the log is read from its start.
#include <sys/stat.h>
#include <unistd.h>

#include "fingerprint/log_places.h"
#include "host/wire.h"
#include "resume/history.h"
#include "resume/log_bookmark.h"
#include "resume/log_reader.h"
#include "sys/ids.h"
#include "sys/paths.h"

namespace tu::run {
namespace {

// A smaller log is parsed in a few milliseconds.
constexpr int64_t kSmallestCachedLog = 2 * kMiB;

std::string checksum_of(std::string_view body) {
  struct stat program {};
  if (stat("/proc/self/exe", &program) != 0) return random_id();
  return Digest().add_field(stamp_of_file(program)).add(body).hex();
}

}  // namespace

// Calls wire::transfer() on all that a history consists of.
void History::transfer(const auto& copy) {
  const auto as_a_list = [&copy]<class Item>(auto& container, std::vector<Item> items) {
    items.assign(container.begin(), container.end());
    wire::transfer(items, copy);
    if (container.empty()) container.insert(items.begin(), items.end());
  };
  wire::transfer(pasts_, copy);
  for (Node task = 0; task < pasts_.size(); ++task) {
    std::string name(task < names_.size() ? names_[task] : "");
    wire::transfer(name, copy);
    if (task == names_.size()) names_.intern(name);
  }
  as_a_list(left_, std::vector<std::pair<Node, Fingerprints>>());
  as_a_list(last_tries_, std::vector<std::pair<Node, Record>>());
  as_a_list(parents_, std::vector<uint64_t>());
  wire::transfer(place_, copy);
  wire::transfer(warning_, copy);
  wire::transfer(subgraph_files_, copy);
  wire::transfer(ids_, copy);
}

void History::load(const std::string& path, LogBookmark& bookmark) {
  constexpr size_t kChecksumSize = 32;
  const std::string bytes = read_tail(path, SIZE_MAX);
  std::string_view body = std::string_view(bytes).substr(std::min(bytes.size(), kChecksumSize));
  if (!bytes.starts_with(checksum_of(body))) return;
  const auto take = [&body](char* piece, size_t size) { body.remove_prefix(body.copy(piece, size)); };
  wire::transfer(bookmark, take);
  transfer(take);
}

// If the cache cannot be written, the next run only takes longer.
void History::store(const std::string& path, const LogBookmark& bookmark) try {
  std::string body = wire::encode(bookmark);
  transfer([&body](const char* piece, size_t size) { body.append(piece, size); });
  mkdir(path.substr(0, path.rfind('/')).c_str(), 0777);
  replace_file(path, body.insert(0, checksum_of(body)));
} catch (const Error&) {
  unlink(path.c_str());
}

History History::read(const std::string& log_path, bool leaves_a_cpu_free) {
  History history;
  const auto note = [&history](Record& record) { history.note(record); };
  if (size_of_log(log_path) < kSmallestCachedLog) {
    history.warning_ = each_record(log_path, note, leaves_a_cpu_free);
    return history;
  }
  const std::string cache = cache_directory(log_path) + "/history";
  LogBookmark bookmark;
  history.load(cache, bookmark);
  const LogBookmark before = bookmark;
  // A warning names a line by its number, which only a reading from the start can know.
  if (RecordReader reader;
      before.parts.empty() || !bookmark.read_on(log_path, reader, note) || !reader.warning().empty()) {
    history = {};
    bookmark = {};
    RecordReader anew;
    bookmark.read_on(log_path, anew, note);
    history.warning_ = anew.warning();
  }
  if (bookmark.parts != before.parts) history.store(cache, bookmark);
  return history;
}

}  // namespace tu::run
