// Compares a task's files with how they stood when it last succeeded.
#pragma once

#include "files/fingerprinter.h"
#include "model/attempt.h"
#include "model/reason.h"

namespace tu::run {

struct Change {
  Reason reason;
  const File& file;
  const Fingerprint* then;  // null for a file that it did not have
};

// Whether `matters` is true of any change. A missing temp output of its own is none, and nor is anything
// where the baseline has no files.
bool has_changed(const Task& task, const Strings& promised, const Baseline& baseline, Fingerprinter& fingerprinter,
                 const std::function<bool(const Change&)>& matters);

}  // namespace tu::run
