#include "why/lineage.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "sys/paths.h"

namespace tu::profile {
namespace {

// --resume completes an earlier release's record with the files that it lacks.
void complete(Record& record, Record completion) {
  std::erase_if(record.left, [](const Fingerprint& print) { return !print.bytes; });
  const auto add = [](Fingerprints& prints, Fingerprints& more) {
    std::unordered_set<std::string> known;
    for (const Fingerprint& print : prints) known.insert(print.path);
    for (Fingerprint& print : more) {
      if (!known.contains(print.path)) prints.push_back(std::move(print));
    }
  };
  add(record.inputs, completion.inputs);
  add(*record.named, *completion.named);
  add(record.outputs, completion.outputs);
  add(record.left, completion.left);
}

// For a program on PATH, `link` is the path at which run-task found it, and run-task's directory may not be the task's.
File named_file(const Fingerprint& print, const std::string& directory, const std::string& base) {
  if (print.link.empty()) return file_in(directory, print.path);
  return file_in(path_exists(from_cwd(directory, print.link)) ? directory : base, print.link);
}

TracedTask trace(const Attempts& attempts, Makers& makers, FileStates& states, const Maker& maker) {
  TracedTask task{attempts.whole_attempt(maker.record), attempts.directory(maker.record)};
  Record& record = task.record;
  if (maker.completed_by != kNoRecord) {
    complete(record, attempts.whole_attempt(maker.completed_by));
    task.directory = attempts.directory(maker.completed_by);
  }
  Files own;
  for (const Fingerprints* prints : {&record.outputs, &record.left}) {
    for (const Fingerprint& print : *prints) own.push_back(file_in(task.directory, print.path));
  }
  const auto traced = [&](Fingerprint& print, const File& file, bool was_read) {
    const FileState state = states.of(print, file, own);
    Origin origin = was_read ? makers.of_input(file.key, print, state, maker.record) : Origin();
    return TracedFile{std::move(print), file.key, state, std::move(origin)};
  };
  auto written = own.begin();
  for (Fingerprint& print : record.outputs) task.outputs.push_back(traced(print, *written++, false));
  for (Fingerprint& print : record.left) task.left.push_back(traced(print, *written++, false));
  for (Fingerprint& print : record.inputs)
    task.inputs.push_back(traced(print, file_in(task.directory, print.path), true));
  for (Fingerprint& print : *record.named)
    task.named.push_back(traced(print, named_file(print, task.directory, attempts.base()), !print.written));
  for (Fingerprint& print : record.observed->read) {
    const File file = file_in(task.directory, print.path);
    const bool was_read = !print.written;
    const auto is_same_file = [&](const TracedFile& named) {
      return named.key == file.key && named.print.written == print.written;
    };
    if (std::ranges::none_of(task.named, is_same_file))
      (was_read ? task.reads : task.writes).push_back(traced(print, file, was_read));
  }
  return task;
}

}  // namespace

void walk_lineage(const Attempts& attempts, Makers& makers, FileStates& states, const Origin& start,
                  const std::function<void(const TracedTask&)>& visit) {
  std::vector<bool> is_reached(attempts.size());
  std::deque<Maker> queue;
  const auto reach = [&](const Origin& origin) {
    for (const Maker& maker : origin.makers) {
      const RecordNumber attempt = attempts[maker.record].attempt;
      if (!is_reached[attempt]) queue.push_back(maker);
      is_reached[attempt] = true;
    }
  };
  for (reach(start); !queue.empty(); queue.pop_front()) {
    const TracedTask task = trace(attempts, makers, states, queue.front());
    for (const auto* files : {&task.inputs, &task.named, &task.reads}) {
      for (const TracedFile& file : *files) reach(file.origin);
    }
    visit(task);
  }
}

}  // namespace tu::profile
