#include "planning/undeclared_files.h"

#include "cli/program.h"
#include "files/observed_files.h"

namespace tu::run {

// What programs share on purpose lies outside the task's directory, as a cache does, or is hidden, as .git is.
static bool may_be_a_result(std::string_view path) { return !path.starts_with('/') && !path.starts_with('.'); }

void UndeclaredFiles::note(Node task, const Outcome& outcome) {
  const Basis& basis = outcome.basis;
  if (outcome.status != Status::ok || !basis.observed || (basis.writes.empty() && basis.left.empty())) return;
  const std::string directory = real_directory_of(examiner_.graph().as_written(task));
  Strings paths = basis.writes;
  for (const Fingerprint& redirection : basis.left) paths.push_back(redirection.path);
  for (const std::string& path : paths) {
    if (may_be_a_result(path)) writers_[file_key(directory, path)] = {task, path};
  }
}

void UndeclaredFiles::report_missing_edges(Tally& tally) const {
  const TaskGraph& graph = examiner_.graph();
  Fingerprinter fingerprinter(examiner_.examiner().settings());
  std::string first;
  std::set<Node> readers;
  bool is_any_stale = false;
  for (Node task = 0; task < graph.size() && !writers_.empty(); ++task) {
    const Past& past = examiner_.examiner().history().of(graph.name(task));
    const std::optional<Observation> observed = past.last.ok() ? past.basis().observed : std::nullopt;
    if (!observed) continue;
    const std::string directory = real_directory_of(graph.as_written(task));
    for (const Fingerprint& read : observed->read) {
      const std::string& path = read.path;
      const auto writer = writers_.find(file_key(directory, path));
      // An empty file that several tasks use is a lock.
      if (writer == writers_.end() || writer->second.task == task || read.bytes == 0) continue;
      const std::string_view maker = graph.name(writer->second.task);
      const auto map = examiner_.output_map();
      if (map->depends_on(graph.name(task), maker) || map->depends_on(maker, graph.name(task))) continue;
      const bool is_stale = read.changed || !fingerprinter.is_unchanged(read, File(directory, path));
      if (first.empty() || (is_stale && !is_any_stale)) {
        first = sformat(
            "{} read {}{}, which {} writes, and neither depends on the other; add --input {} to the first and --output "
            "{} to the second",
            quote(graph.name(task)), is_stale ? "an old version of " : "", quote(path), quote(maker),
            printable(shell_word(path)), printable(shell_word(writer->second.path)));
      }
      is_any_stale = is_any_stale || is_stale;
      readers.insert(task);
    }
  }
  if (readers.empty()) return;
  if (readers.size() > 1) first += sformat(" (likewise for {} more)", readers.size() - 1);
  is_any_stale ? tally.note_bad_input(first) : cli::warn(first);
}

}  // namespace tu::run
