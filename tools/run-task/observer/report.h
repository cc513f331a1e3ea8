// At the end of an attempt, turns the ledger into what its record keeps, which is bounded however much the task used.
#pragma once

#include "observer/recorder.h"

namespace tu::run {

ObserverReport make_report(const ObserverSetup& setup, const Recorder& recorder,
                           const std::function<bool()>& should_give_up);

}  // namespace tu::run
