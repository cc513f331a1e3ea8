#include "observer/tracee.h"

#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "observer/path_walk.h"

namespace tu::run {

// PTRACE_GET_SYSCALL_INFO needs Linux 5.3, and registers differ by architecture, but /proc/PID/syscall works
// everywhere.
void Tracee::read_arguments() {
  if (!call_file_) call_file_ = Fd(open(proc("syscall").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (pread(call_file_.get(), text.data(), text.size() - 1, 0) <= 0) throw os_error(proc("syscall"));
  // The call's number in decimal comes first, and then its arguments in hexadecimal.
  char* rest = text.data();
  std::strtol(rest, &rest, 10);
  for (uint64_t& argument : arguments_) argument = std::strtoull(rest, &rest, 16);
}

std::string Tracee::bytes_at(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  const iovec ours{bytes.data(), size};
  const iovec theirs{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  const ssize_t got = process_vm_readv(id_, &ours, 1, &theirs, 1, 0);
  if (got < 0 && errno != EFAULT) throw os_error(proc("mem"));
  bytes.resize(std::max<ssize_t>(got, 0));
  return bytes;
}

std::string Tracee::string_at(uint64_t address) const {
  // An aligned piece of this size never reaches into the next page, which may not be mapped.
  constexpr size_t kPiece = 512;
  std::string text;
  while (address != 0 && text.size() < PATH_MAX) {
    const uint64_t start = address + text.size();
    const std::string piece = bytes_at(start, kPiece - start % kPiece);
    const size_t end = piece.find('\0');
    if (piece.empty()) break;
    text.append(piece, 0, end);
    if (end != std::string::npos) return text;
  }
  return "";
}

std::string Tracee::path(PathArgument where) const {
  const int directory = where.directory == kNoArgument ? AT_FDCWD : static_cast<int>(argument(where.directory));
  if (where.path == kNoArgument) return absolute(directory, ".");
  const std::string text = string_at(argument(where.path));
  return text.empty() ? "" : absolute(directory, text);
}

std::string Tracee::absolute(int directory, const std::string& path) const {
  if (path.starts_with('/')) return path;
  const std::string link = proc(directory == AT_FDCWD ? "cwd" : sformat("fd/{}", directory));
  const std::string start = text_of_link(link);
  if (start.empty() && errno != ENOENT) throw os_error(link);
  if (!start.starts_with('/')) return "";  // The descriptor is bad, or is a pipe's.
  return path == "." ? start : entry_of(start, path);
}

Strings Tracee::mapped_files() const {
  const std::optional<std::string> maps = try_read_file(proc("maps"));
  if (!maps) throw os_error(proc("maps"));
  Strings files;
  for (const std::string_view line : split(*maps, '\n')) {
    const size_t start = line.find('/');
    if (start != std::string_view::npos && (files.empty() || files.back() != line.substr(start)))
      files.emplace_back(line.substr(start));
  }
  return files;
}

}  // namespace tu::run
