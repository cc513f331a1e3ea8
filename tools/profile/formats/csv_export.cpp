// Exports CSV, with a row for each record and a column for every key.
#include <set>

#include "formats/csv_text.h"
#include "formats/formats.h"

namespace tu::profile {
namespace {

// Scripts rely on these columns standing first, in this order, with the categories and numerics next.
constexpr std::string_view kFirstColumns =
    "name kind status exit signal attempt start_us wall_us wait_us user_us sys_us mem_bytes mem_method read_bytes "
    "write_bytes requested_cpus requested_gpus requested_mem_bytes requested_time_us host slurm_id rank bound_cpus "
    "bound_gpus deps cmd error_type error_message id run parent";

std::string cell_of(const std::string& text) {
  static const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  const std::string cell = (needs_guard(text) ? "'" : "") + (on_terminal ? printable(text) : text);
  const bool needs_quotes = cell.find_first_of("\",;\t\r\n") != std::string::npos || cell != trim(cell);
  return needs_quotes ? '"' + replace_all(cell, "\"", "\"\"") + '"' : cell;
}

std::string cell_of(Status status) { return std::string(status_name(status)); }

// Numbers are bare, and lists are JSON, so that any name can be in one.
std::string cell_of(const auto& member) {
  std::string json;
  if (is_known(member)) JsonWriter(json).value(member);
  return json.starts_with('[') || json.starts_with('{') ? cell_of(json) : json;
}

std::string cell_of(const CommandLine& command) { return cell_of(command.argv()); }

// Puts a row's cells in their places.
class Layout {
 public:
  Layout() {
    const Strings headings = column_headings();
    for (const std::string_view heading : split(kFirstColumns, ' ')) {
      first_.push_back(static_cast<size_t>(std::ranges::find(headings, heading) - headings.begin()));
    }
    for (size_t column = 0; column < headings.size(); ++column) {
      if (std::ranges::count(first_, column) == 0) last_.push_back(column);
    }
  }

  // `fields` are in the order of each_column().
  void write_row(const Strings& fields, const Strings& features, std::string_view command_form, Output& out) const {
    for (const size_t column : first_) out << fields[column] << ',';
    for (const std::string& feature : features) out << feature << ',';
    out << command_form;
    for (const size_t column : last_) out << ',' << fields[column];
    out << '\n';
  }

 private:
  std::vector<size_t> first_;
  std::vector<size_t> last_;
};

template <class Value>
void add_features(const Map<Value>& features, const std::set<std::string>& keys, Strings& cells) {
  for (const std::string& key : keys) {
    const Value* value = lookup(features, key);
    cells.push_back(value != nullptr ? cell_of(*value) : "");
  }
}

}  // namespace

void export_csv(std::span<const Record> records, const FormatOptions& /*options*/, Output& out) {
  std::set<std::string> categories;
  std::set<std::string> numerics;
  for (const Record& record : records) {
    for (const auto& [key, value] : record.categories) categories.insert(key);
    for (const auto& [key, value] : record.numerics) numerics.insert(key);
  }
  const Layout layout;
  Strings features;
  for (const std::string& key : categories) features.push_back(cell_of(std::string(kCategoryPrefix) + key));
  for (const std::string& key : numerics) features.push_back(cell_of(std::string(kNumericPrefix) + key));
  layout.write_row(column_headings(), features, kCommandForm, out);

  Strings fields;
  for (const Record& record : records) {
    fields.clear();
    features.clear();
    each_column(record, [&fields](const auto& /*path*/, const auto& member) { fields.push_back(cell_of(member)); });
    add_features(record.categories, categories, features);
    add_features(record.numerics, numerics, features);
    layout.write_row(fields, features, record.cmd.is_script ? "script" : "", out);
  }
}

}  // namespace tu::profile
