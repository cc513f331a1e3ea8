#include "files/changes.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "sys/paths.h"
#include "task/task_paths.h"

namespace tu::run {
namespace {

// Finds the fingerprint that a file had. Nearly always it stands in the same place of the list, spelled the same.
class Recorded {
 public:
  Recorded(const Task& task, const Fingerprints& prints, const Files& files) : prints_(prints) {
    in_step_ = std::ranges::equal(prints, files, {}, &Fingerprint::path, &File::path);
    if (in_step_) return;
    for (const Fingerprint& print : prints) by_key_[file_key(task.cwd, print.path)] = &print;
    without_file_ = by_key_;
    for (const File& file : files) without_file_.erase(file.key);
  }

  const Fingerprint* find(const File& file, size_t place) const {
    if (in_step_) return &prints_[place];
    const auto found = by_key_.find(file.key);
    return found != by_key_.end() ? found->second : nullptr;
  }
  const auto& without_file() const { return without_file_; }

 private:
  const Fingerprints& prints_;
  bool in_step_;
  std::map<std::string, const Fingerprint*> by_key_;
  std::map<std::string, const Fingerprint*> without_file_;
};

// Whether it is a pipe, a terminal or the like, which gives something new each time.
bool is_stream(const File& file) {
  struct stat info {};
  struct stat null {};
  if (stat(file.place.c_str(), &info) != 0) return false;
  if (S_ISCHR(info.st_mode)) return stat("/dev/null", &null) != 0 || info.st_rdev != null.st_rdev;
  return S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode);
}

}  // namespace

bool has_changed(const Task& task, const Strings& promised, const Baseline& baseline, Fingerprinter& fingerprinter,
                 const std::function<bool(const Change&)>& matters) {
  if (baseline.inputs.empty() && baseline.outputs.empty()) return false;
  const Files inputs = inputs_of(task, promised);
  const Files outputs = outputs_of(task);
  const Recorded earlier_inputs(task, baseline.inputs, inputs);
  for (const auto& [key, then] : earlier_inputs.without_file()) {
    if (matters({Reason::input_removed, File(task.cwd, then->path), then})) return true;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Fingerprint* then = earlier_inputs.find(inputs[i], i);
    const bool can_compare = then != nullptr && (then->mtime || !is_stream(inputs[i]));
    if (can_compare && fingerprinter.is_unchanged(*then, inputs[i], outputs)) continue;
    if (matters({then != nullptr ? Reason::input_changed : Reason::input_added, inputs[i], then})) return true;
  }
  const Recorded earlier_outputs(task, baseline.outputs, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Fingerprint* then = earlier_outputs.find(outputs[i], i);
    if (then != nullptr && fingerprinter.is_unchanged(*then, outputs[i])) continue;
    const bool exists = path_exists(outputs[i].place);
    if (!exists && outputs[i].is_temp && then != nullptr) continue;
    if (matters({exists ? Reason::output_changed : Reason::output_missing, outputs[i], then})) return true;
  }
  return std::ranges::any_of(baseline.watched, [&](const Fingerprint& then) {
    const File file("", then.path);
    return !fingerprinter.is_unchanged(then, file) && matters({Reason::input_changed, file, &then});
  });
}

}  // namespace tu::run
