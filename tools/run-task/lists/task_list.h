// The tasks that --each, --table and --vary make of one task with placeholders: one for each combination of their
// values, in that order, with the last changing fastest. A group of rows, or a batch of items, counts as one value.
#pragma once

#include "graph/names.h"
#include "lists/batches.h"
#include "lists/groups.h"
#include "lists/placeholder.h"
#include "lists/values.h"
#include "model/expand.h"

namespace tu::run {

struct ListOptions {
  Strings each;
  std::optional<int> batch;
  bool null_ended = false;
  std::string table;
  Strings vary;
  Strings group_by;
  StringMap requests;  // the options for resources whose values have placeholders

  bool given() const { return !each.empty() || !table.empty() || !vary.empty(); }
};

class TaskList {
 public:
  // Reads the table, and checks the placeholders. With --each, the list has no tasks until the first list's items are
  // added. For `most_cpus`, see fit_cpus().
  TaskList(Task pattern, const ListOptions& options, std::optional<int> most_cpus = {});

  void add_item(const std::string& item, uint64_t line);
  // Makes a task of the last batch.
  void end_items();
  // Adds all the input's items, and then calls end_items().
  void read_items(TextInput& input);
  // The file of --each to name when there are no tasks: a further one that has no items, or else the first.
  const std::string& empty_list() const;
  bool is_null_ended() const { return null_ended_; }

  Node size() const { return names_.size(); }
  std::string_view name(Node number) const { return names_[number]; }
  // Throws a data error for a value that cannot stand in its place.
  Task task(Node number) const;

 private:
  struct Column {
    size_t axis;
    size_t place;
  };
  struct Use {
    Column column;
    Placeholder placeholder;
  };

  bool has_items() const { return lists_ > 0; }
  bool store_item(size_t axis, std::string_view item, uint64_t line);
  void read_further_list(size_t axis, TextInput input);
  void settle_numbers(bool has_a_table);
  void refuse_unnumbered_items() const;
  bool is_an_item(const std::string& braces) const;
  size_t first_values() const { return is_batched_ ? groups_.size() : axes_[0].rows(); }
  std::optional<Column> column_called(std::string_view key) const;
  std::optional<Use> use_in(std::string_view braces) const;
  Strings all_text() const;
  void group_table(const Strings& keys);
  bool is_grouped(size_t axis) const {
    return is_batched_ ? axis == 0 : !group_keys_.empty() && axes_[axis].is_a_table();
  }
  bool varies_by_row(Column column) const;
  void choose_naming_columns();
  bool item_goes_last() const;

  std::vector<size_t> rows_of(Node number) const;
  std::optional<std::string_view> cell(Column column, const std::vector<size_t>& rows) const;
  std::optional<std::string> value_of(std::string_view braces, const std::vector<size_t>& rows) const;
  Lookup lookup_for(Node number, const std::vector<size_t>& rows) const;
  void name_tasks_up_to(size_t count);
  std::string name_of(Node number) const;
  Task pattern_;
  StringMap requests_;
  std::optional<int> most_cpus_;
  bool null_ended_;
  size_t lists_;  // the number of --each options; their lists are the first axes, and have an empty key
  bool numbers_are_lists_ = false;  // so {1} is the first list's item
  bool runs_its_items_ = false;     // the script is only {}
  bool is_batched_;
  std::optional<Batcher> batcher_;
  std::vector<Values> axes_;
  size_t combinations_ = 1;         // the number of tasks for each item of the first list
  std::vector<size_t> group_keys_;  // columns of the table
  std::vector<Group> groups_;
  bool name_has_values_ = false;
  std::vector<Column> naming_columns_;
  Names names_;
  std::vector<uint32_t> uses_of_name_;
};

}  // namespace tu::run
