#include "cache/cache.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <tuple>

#include "cache/seal.h"
#include "cache/snapshot.h"
#include "sys/environment.h"
#include "sys/ids.h"
#include "sys/paths.h"
#include "text/text.h"

namespace tu {
namespace {

constexpr std::string_view kOwnerMd5 = "41403e6d1229edb555a5033747c69433";

bool is_locked(const std::string& path) {
  const Fd file = try_open(path, O_RDONLY);
  return file && flock(file.get(), LOCK_EX | LOCK_NB) != 0;
}

bool is_same_file(const Fd& file, const std::string& path) {
  struct stat held {};
  struct stat named {};
  return fstat(file.get(), &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

// Returns a value that changes whenever the directory gains or loses an entry. Each entry is a directory, and so adds
// to the count of links.
std::string state_of_directory(const std::string& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) throw os_error(path);
  return sformat("{} {}.{}", info.st_nlink, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

// Takes a number and the space after it off the front.
int64_t take_number(std::string_view& text) {
  const size_t end = std::min(text.find(' '), text.size());
  const int64_t number = to_integer(text.substr(0, end)).value_or(0);
  text.remove_prefix(std::min(end + 1, text.size()));
  return number;
}

std::string about(const Cache::Object& object) {
  return sformat("{} {} {} {}", object.bytes, object.hits, object.last_use, object.name);
}

int64_t configured_capacity() {
  const std::string text = env_or("PACK_CACHE_SIZE");
  try {
    return text.empty() ? usable_memory() / 4 : parse_size(text, Bare::refused);
  } catch (const Error& error) {
    throw usage_error(error.what()).at("PACK_CACHE_SIZE");
  }
}

// "." and "dir/.." have no base name of their own.
std::string name_for(const std::string& source) {
  const std::string_view name = base_name(source);
  return is_one_of(name, {".", "..", "/"}) ? "directory" : std::string(name);
}

}  // namespace

Cache::Cache()
    : root_(absolute_path(env_or("PACK_CACHE_DIR", sformat("/dev/shm/taskutils-cache-{}", geteuid())))),
      capacity_(configured_capacity()) {
  claim_private_directory(root_);
  for (const char* part : {"sources", "incoming", "objects", "views"}) make_directories(at(part), 0700);
}

std::string Cache::at(std::string_view part, std::string_view name) const {
  return sformat("{}/{}{}{}", root_, part, name.empty() ? "" : "/", name);
}

Fd Cache::lock_all() const { return locked(open_file(at("lock"), O_RDWR | O_CREAT, 0600), LOCK_EX); }

std::optional<Cache::Object> Cache::read_object(const std::string& id) const {
  const auto text = is_hex(id, 64) ? try_read_file(at("objects", id) + "/about") : std::nullopt;
  if (!text) return std::nullopt;
  std::string_view rest = *text;
  Object object{.id = id, .bytes = take_number(rest), .hits = take_number(rest), .last_use = take_number(rest)};
  object.name = rest;
  object.pinned = is_locked(at("objects", id));
  return object;
}

Cache::Object Cache::object_called(const std::string& id) const {
  if (auto object = read_object(id)) return std::move(*object);
  throw data_error(quote(id) + (is_hex(id, 64) ? " is not in the cache" : " is no id, which has 64 hex digits"));
}

std::vector<Cache::Object> Cache::read_objects() const {
  std::vector<Object> objects;
  for (const std::string& id : list_directory(at("objects"))) {
    if (auto object = read_object(id)) objects.push_back(std::move(*object));
  }
  return objects;
}

std::vector<Cache::Count> Cache::read_counts() const {
  std::vector<Count> counts;
  const std::string text = try_read_file(at("counts")).value_or("");
  for (std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    counts.push_back({.gets = take_number(line), .puts = take_number(line)});
    counts.back().kind = line;
  }
  return counts;
}

Cache::Pin Cache::pin(Object object, const std::string& kind, bool copied) {
  const std::string home = at("objects", object.id);
  Pin pinned{object.id, home + "/data", copied, locked(open_file(home, O_RDONLY), LOCK_SH)};
  object.hits += copied ? 0 : 1;
  object.last_use = since_epoch().count();
  replace_file(home + "/about", about(object));

  std::vector<Count> counts = read_counts();
  auto count = std::ranges::find(counts, printable(kind), &Count::kind);
  if (count == counts.end()) count = counts.insert(count, {printable(kind)});
  ++(copied ? count->puts : count->gets);
  std::string text;
  for (const Count& each : counts) text += sformat("{} {} {}\n", each.gets, each.puts, each.kind);
  replace_file(at("counts"), text);
  return pinned;
}

// Removes the unfinished copies of dead processes, and returns the room that the living ones have claimed.
int64_t Cache::sweep_incoming() {
  int64_t claimed = 0;
  for (const std::string& name : list_directory(at("incoming"))) {
    if (is_locked(at("incoming", name))) {
      claimed += to_integer(split(name, '-').front()).value_or(0);
    } else {
      remove_tree(at("incoming", name));
    }
  }
  return claimed;
}

void Cache::sweep_views() {
  for (const std::string& name : list_directory(at("views"))) {
    if (!is_locked(at("views", name))) remove_tree(at("views", name));
  }
}

void Cache::discard(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) rename_path(at("objects", id), at("incoming", "0-" + random_id()));
  sweep_incoming();
  if (ids.empty()) return;
  unlink(at("used").c_str());
  for (const std::string& name : list_directory(at("sources"))) {
    const std::string source = at("sources", name);
    if (!is_locked(source) && !read_object(try_read_file(source).value_or(""))) unlink(source.c_str());
  }
  sweep_views();
}

// The objects are counted again only if they have changed since the total was noted, as by a process that was killed.
int64_t Cache::used_bytes() const {
  const std::string noted = try_read_file(at("used")).value_or("");
  std::string_view state = noted;
  int64_t bytes = take_number(state);
  if (state == state_of_directory(at("objects"))) return bytes;
  bytes = 0;
  for (const Object& object : read_objects()) bytes += object.bytes;
  note_used(bytes);
  return bytes;
}

void Cache::note_used(int64_t bytes) const {
  replace_file(at("used"), sformat("{} {}", bytes, state_of_directory(at("objects"))));
}

// Evicts nothing unless that will be enough.
void Cache::make_room(int64_t bytes) {
  const int64_t claimed = sweep_incoming();
  int64_t room = capacity_ - claimed - used_bytes();
  // The file system may be smaller than the cache, as in a container. A little of it is kept for the bookkeeping.
  if (struct statvfs space{}; statvfs(root_.c_str(), &space) == 0 && space.f_blocks > 0) {
    room = std::min(room, static_cast<int64_t>(space.f_bavail * space.f_frsize) - claimed - 64 * kKiB);
  }
  if (room >= bytes) return;
  std::vector<Object> objects = read_objects();
  std::ranges::sort(objects, {}, [](const Object& object) { return std::pair(object.hits, object.last_use); });
  // Choosing what to evict costs a look at every object, so a cache of many small objects frees room for the next puts
  // too.
  constexpr int kSpareShare = 16;
  std::vector<std::string> victims;
  for (const Object& object : objects) {
    const bool is_spare =
        victims.size() < objects.size() / kSpareShare && room + object.bytes <= bytes + capacity_ / kSpareShare;
    if (object.pinned || (room >= bytes && !is_spare)) continue;
    victims.push_back(object.id);
    room += object.bytes;
  }
  if (room < bytes) {
    throw Error(ErrorKind::system,
                sformat("{} does not fit in the cache, which can free {}; PACK_CACHE_SIZE sets its size",
                        human_size(bytes), human_size(std::max<int64_t>(room, 0))));
  }
  discard(victims);
}

Cache::Pin Cache::put(const std::string& source, const std::string& kind,
                      const std::function<void(int64_t)>& on_progress) {
  const std::string name = name_for(source);
  const Snapshot snapshot(source);
  const std::string index = at("sources", snapshot.fingerprint());
  Fd turn;
  // An eviction may remove the file between our opening and locking it.
  for (struct stat info{}; !turn || (fstat(turn.get(), &info) == 0 && info.st_nlink == 0);) {
    turn = locked(open_file(index, O_RDWR | O_CREAT, 0600), LOCK_EX);
  }
  Fd all = lock_all();
  if (auto known = read_object(try_read_file(index).value_or(""))) return pin(std::move(*known), kind, false);

  make_room(snapshot.bytes());
  const std::string draft = at("incoming", sformat("{}-{}", snapshot.bytes(), random_id()));
  make_directories(draft + "/as", 0700);
  Fd claim = locked(open_file(draft, O_RDONLY), LOCK_EX);
  all.reset();
  Object object{.bytes = snapshot.bytes(), .name = name};
  try {
    snapshot.wait_until_settled();
    object.id = std::string(kOwnerMd5) + snapshot.copy_to(draft + "/data", on_progress);
    if (Snapshot(source).fingerprint() != snapshot.fingerprint())
      throw data_error({source}, "changed while it was being cached");
    Seal::create(draft);
    replace_file(draft + "/about", about(object));
  } catch (const Error&) {
    all = lock_all();
    remove_tree(draft);
    throw;
  }

  all = lock_all();
  claim.reset();
  if (auto same_content = read_object(object.id)) {
    object = std::move(*same_content);
    remove_tree(draft);
  } else {
    const int64_t used = used_bytes();
    rename_path(draft, at("objects", object.id));
    note_used(used + object.bytes);
  }
  write_all(turn.get(), object.id, index);
  return pin(std::move(object), kind, true);
}

Cache::Pin Cache::get(const std::string& id, const std::string& kind) {
  Fd all = lock_all();
  const Object object = object_called(id);
  Pin pinned = pin(object, kind, false);
  all.reset();
  const std::string named = sformat("{}/as/{}", at("objects", id), object.name);
  if (!change_links(pinned, [&] { link_tree(pinned.path, named); }))
    throw data_error(quote(id) + " was changed in the cache, and has been removed; put it again");
  pinned.path = named;
  return pinned;
}

// Only the object's own lock is held meanwhile, because its content may have to be read.
bool Cache::change_links(const Pin& pin, const std::function<void()>& change) {
  const std::string home = at("objects", pin.id);
  const Seal seal(home, std::string_view(pin.id).substr(kOwnerMd5.size()));
  // A fresh copy may have taken the place of the one that was pinned.
  if (!is_same_file(pin.lock, home)) return false;
  if (seal.is_intact()) {
    change();
    seal.renew();
  } else {
    const Fd all = lock_all();
    discard({pin.id});
  }
  return seal.is_intact();
}

Cache::Pin Cache::make_view_home(std::string_view key) {
  const Fd all = lock_all();
  sweep_views();
  for (int attempt = 0;; ++attempt) {
    const std::string home = at("views", stable_id({key, std::to_string(attempt)}));
    if (mkdir(home.c_str(), 0700) == 0) return {.path = home, .lock = locked(open_file(home, O_RDONLY), LOCK_SH)};
    if (errno != EEXIST) throw os_error(home);
  }
}

std::vector<Cache::Object> Cache::list() {
  const Fd all = lock_all();
  sweep_incoming();
  return read_objects();
}

void Cache::remove(const std::vector<std::string>& ids) {
  const Fd all = lock_all();
  const std::set<std::string> distinct(ids.begin(), ids.end());
  for (const std::string& id : distinct) {
    if (object_called(id).pinned) throw data_error(id + " is pinned by a running task");
  }
  discard({distinct.begin(), distinct.end()});
}

size_t Cache::clear() {
  const Fd all = lock_all();
  const std::vector<Object> objects = read_objects();
  std::vector<std::string> victims;
  for (const Object& object : objects) {
    if (!object.pinned) victims.push_back(object.id);
  }
  discard(victims);
  unlink(at("counts").c_str());
  return objects.size() - victims.size();
}

std::vector<Cache::Count> Cache::counts() {
  const Fd all = lock_all();
  std::vector<Count> sorted = read_counts();
  std::ranges::sort(sorted, {}, &Count::kind);
  return sorted;
}

}  // namespace tu
