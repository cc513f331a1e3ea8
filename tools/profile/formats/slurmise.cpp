// Imports and exports slurmise's HDF5 database by running the helper profile-hdf5.
#include "cli/program.h"
#include "formats/formats.h"
#include "process/helper.h"
#include "record/record_reader.h"
#include "sys/environment.h"
#include "text/text.h"

namespace tu::profile {
namespace {

std::string runtime_unit(const FormatOptions& options) {
  if (!options.runtime_unit)
    throw usage_error("slurmise does not record its runtime's unit; give --runtime-unit s or --runtime-unit min");
  return sformat("{}", *options.runtime_unit);
}

// The helper's warnings and errors become our own.
std::string convert(const Strings& arguments, std::string_view input) {
  constexpr std::string_view kPrefix = "profile-hdf5: ";
  const Strings program{installed_path("libexec/taskutils/profile-hdf5")};
  Captured result = capture({.argv = program + arguments, .dies_with_parent = true}, input);
  const std::string_view said = trim(result.err);
  if (result.status == 0) {
    for (const std::string_view line : split(said, '\n')) {
      if (line.starts_with(kPrefix)) cli::say(line.substr(kPrefix.size()));
    }
    return std::move(result.out);
  }
  if (!said.starts_with(kPrefix)) {
    throw Error(ErrorKind::system,
                sformat("profile-hdf5 ended with status {}{}{}", result.status, said.empty() ? "" : ": ", said));
  }
  throw Error(result.status == 1 ? ErrorKind::data : ErrorKind::system, std::string(said.substr(kPrefix.size())));
}

}  // namespace

void import_slurmise(std::string_view bytes, const std::string& name, const FormatOptions& options, const Emit& emit) {
  const std::string lines = convert({"read", runtime_unit(options), name}, bytes);
  RecordReader reader(true);
  for (const std::string_view line : split(lines, '\n')) reader.read_line(line, {name}, emit);
}

void export_slurmise(std::span<const Record> records, const FormatOptions& options, Output& out) {
  std::string lines;
  size_t left_out = 0;
  for (const Record& record : records) {
    // slurmise would take what a failed job used for what it needed.
    if (counts_as_success(record.status)) {
      append_record(lines, record);
    } else {
      ++left_out;
    }
  }
  out << convert({"write", runtime_unit(options)}, lines);
  if (left_out > 0) cli::warn("left out " + counted(left_out, "record") + " that did not succeed");
}

}  // namespace tu::profile
