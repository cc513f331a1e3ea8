// One user's cache of files and directories in the node's shared memory.
//
//   lock                 held for every look or change, but not during a copy
//   sources/FINGERPRINT  the id of what that source held; locked by whoever is copying it
//   incoming/BYTES-X/    a copy being made, which takes up its room; locked by its maker
//   objects/ID/          data, about (size, hits, name), seal, and as/NAME for get(); share-locked while pinned
//   views/X/             one task's View; locked while in use
//   used                 the bytes of all objects, with the state of objects/ for which that holds
//   counts               gets and puts by kind
//
// An object appears and disappears by one rename, so a killed process leaves nothing half visible.
#pragma once

#include <functional>

#include "error/error.h"
#include "sys/fd.h"

namespace tu {

class Cache {
 public:
  // The object stays for as long as this lives.
  struct Pin {
    std::string id;
    std::string path;
    bool copied = false;
    Fd lock;
  };
  struct Object {
    std::string id;
    int64_t bytes = 0;
    int64_t hits = 0;
    std::string name;
    int64_t last_use = 0;
    bool pinned = false;
  };
  struct Count {
    std::string kind;
    int64_t gets = 0;
    int64_t puts = 0;
  };

  // Opens the cache that PACK_CACHE_DIR and PACK_CACHE_SIZE describe.
  Cache();

  // Copies `source` in, unless it is here already and has not changed. `kind` is who asks, for the counts.
  // The pin's path is the object's own data, which only change_links() should hand on.
  Pin put(const std::string& source, const std::string& kind, const std::function<void(int64_t)>& on_progress = {});
  // The pin's path has the object's name.
  Pin get(const std::string& id, const std::string& kind);
  // Checks that the object holds what was put in, and then calls `change`, which may make or remove hard links to it.
  // If the object has been changed, this evicts it instead, even while it is pinned, and returns false.
  bool change_links(const Pin& pin, const std::function<void()>& change);
  // A new, empty directory, which is swept away once the pin is gone.
  Pin make_view_home(std::string_view key);

  std::vector<Object> list();
  // Removes them all, or throws and removes none.
  void remove(const std::vector<std::string>& ids);
  // Returns how many objects stay because they are pinned.
  size_t clear();
  std::vector<Count> counts();

  const std::string& directory() const { return root_; }
  int64_t capacity() const { return capacity_; }

 private:
  std::string at(std::string_view part, std::string_view name = "") const;
  Fd lock_all() const;
  // The caller of these must hold the cache's lock.
  std::optional<Object> read_object(const std::string& id) const;
  Object object_called(const std::string& id) const;
  std::vector<Object> read_objects() const;
  std::vector<Count> read_counts() const;
  Pin pin(Object object, const std::string& kind, bool copied);
  int64_t sweep_incoming();
  void sweep_views();
  int64_t used_bytes() const;
  void note_used(int64_t bytes) const;
  void make_room(int64_t bytes);
  void discard(const std::vector<std::string>& ids);

  std::string root_;
  int64_t capacity_;
};

// Every id is the MD5 of this owner, in Scaler's form for a client, and then the hash of the content.
constexpr std::string_view kCacheOwner = "Client|taskutils|00000000000000000000000000000000";

}  // namespace tu
