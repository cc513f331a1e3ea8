// Imports any table of jobs: our own export, or one with columns such as "Job", "Runtime (min)" and "Memory MB". A
// column that is not recognised is a numeric if it holds numbers, and otherwise a category.
#include <algorithm>
#include <map>

#include "cli/program.h"
#include "formats/csv_text.h"
#include "formats/formats.h"
#include "formats/sheet.h"
#include "record/record_reader.h"
#include "record/slurm_state.h"
#include "sys/ids.h"
#include "text/text.h"
#include "text/timestamps.h"

namespace tu::profile {
namespace {

enum class ValueType { text, count, duration, size, moment };

// A value is a cell, read as its column's type. `amount` is a count, microseconds or bytes.
struct Value {
  std::string text;
  int64_t amount = 0;
};

struct KnownColumn {
  std::string_view names;  // heading_key()s, without a unit, with spaces around each
  ValueType type;
  void (*store)(Value&, Record&);
};

int as_int(const Value& value) { return static_cast<int>(std::min<int64_t>(value.amount, INT32_MAX)); }

Strings list_in(const std::string& text) {
  if (text.starts_with('[')) return JsonParser().parse(text).scalar_texts();
  Strings words;
  for (const std::string_view word :
       split(text, text.find_first_of(",;") == std::string::npos ? ' ' : text[text.find_first_of(",;")])) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

void store_status(Value& value, Record& record) {
  const std::string word = lower_case(value.text);
  record.status = is_one_of(word, {"success", "succeeded", "done", "passed"}) ? Status::ok
                  : is_one_of(word, {"error", "failure", "fail"})             ? Status::failed
                                                                              : status_named(word);
  Record in_slurm;
  if (record.status == Status::unknown && is_slurm_state(word) && apply_slurm_state(word, 0, 0, in_slurm))
    record.status = in_slurm.status;
  if (record.status == Status::unknown)
    throw data_error(quote(value.text) + " is not one of ok, failed, signaled, timeout, oom, cancelled, skipped");
}

constexpr std::array kKnownColumns{
    KnownColumn{" name task taskname job jobname ", ValueType::text, [](Value& v, Record& r) { r.name = v.text; }},
    KnownColumn{" kind process rule ", ValueType::text, [](Value& v, Record& r) { r.kind = v.text; }},
    KnownColumn{" id ", ValueType::text, [](Value& v, Record& r) { r.id = v.text; }},
    KnownColumn{" slurmid jobid ", ValueType::text, [](Value& v, Record& r) { r.slurm_id = v.text; }},
    KnownColumn{" wall walltime runtime time elapsed elapsedtime duration ", ValueType::duration,
                [](Value& v, Record& r) { r.wall = Micros(v.amount); }},
    KnownColumn{" mem memory maxrss peakrss rss peakmem peakmemory maxmem maxmemory ", ValueType::size,
                [](Value& v, Record& r) { r.mem_bytes = v.amount; }},
    KnownColumn{" run ", ValueType::text,
                [](Value& v, Record& r) { r.run = is_hex(v.text, 32) ? v.text : stable_id({v.text}); }},
    KnownColumn{" parent ", ValueType::text, [](Value& v, Record& r) { r.parent = is_hex(v.text, 32) ? v.text : ""; }},
    KnownColumn{" status state ", ValueType::text, store_status},
    KnownColumn{" exit exitcode ", ValueType::count, [](Value& v, Record& r) { r.exit = as_int(v); }},
    KnownColumn{" signal ", ValueType::count, [](Value& v, Record& r) { r.signal = as_int(v); }},
    KnownColumn{" attempt ", ValueType::count, [](Value& v, Record& r) { r.attempt = as_int(v); }},
    KnownColumn{" rank ", ValueType::count, [](Value& v, Record& r) { r.rank = as_int(v); }},
    KnownColumn{" start starttime started ", ValueType::moment,
                [](Value& v, Record& r) { r.start = Micros(v.amount); }},
    KnownColumn{" end endtime ended ", ValueType::moment, [](Value& v, Record& r) { r.noted = Micros(v.amount); }},
    KnownColumn{" wait ", ValueType::duration, [](Value& v, Record& r) { r.wait = Micros(v.amount); }},
    KnownColumn{" user cputime ", ValueType::duration, [](Value& v, Record& r) { r.user = Micros(v.amount); }},
    KnownColumn{" sys ", ValueType::duration, [](Value& v, Record& r) { r.sys = Micros(v.amount); }},
    KnownColumn{" memmethod ", ValueType::text, [](Value& v, Record& r) { r.mem_method = v.text; }},
    KnownColumn{" readbytes ", ValueType::count, [](Value& v, Record& r) { r.read_bytes = v.amount; }},
    KnownColumn{" writebytes ", ValueType::count, [](Value& v, Record& r) { r.write_bytes = v.amount; }},
    KnownColumn{" requestedcpus ", ValueType::count, [](Value& v, Record& r) { r.requested.cpus = as_int(v); }},
    KnownColumn{" requestedgpus ", ValueType::count, [](Value& v, Record& r) { r.requested.gpus = as_int(v); }},
    KnownColumn{" requestedmem requestedmemory reqmem ", ValueType::size,
                [](Value& v, Record& r) { r.requested.mem = v.amount; }},
    KnownColumn{" requestedtime timelimit ", ValueType::duration,
                [](Value& v, Record& r) { r.requested.time = Micros(v.amount); }},
    KnownColumn{" host hostname node ", ValueType::text, [](Value& v, Record& r) { r.host = v.text; }},
    KnownColumn{" boundcpus ", ValueType::text,
                [](Value& v, Record& r) {
                  for (const std::string& cpu : list_in(v.text))
                    r.cpus.push_back(static_cast<int>(parse_integer(cpu, 0, INT32_MAX)));
                }},
    KnownColumn{" boundgpus ", ValueType::text, [](Value& v, Record& r) { r.gpus = list_in(v.text); }},
    KnownColumn{" deps ", ValueType::text, [](Value& v, Record& r) { r.deps = list_in(v.text); }},
    KnownColumn{" cmd command ", ValueType::text,
                [](Value& v, Record& r) {
                  r.cmd = v.text.starts_with("[\"") ? CommandLine{list_in(v.text)} : CommandLine{{v.text}, true};
                }},
    KnownColumn{" errortype ", ValueType::text, [](Value& v, Record& r) { r.error.type = v.text; }},
    KnownColumn{" errormessage error ", ValueType::text, [](Value& v, Record& r) { r.error.message = v.text; }},
};
// A row is a header if it names one of this many first entries of the list.
constexpr size_t kHeaderColumns = 6;

// Returns the unit's size in seconds or bytes.
std::optional<double> unit_named(std::string_view word, ValueType type) {
  static const std::map<std::string_view, double> times{{"us", 1e-6},    {"ms", 1e-3},   {"s", 1},       {"sec", 1},
                                                        {"secs", 1},     {"seconds", 1}, {"min", 60},    {"mins", 60},
                                                        {"minutes", 60}, {"h", 3600},    {"hours", 3600}};
  static const std::map<std::string_view, double> sizes{{"b", 1},     {"bytes", 1},  {"kb", kKiB}, {"kib", kKiB},
                                                        {"mb", kMiB}, {"mib", kMiB}, {"gb", kGiB}, {"gib", kGiB}};
  const auto& units = type == ValueType::size ? sizes : times;
  const auto found = units.find(word);
  return type == ValueType::text || type == ValueType::count || found == units.end() ? std::nullopt
                                                                                     : std::optional(found->second);
}

struct Column {
  const KnownColumn* known = nullptr;
  std::optional<double> unit;
  std::string key;  // of a category or a numeric; empty for a column that is known or ignored
  bool numeric = false;
  std::optional<size_t> field;  // the place in each_column() of a column that only our own export has
};

Column recognise(std::string_view key) {
  for (const KnownColumn& known : kKnownColumns) {
    for (const std::string_view name : split(trim(known.names), ' ')) {
      if (!key.starts_with(name)) continue;
      const auto unit = unit_named(key.substr(name.size()), known.type);
      if (unit || key == name) return {&known, unit};
    }
  }
  return {};
}

bool is_header(const Strings& keys) {
  const auto marks_a_header = [](const std::string& key) {
    const KnownColumn* known = recognise(key).known;
    return known != nullptr && known < kKnownColumns.data() + kHeaderColumns;
  };
  return std::ranges::count(keys, "") + 2 <= std::ssize(keys) && std::ranges::any_of(keys, marks_a_header);
}

class Table {
 public:
  Table(TextInput& input, const FormatOptions& options)
      : options_(options),
        name_(input.name()),
        problems_(name_),
        sheet_(input, is_header, "a column such as name, runtime or memory", options.decimal_mark, problems_) {
    for (size_t at = 0; at < sheet_.headings().size(); ++at) columns_.push_back(classify(at));
  }

  void emit_all(const Emit& emit) {
    for (const Sheet::Row& row : sheet_.rows()) problems_.row(row.line, [&] { emit_row(row, emit); });
    problems_.report();
  }

 private:
  void emit_row(const Sheet::Row& row, const Emit& emit) {
    Record record;
    for (size_t at = 0; at < columns_.size(); ++at) {
      problems_.value(row.line, sheet_.label(at), [&] {
        read_cell(columns_[at], row.cells[at], record);
        return true;
      });
    }
    if (is_script(row, record)) record.cmd = {{record.cmd.words.back()}, true};
    complete(record);
    emit(record);
  }

  Column classify(size_t at) const {
    const std::string& heading = sheet_.headings()[at];
    const auto same_heading = [&](const std::string& ignored) { return heading_key(ignored) == sheet_.keys()[at]; };
    if (heading.empty() || std::ranges::any_of(options_.ignored_columns, same_heading)) return {};
    if (lower_case(heading).starts_with(kCategoryPrefix)) return {.key = heading.substr(kCategoryPrefix.size())};
    if (lower_case(heading).starts_with(kNumericPrefix))
      return {.key = heading.substr(kNumericPrefix.size()), .numeric = true};
    Column column = recognise(sheet_.keys()[at]);
    if (is_own_ && column.known == nullptr) {
      if (at == command_form_) return {};
      const Strings fields = column_headings();
      const auto field = std::ranges::find_if(fields, same_heading);
      if (field != fields.end()) return {.field = field - fields.begin()};
    }
    for (size_t earlier = 0; earlier < at; ++earlier) {
      if (column.known != nullptr ? columns_[earlier].known != column.known
                                  : columns_[earlier].key != lower_case(heading))
        continue;
      throw data_error({name_}, sformat("the columns {} and {} mean the same; leave one out with --ignore",
                                        quote(sheet_.headings()[earlier]), quote(heading)));
    }
    if (column.known != nullptr) return column;
    // If most cells are numbers, the others are mistakes, and read_cell() refuses them by line.
    size_t numbers = 0;
    size_t words = 0;
    std::string_view first_word;
    for (const Sheet::Row& row : sheet_.rows()) {
      if (is_missing(row.cells[at])) continue;
      std::string digits = row.cells[at];
      for (const char* mark : {",", ".", " ", "'", "\u00A0", "\u202F"}) digits = replace_all(digits, mark, "");
      if (to_number(digits)) {
        ++numbers;
      } else if (words++ == 0) {
        first_word = row.cells[at];
      }
    }
    const bool numeric = numbers > words;
    if (!numeric && numbers > 0) {
      cli::warn(sformat(
          "{}: the column {} is taken as a category, since {} is not a number; mend that cell to make it a numeric",
          name_, quote(heading), quote(first_word)));
    }
    return {.key = lower_case(heading), .numeric = numeric};
  }

  int64_t amount_in(const Column& column, std::string_view cell) const {
    const ValueType type = column.known->type;
    if (const auto moment = type == ValueType::moment ? to_timestamp(cell) : std::nullopt) return moment->count();
    const std::string plain = sheet_.plain_number(cell);
    const auto number = to_number(plain);
    if (type == ValueType::count)
      return to_integer(plain) ? parse_integer(plain, 0, kLargestAmount) : whole_amount(parse_number(plain));
    if (!number && type == ValueType::moment) throw data_error(quote(cell) + " is not a time like 2026-12-25 14:30:00");
    if (type == ValueType::moment && !column.unit && number > 30'000 && number < 100'000) {
      throw Ambiguity(quote(cell) +
                      " could be a spreadsheet's date or seconds; write the date out, or head the column start_s");
    }
    if (!number)
      return type == ValueType::size ? parse_size(plain, Bare::refused) : parse_duration(plain, Bare::refused).count();
    const auto unit = column.unit                 ? column.unit
                      : type == ValueType::size   ? options_.memory_unit
                      : type == ValueType::moment ? 1
                                                  : options_.runtime_unit;
    if (!unit && number >= 0)
      throw Ambiguity(sformat("{} has no unit; put one in the heading, or give {}", quote(cell),
                              type == ValueType::size ? "--memory-unit" : "--runtime-unit"));
    return whole_amount(*number * unit.value_or(1) * (type == ValueType::size ? 1 : 1e6));
  }

  void read_field(size_t field, const std::string& cell, Record& record) {
    size_t place = 0;
    each_column(record, [&](const auto& /*path*/, auto& member) {
      if (place++ != field || cell.empty()) return;
      if constexpr (std::same_as<decltype(member), std::string&>) {
        member = unguarded(cell);
      } else if (!is_missing(cell)) {
        // A spreadsheet saves true as TRUE.
        read_json(parser_.parse(cell.starts_with('[') || cell.starts_with('{') ? cell
                                                                               : lower_case(sheet_.plain_number(cell))),
                  member);
      }
    });
  }

  bool is_script(const Sheet::Row& row, const Record& record) const {
    return is_own_ && row.cells[command_form_] == "script" && !record.cmd.empty();
  }

  void read_cell(const Column& column, const std::string& cell, Record& record) {
    if (column.field) return read_field(*column.field, cell, record);
    const bool is_text = column.known != nullptr
                             ? column.known->type == ValueType::text && column.known->store != store_status
                             : !column.numeric;
    if (is_text ? cell.empty() : is_missing(cell)) return;
    if (column.known != nullptr) {
      Value value{std::string(unguarded(cell)),
                  is_text || column.known->type == ValueType::text ? 0 : amount_in(column, cell)};
      // Other tools write 0 for a measurement that they missed. Our own columns, in microseconds, do not.
      const bool is_measurement = column.known < kKnownColumns.data() + kHeaderColumns && !is_text;
      if (!is_measurement || value.amount > 0 || column.unit == 1e-6) column.known->store(value, record);
    } else if (column.numeric) {
      const auto number = to_number(trim(sheet_.plain_number(cell)));
      if (!number)
        throw Ambiguity(quote(cell) +
                        " is not a number, as most of the column is; mend it, or head the column category.NAME");
      entry(record.numerics, column.key) = *number;
    } else if (!column.key.empty()) {
      entry(record.categories, column.key) = unguarded(cell);
    }
  }

  void complete(Record& record) {
    // For a table that is not our own export, `noted` has been used to hold the end.
    const auto end = is_own_ ? std::nullopt : std::exchange(record.noted, std::nullopt);
    if (!record.wall && record.start && end >= record.start) record.wall = *end - *record.start;
    if (record.kind.empty() && options_.kind.empty()) record.kind = record.name;
    if (record.name.empty())
      record.name = !record.id.empty()         ? record.id
                    : !record.slurm_id.empty() ? record.slurm_id
                    : !record.kind.empty()     ? record.kind
                                               : "job";
    if (record.status == Status::unknown && record.exit) record.status = record.exit == 0 ? Status::ok : Status::failed;
    if (!is_own_ && record.mem_bytes && record.mem_method.empty()) record.mem_method = "csv";
    std::ranges::sort(record.categories);
    std::ranges::sort(record.numerics);
    if (is_hex(record.id, 32)) return;
    // The id comes from what the row says, and not from how it is spelled or where it stands.
    std::string content;
    append_record(content, record);
    record.id = ids_.id_for(stable_id({"csv", options_.kind, content}));
  }

  const FormatOptions& options_;
  std::string name_;
  ImportProblems problems_;
  ContentIds ids_;
  Sheet sheet_;
  bool is_own_ = is_own_export(sheet_.keys());
  size_t command_form_ = std::ranges::find(sheet_.keys(), heading_key(kCommandForm)) - sheet_.keys().begin();
  std::vector<Column> columns_;
  JsonParser parser_;
};

}  // namespace

void import_csv(TextInput& input, const FormatOptions& options, const Emit& emit) {
  Table(input, options).emit_all(emit);
}

}  // namespace tu::profile
