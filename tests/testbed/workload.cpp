// A program whose use of memory and CPU is known: workload SHAPE AMOUNT [FILE]. Amounts are MiB, or ms for "burn".
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>

namespace {

constexpr size_t kMiB = size_t{1} << 20;

char* touch(size_t mebibytes, int sharing = MAP_PRIVATE) {
  void* memory = mmap(nullptr, mebibytes * kMiB, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) _exit(2);
  return static_cast<char*>(std::memset(memory, 1, mebibytes * kMiB));
}

void read_through(const volatile char* memory, size_t mebibytes) {
  for (size_t at = 0; at < mebibytes * kMiB; at += 4096) static_cast<void>(memory[at]);
}

// What is being measured is a state that lasts, so here a pause is the workload.
void hold() { usleep(700'000); }

// Each child does `work`; all then hold their memory together, and end together.
template <class Work>
void in_children(int count, const Work& work) {
  std::array<int, 2> busy{};
  std::array<int, 2> release{};
  if (pipe(busy.data()) != 0 || pipe(release.data()) != 0) _exit(2);
  char byte = 0;
  for (int i = 0; i < count; ++i) {
    if (fork() != 0) continue;
    close(release[1]);
    work();
    close(busy[1]);
    _exit(static_cast<int>(read(release[0], &byte, 1)));
  }
  close(busy[1]);
  if (read(busy[0], &byte, 1) != 0) _exit(2);
  hold();
  close(release[1]);
  while (wait(nullptr) > 0) {
  }
}

void burn(size_t milliseconds) {
  for (timespec used{}; static_cast<size_t>(used.tv_sec * 1000 + used.tv_nsec / 1'000'000) < milliseconds;) {
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string shape = argv[1];
  const size_t amount = std::strtoul(argv[2], nullptr, 10);
  if (shape == "brief") {
    touch(amount);
  } else if (shape == "late-spike") {
    hold();
    touch(amount);
  } else if (shape == "three-children") {
    in_children(3, [amount] { touch(amount); });
  } else if (shape == "forked") {
    touch(amount);
    in_children(4, [] {});
  } else if (shape == "forked-and-written") {
    char* memory = touch(amount);
    in_children(2, [=] { std::memset(memory, 2, amount * kMiB); });
  } else if (shape == "forked-and-written-late") {
    char* memory = touch(amount);
    in_children(4, [=] {
      hold();
      for (size_t at = 0; at < amount * kMiB; at += 4096) memory[at] = 2;
      hold();
    });
  } else if (shape == "forked-and-churning") {  // its many faults copy nothing
    touch(amount);
    in_children(3, [] {
      for (int i = 0; i < 500; ++i) munmap(touch(1), kMiB);
    });
  } else if (shape == "shared") {
    const char* memory = touch(amount, MAP_SHARED);
    in_children(3, [=] { read_through(memory, amount); });
  } else if (shape == "mapped" && argc > 3) {
    read_through(static_cast<char*>(mmap(nullptr, amount * kMiB, PROT_READ, MAP_PRIVATE, open(argv[3], O_RDONLY), 0)),
                 amount);
    hold();
  } else if (shape == "keep" || shape == "keep-hidden") {  // until stdin ends
    if (shape == "keep-hidden") prctl(PR_SET_DUMPABLE, 0);
    touch(amount);
    char byte = '\n';
    if (write(STDOUT_FILENO, &byte, 1) != 1) return 2;
    while (read(STDIN_FILENO, &byte, 1) > 0) {
    }
  } else if (shape == "keep-forked") {
    touch(amount);
    if (fork() == 0) execlp("cat", "cat", nullptr);
    const bool parent = fork() != 0;
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    while (parent && wait(nullptr) > 0) {
    }
  } else if (shape == "burn") {
    burn(amount);
  } else {
    return 2;
  }
  _exit(0);
}
