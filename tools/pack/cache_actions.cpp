#include "cache_actions.h"

#include "cache/cache.h"
#include "cli/program.h"
#include "cli/progress.h"
#include "io/output.h"
#include "text/text.h"

namespace tu::pack {
namespace {

std::string put(Cache& cache, const std::string& path, const std::string& kind) {
  cli::Progress progress;
  const auto show = [&](int64_t done) {
    if (progress.due()) progress.show(sformat("pack-cache: {}: {}", path, human_size(done)));
  };
  // A copy that has been changed is evicted, and the next round makes it again.
  for (;;) {
    const Cache::Pin pin = cache.put(path, kind, show);
    if (cache.change_links(pin, [] {})) return pin.id;
  }
}

void print_stats(Cache& cache, Output& out) {
  const std::vector<Cache::Object> objects = cache.list();
  int64_t used = 0;
  for (const Cache::Object& object : objects) used += object.bytes;
  out << sformat("directory\t{}\nobjects\t{}\nbytes\t{}\ncapacity\t{}\n\nkind\tgets\tputs\n",
                 printable(cache.directory()), objects.size(), used, cache.capacity());
  for (const Cache::Count& count : cache.counts()) out << sformat("{}\t{}\t{}\n", count.kind, count.gets, count.puts);
}

}  // namespace

void run_cache_action(const CacheOptions& options) {
  Cache cache;
  Output out;
  for (const std::string& operand : options.operands) {
    if (options.action == "put") out << put(cache, operand, options.kind) << '\n';
    if (options.action == "path") out << cache.get(operand, options.kind).path << '\n';
    out.flush();
  }
  if (options.action == "list") {
    for (const Cache::Object& object : cache.list()) {
      out << sformat("{}\t{}\t{}\t{}\t{}\n", object.id, object.bytes, object.hits, object.pinned ? "pinned" : "-",
                     printable(object.name));
    }
  } else if (options.action == "remove") {
    cache.remove(options.operands);
  } else if (options.action == "clear") {
    if (const size_t kept = cache.clear()) cli::warn("kept " + counted(kept, "pinned object"));
  } else if (options.action == "stats") {
    print_stats(cache, out);
  }
  out.flush();
}

}  // namespace tu::pack
