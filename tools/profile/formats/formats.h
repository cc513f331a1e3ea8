// Declares the importers and exporters of other systems' formats, and what they share.
#pragma once

#include <functional>
#include <memory_resource>
#include <unordered_map>

#include "io/output.h"
#include "io/text_input.h"
#include "record/record.h"

namespace tu::profile {

// The function returns an empty kind for a name that does not match.
using KindFromName = std::function<std::string(const std::string&)>;
KindFromName compile_kind_pattern(const std::string& pattern);

struct FormatOptions {
  std::string format;
  std::string kind;                    // the kind of records for which the input gives none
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

// Returns the import format that a file with this start is plainly in, or kOwnRecords, or an empty name.
std::string_view recognise_format(std::string_view head);
constexpr std::string_view kOwnRecords = "records";
constexpr std::string_view kNinjaLogMark = "# ninja log v";
constexpr std::string_view kTimedCommand = "Command being timed:";
bool is_parallel_header(std::string_view line);
bool is_snakemake_header(const Strings& keys);

// These two throw a data error for a negative or absurdly large value.
int64_t whole_amount(double value);
inline Micros from_seconds(double seconds) { return Micros(whole_amount(seconds * 1e6)); }

// Peeks at enough of the unread input to tell its format.
std::string_view head_of(TextInput& input);

inline std::string_view unquoted(std::string_view text) {
  return text.size() > 1 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2) : text;
}

void set_signal(int signal, Record& record);
// Sets the outcome from a shell's exit status, which is 128 plus the signal's number for a command that was killed.
void set_shell_exit(int exit, Record& record);

// Makes ids for jobs that are identified only by their content, by numbering those whose content is the same.
class ContentIds {
 public:
  std::string id_for(const std::string& key);

 private:
  std::pmr::monotonic_buffer_resource storage_;
  std::pmr::unordered_map<uint64_t, int> counts_{&storage_};  // by the key's hash
};

}  // namespace tu::profile
