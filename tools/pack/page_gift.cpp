#include "page_gift.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>
#include <memory>

#include "sys/fd.h"
#include "text/units.h"

namespace tu::pack {
namespace {

constexpr size_t kHugePage = 2 * kMiB;

// Twice a huge page's size, so that an aligned one lies inside.
constexpr size_t kMapped = 2 * kHugePage;

struct Unmap {
  void operator()(void* mapping) const { munmap(mapping, kMapped); }
};

// Touching the first byte brings in the second half too only if the page is a huge one.
bool make_huge(char* page) {
  if (madvise(page, kHugePage, MADV_HUGEPAGE) != 0) return false;
  *static_cast<volatile char*>(page) = 0;
  unsigned char is_resident = 0;
  return mincore(page + kHugePage / 2, 1, &is_resident) == 0 && (is_resident & 1) != 0;
}

}  // namespace

size_t give_to_pipe(int from, int to, uint64_t size, std::string_view from_name) {
  if (size < kHugePage / 2 || fcntl(to, F_GETPIPE_SZ) < 0) return 0;
  void* start = mmap(nullptr, kMapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return 0;
  const std::unique_ptr<void, Unmap> mapping(start);
  size_t room = kMapped;
  auto* page = static_cast<char*>(std::align(kHugePage, kHugePage, start, room));
  if (!make_huge(page)) return 0;

  const size_t got = read_some(from, page, std::min<uint64_t>(size, kHugePage), from_name);
  for (size_t given = 0; given < got;) {
    const iovec rest{page + given, got - given};
    const ssize_t taken = vmsplice(to, &rest, 1, 0);
    if (taken <= 0) {
      write_all(to, {page + given, got - given}, "stdout");  // this waits, or says what is wrong
      break;
    }
    given += static_cast<size_t>(taken);
  }
  return got;
}

}  // namespace tu::pack
