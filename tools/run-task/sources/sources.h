// The kinds of Source.
#pragma once

#include <memory>

#include "lists/task_list.h"
#include "sources/graph.h"

namespace tu::run {

inline Error no_tasks(const std::string& file) {
  return data_error({file}, "no tasks; did the program before this one fail? --allow-empty accepts it");
}

// Makes the tasks of a list that declares no files, while its `items` are still arriving.
std::unique_ptr<Source> list_source(TaskList& list, TextInput items, const Amounts& needs, Examiner& examiner, Log& log,
                                    bool may_be_empty);

// Makes a copy of `task` for each buffer on stdin, and writes their outputs as buffers on stdout, in input order.
std::unique_ptr<Source> map_source(const Task& task, const Amounts& needs, const Amounts& capacity);
// A map's slot has four items under way, with two files each.
constexpr size_t kDescriptorsForAMapSlot = 8;

}  // namespace tu::run
