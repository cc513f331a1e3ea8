#include "observer/recorder.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "files/listings.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

bool is_in_a_python_cache(std::string_view path) {
  return base_name(path) == kPythonCache || mentions(path, {"/__pycache__/"});
}

// Python reads a module's cache in place of its source, and writes the cache again whenever it likes.
std::string source_of_cache(std::string_view path) {
  const std::string_view cache = directory_above(path);
  if (base_name(cache) != kPythonCache || !path.ends_with(".pyc")) return "";
  return entry_of(directory_above(cache), sformat("{}.py", module_of(base_name(path))));
}

// Returns the program after "#!", which the kernel opens with no further call.
std::string interpreter_of(const std::string& script) {
  std::array<char, 256> start;
  const Fd file(open(script.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string_view line(start.data(), std::max<ssize_t>(read(file.get(), start.data(), start.size()), 0));
  if (!line.starts_with("#!")) return "";
  line = trim(line.substr(2, line.find('\n') - 2));
  return std::string(line.substr(0, line.find_first_of(" \t")));
}

// These programs have their work done by processes that are not their descendants.
bool hands_work_over(std::string_view program) {
  return is_one_of(program, {"docker", "kubectl", "systemd-run", "ssh", "srun", "sbatch", "salloc", "qsub", "bsub"});
}

}  // namespace

void Recorder::note_call(const Tracee& thread, const Call& call) {
  if (call.action == Action::escape) return note_escape(sformat("it called {}", call.name));
  if (call.action == Action::change_view) {
    if (!containers_) containers_.emplace();
    if (call.first.path == kNoArgument) return;
    if (const std::string source = thread.path(call.first); !source.empty())
      containers_->note_mounted(resolve(thread, source, Link::followed).path);
    return;
  }
  if (call.action == Action::bind || call.action == Action::connect) return note_socket(thread, call);
  const std::string path = thread.path(call.first);
  if (path.empty()) return;
  const uint64_t flags = call.flags == kNoArgument ? 0 : thread.argument(call.flags);
  const bool is_a_stat = call.action == Action::examine && (flags & AT_SYMLINK_NOFOLLOW) == 0;
  if (call.action == Action::list) return imports_.note_listing(thread, note(thread, path, kListed));
  is_a_stat ? imports_.note_stat(thread.id(), path) : imports_.note_other_call(thread.id(), path);
  // Most of a compiler's calls end here.
  const bool may_lead_elsewhere = containers_ || call.action == Action::execute || call.second.path != kNoArgument;
  if (!may_lead_elsewhere && scope_.is_surely_a_system_file(path)) return;

  switch (call.action) {
    case Action::open:
      return note_open(thread, path, flags);
    case Action::open_how: {
      uint64_t first_member = 0;
      thread.bytes_at(flags, sizeof first_member).copy(reinterpret_cast<char*>(&first_member), sizeof first_member);
      return note_open(thread, path, first_member);
    }
    case Action::execute:
      return note_execution(thread, path);
    case Action::write:
    case Action::change_entry:
      note(thread, path, kMayBeWritten, call.action == Action::write ? Link::followed : Link::itself);
      break;
    case Action::rename:
    case Action::hard_link:
      return note_move(thread, path, thread.path(call.second), call.action == Action::rename);
    default:
      note(thread, path, call.action == Action::read_link ? kExamined : kExamined | kTested,
           is_a_stat ? Link::followed : Link::itself);
      // realpath() asks this of each part of a path, and then the program opens a path that has no links.
      if (call.action == Action::read_link && !text_of_link(path).empty()) note(thread, path, kRead, Link::itself);
  }
}

void Recorder::note_open(const Tracee& thread, const std::string& path, uint64_t flags) {
  uint8_t uses = kExamined;
  if ((flags & (O_PATH | O_DIRECTORY)) == 0) {
    const uint64_t mode = flags & O_ACCMODE;
    if (mode != O_WRONLY && (flags & O_TRUNC) == 0) uses |= kRead;
    // Without O_CREAT, to open an absent file is only to look for it.
    const bool may_change_it = mode != O_RDONLY || (flags & O_TRUNC) != 0;
    if ((flags & O_CREAT) != 0 || (may_change_it && access(path.c_str(), F_OK) == 0)) uses |= kMayBeWritten;
  }
  note(thread, path, uses, (flags & O_NOFOLLOW) != 0 ? Link::itself : Link::followed);
}

// A read under the new name would count as a read of the task's own file, so the move counts as a read of the old name.
void Recorder::note_move(const Tracee& thread, const std::string& from, const std::string& to, bool removes_the_old) {
  // mv tries to rename onto a directory that exists before it moves the file into that directory.
  const bool moves_a_directory =
      FileState::of(from).type == FileState::Type::directory && FileState::of(to).type == FileState::Type::absent;
  note(thread, from, removes_the_old ? kRead | kMayBeWritten : kRead, Link::itself);
  note(thread, to, moves_a_directory ? kMayBeWritten | kMovedIn : kMayBeWritten, Link::itself);
}

void Recorder::note_execution(const Tracee& thread, const std::string& path) {
  if (hands_work_over(base_name(path)) && access(path.c_str(), X_OK) == 0)
    note_escape(sformat("it ran {}", base_name(path)));
  note(thread, path, kRead);
  if (scope_.is_surely_a_system_file(path)) return;
  if (const std::string interpreter = interpreter_of(path); !interpreter.empty())
    note(thread, thread.absolute(AT_FDCWD, interpreter), kRead);
}

void Recorder::note_program(const Tracee& thread) {
  imports_.note_exit(thread.id());
  for (const std::string& file : thread.mapped_files()) note(thread, file, kRead);
  // Whoever started run-task may have opened the task's standard input.
  const std::string input = text_of_link(thread.proc("fd/0"));
  if (input.starts_with('/') && FileState::of(input).type == FileState::Type::file) note(thread, input, kRead);
}

// A server on this machine may open files for its client. The system's servers, such as nscd or munge, open none of the
// user's.
void Recorder::note_socket(const Tracee& thread, const Call& call) {
  const size_t length = std::min<size_t>(static_cast<socklen_t>(thread.argument(call.flags)), sizeof(sockaddr_un));
  sockaddr_un address{};
  thread.bytes_at(thread.argument(call.first.path), length).copy(reinterpret_cast<char*>(&address), length);
  const std::string name(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
  if (address.sun_family != AF_UNIX || name.empty()) return;
  const std::string spelled = thread.absolute(AT_FDCWD, name);
  if (call.action == Action::bind) {
    note(thread, spelled, kMayBeWritten, Link::itself);
    return;
  }
  const std::string path = resolve(thread, spelled, Link::followed).path;
  if (path.empty() || FileState::of(path).type != FileState::Type::other) return;
  const bool is_the_tasks = (ledger_.uses_of(path) & kMayBeWritten) != 0 || scope_.is_an_output(path);
  const bool opens_no_files = path.starts_with("/run/") || path.starts_with("/var/") || path.starts_with("/dev/") ||
                              mentions(path, {"/.X11-unix/", "/nvidia-mps/", "/munge"});
  const bool runs_containers = mentions(base_name(path), {"docker", "podman", "containerd"});
  if (!is_the_tasks && (runs_containers || !opens_no_files)) note_escape("it called the server at " + quote(path));
}

Walk Recorder::resolve(const Tracee& thread, const std::string& spelled, Link link) {
  if (!containers_) return walk_path(scope_.unstaged(spelled), link == Link::followed, thread.id());
  Walk walk = walk_path(scope_.unstaged(spelled), link == Link::followed, thread.id(), thread.proc("root"));
  walk.path = containers_->ours(thread, walk.path);
  for (std::string& path : walk.links) path = containers_->ours(thread, path);
  std::erase(walk.links, "");
  return walk;
}

std::string Recorder::note(const Tracee& thread, const std::string& spelled, uint8_t uses, Link link) {
  if (spelled.empty() || (!containers_ && scope_.is_surely_a_system_file(spelled))) return "";
  if (is_in_a_python_cache(spelled)) {
    const std::string source = source_of_cache(spelled);
    const bool is_a_read = (uses & (kRead | kMayBeWritten)) == kRead;
    return !source.empty() && is_a_read && !is_in_a_python_cache(source) ? note(thread, source, kRead) : "";
  }
  const Walk walk = resolve(thread, spelled, link);
  const std::string& path = walk.path;
  if (path.empty() || scope_.is_run_tasks(path)) return "";

  // Programs search many places for what is not there, so far from the task only what exists counts.
  const auto is_near = [this](const std::string& each) { return scope_.is_near(each); };
  const auto is_used = [&](FileState::Type type) {
    return type == FileState::Type::file || (type != FileState::Type::absent && (uses & (kRead | kListed)) != 0);
  };
  const bool counts = is_near(spelled) || is_near(path) || std::ranges::any_of(walk.links, is_near) ||
                      (uses & kMayBeWritten) != 0 || is_used(FileState::of(path).type);
  if (!counts) return "";
  for (const std::string& each : walk.links) {
    if (!scope_.is_a_system_file(each) && !scope_.is_declared(each) && !scope_.is_run_tasks(each))
      ledger_.note(each, kRead);
  }
  if (scope_.is_a_system_file(path) || scope_.is_declared(path)) return "";
  ledger_.note(path, uses);
  return path;
}

}  // namespace tu::run
