#include "resources/probe_client.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/program.h"
#include "host/wire.h"
#include "process/helper.h"
#include "sys/environment.h"
#include "sys/fd.h"
#include "sys/paths.h"

namespace tu::run {

static Captured run_probe(const std::string& question, const std::string& argument, std::string_view input = {}) {
  return capture({.argv = {installed_path("libexec/taskutils/run-task-probe"), question, argument}}, input);
}

template <class Answer>
static Answer ask(const std::string& question, const std::string& argument) {
  const Captured result = run_probe(question, argument);
  // The text is joined into one line, since a failure's message is cut to its first, and hwloc may print before the
  // probe.
  const std::string said = replace_all(replace_all(trim(result.err), "run-task: ", ""), "\n", "; ");
  if (result.status != 0) throw Error(ErrorKind::system, said.empty() ? "run-task-probe failed" : said);
  if (!said.empty()) cli::say(said);
  return wire::decode<Answer>(result.out);
}

const Topology& machine_topology(bool with_gpus) {
  static std::optional<Topology> topology;
  static bool has_gpus = false;
  if (!topology || (with_gpus && !has_gpus)) {
    topology = ask<Topology>("topology", with_gpus ? "gpus" : "cpus");
    has_gpus = with_gpus;
  }
  return *topology;
}

// No one else can guess the name, so the file need not exist until the task wants it.
std::string events_path(const std::string& id) {
  static const std::string directory = absolute_path(env_or("TMPDIR", "/tmp"));
  return directory + "/run-task-events-" + id;
}

TaskNotes collect_notes(const std::string& id) {
  const std::string path = events_path(id);
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
  TaskNotes notes;
  try {
    notes = ask<TaskNotes>("events", path);
    unlink(path.c_str());
  } catch (const Error& error) {
    cli::warn("cannot read the task's events and results, so they stay in " + path + ": " + error.what());
  }
  return notes;
}

// Only the latest results are wanted, so of much new text only the end is read.
std::string ReportedResults::new_lines() {
  struct stat info {};
  if (lstat(path_.c_str(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == read_) return "";
  read_ = std::max<off_t>(info.st_size < read_ ? 0 : read_, info.st_size - 256 * kKiB);
  std::string text(info.st_size - read_, '\0');
  const Fd file = try_open(path_, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), read_), 0));
  text.resize(text.rfind('\n') + 1);
  read_ += std::ssize(text);
  return text;
}

void ReportedResults::add_latest_to(Map<Finding>& results) {
  constexpr size_t kMostShown = 100;
  try {
    if (const std::string lines = new_lines(); mentions(lines, {"\"results\""})) {
      for (auto& [key, finding] : wire::decode<TaskNotes>(run_probe("events", "-", lines).out).results)
        entry(latest_, key) = std::move(finding);
    }
  } catch (const Error&) {
    // collect_notes() says what is wrong, once the task has ended.
  }
  latest_.resize(std::min(latest_.size(), kMostShown));
  for (const auto& [key, finding] : latest_) entry(results, key) = finding;
}

}  // namespace tu::run
