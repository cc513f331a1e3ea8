// One importer and one exporter for each of the other systems' formats.
#pragma once

#include <functional>
#include <memory_resource>
#include <unordered_map>

#include "io/output.h"
#include "io/text_input.h"
#include "record/record.h"

namespace tu::profile {

// Empty for a name that does not match.
using KindFromName = std::function<std::string(const std::string&)>;
KindFromName compile_kind_pattern(const std::string& pattern);

struct FormatOptions {
  std::string format;
  std::string kind;                    // for records that the input gives none
  std::optional<double> runtime_unit;  // in seconds
  std::optional<double> memory_unit;   // in bytes
  std::optional<char> decimal_mark;
  Strings ignored_columns;
  KindFromName kind_from;
};

using Emit = std::function<void(Record&)>;

// An importer gives the same id to the same job, whichever file it is in.
void import_sacct(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_ray(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_ninja(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_nextflow(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_csv(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_parallel(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_snakemake(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_time(TextInput& input, const FormatOptions& options, const Emit& emit);
void import_scaler(std::string_view bytes, const std::string& name, const FormatOptions& options, const Emit& emit);
void import_slurmise(std::string_view bytes, const std::string& name, const FormatOptions& options, const Emit& emit);

void export_csv(std::span<const Record> records, const FormatOptions& options, Output& out);
void export_slurmise(std::span<const Record> records, const FormatOptions& options, Output& out);
void export_ray(std::span<const Record> records, const FormatOptions& options, Output& out);
void export_scaler(std::span<const Record> records, const FormatOptions& options, Output& out);
void export_compss(std::span<const Record> records, const FormatOptions& options, Output& out);

Strings import_formats();
Strings export_formats();
void import_files(const Strings& paths, const FormatOptions& options, const Emit& emit);
void export_records(std::span<const Record> records, const FormatOptions& options, Output& out);

// The import format that a file with this start is plainly in, or kOwnRecords. Empty if it does not show.
std::string_view recognise_format(std::string_view head);
constexpr std::string_view kOwnRecords = "records";
constexpr std::string_view kNinjaLogMark = "# ninja log v";
constexpr std::string_view kTimedCommand = "Command being timed:";
bool is_parallel_header(std::string_view line);
bool is_snakemake_header(const Strings& keys);

// For the importers. These throw a data error for a negative or absurd value.
int64_t whole_amount(double value);
inline Micros from_seconds(double seconds) { return Micros(whole_amount(seconds * 1e6)); }

// Enough of what is still unread to tell its form.
std::string_view head_of(TextInput& input);

inline std::string_view unquoted(std::string_view text) {
  return text.size() > 1 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2) : text;
}

void set_signal(int signal, Record& record);
// The outcome for the status that a shell gave, which is 128 plus the number of a signal that killed its command.
void set_shell_exit(int exit, Record& record);

// Ids for jobs that are known only by what they say, where several may say the same.
class Repeats {
 public:
  std::string id_for(const std::string& key);

 private:
  std::pmr::monotonic_buffer_resource storage_;
  std::pmr::unordered_map<uint64_t, int> counts_{&storage_};  // by the key's hash
};

}  // namespace tu::profile
