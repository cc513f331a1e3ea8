#include "formats/formats.h"

#include <algorithm>

#include "cli/program.h"
#include "io/compression.h"
#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr size_t kHeadBytes = 32768;

struct Format {
  std::string_view name;
  void (*read_text)(TextInput&, const FormatOptions&, const Emit&);
  void (*read_binary)(std::string_view, const std::string&, const FormatOptions&, const Emit&);
  void (*write)(std::span<const Record>, const FormatOptions&, Output&);
};

constexpr std::array kFormats{
    Format{"sacct", import_sacct, nullptr, nullptr},
    Format{"slurmise", nullptr, import_slurmise, export_slurmise},
    Format{"ray", import_ray, nullptr, export_ray},
    Format{"scaler", nullptr, import_scaler, export_scaler},
    Format{"ninja", import_ninja, nullptr, nullptr},
    Format{"nextflow", import_nextflow, nullptr, nullptr},
    Format{"csv", import_csv, nullptr, export_csv},
    Format{"compss", nullptr, nullptr, export_compss},
    Format{"parallel", import_parallel, nullptr, nullptr},
    Format{"snakemake", import_snakemake, nullptr, nullptr},
    Format{"time", import_time, nullptr, nullptr},
};

const Format& format_of(const FormatOptions& options) {
  return *std::ranges::find(kFormats, options.format, &Format::name);
}

std::string read_binary(const std::string& path, const std::string& name) {
  BufferedSource raw(std::make_unique<FileSource>(path));
  auto decompressor = decompressor_at(raw);
  if (!decompressor) return std::string(raw.peek(SIZE_MAX));
  try {
    std::string bytes(BufferedSource(std::move(decompressor)).peek(SIZE_MAX));
    return bytes.append(raw.peek(SIZE_MAX));
  } catch (const Error& error) {
    throw error.at(name);
  }
}

// Slurm's job ids wrap round, and Nextflow uses a hash again once its work directory has been deleted. So a later
// attempt with the same id gets a new one if it started at another time or took a different time.
class DistinctAttempts {
 public:
  void make_id_distinct(Record& record) {
    const Times first = first_.try_emplace(hash_bytes(record.id), Times{record.start, record.wall}).first->second;
    if (record.start && first.start) {
      // Two reports of one attempt may have worked its start out from different fields.
      if (std::chrono::abs(*record.start - *first.start) > std::chrono::seconds(10))
        record.id = stable_id({record.id, std::to_string(record.start->count())});
    } else if (record.wall && first.wall && std::chrono::abs(*record.wall - *first.wall) >= std::chrono::seconds(1)) {
      record.id = stable_id({record.id, "lasting", std::to_string(record.wall->count())});
    }
  }

 private:
  struct Times {
    std::optional<Micros> start;
    std::optional<Micros> wall;
  };
  std::unordered_map<uint64_t, Times> first_;  // by the id's hash
};

// Returns an empty hint unless the file is plainly in another format.
std::string other_format_hint(std::string_view head, const Format& format) {
  const std::string_view found = recognise_format(head.substr(0, kHeadBytes));
  if (found.empty() || found == format.name) return "";
  if (found == kOwnRecords) return "this holds records already, which profile reads with no import";
  return sformat("this is in {0}'s format; say --from {0}", found);
}

void import_unless_mistaken(std::string_view head, const std::string& name, const Format& format,
                            const std::function<void()>& import) {
  const std::string hint = other_format_hint(head, format);
  // The importers of time and slurmise recognise their input for certain, so they try first. What a timed command
  // printed may resemble any format.
  if (!hint.empty() && !is_one_of(format.name, {"time", "slurmise"})) throw data_error({name}, hint);
  try {
    import();
  } catch (const Error& error) {
    if (hint.empty() || error.kind() != ErrorKind::data) throw;
    throw data_error(sformat("{}; {}", error.what(), hint));
  }
}

}  // namespace

Strings import_formats() {
  Strings names;
  for (const Format& format : kFormats) {
    if (format.read_text != nullptr || format.read_binary != nullptr) names.emplace_back(format.name);
  }
  return names;
}

Strings export_formats() {
  Strings names;
  for (const Format& format : kFormats) {
    if (format.write != nullptr) names.emplace_back(format.name);
  }
  return names;
}

static void import_file(const std::string& path, const FormatOptions& options, const Emit& emit) {
  const Format& format = format_of(options);
  const std::string name = path == "-" ? "stdin" : path;
  size_t unmatched = 0;
  std::string first_unmatched;
  const auto with_kind = [&](Record& record) {
    if (record.kind.empty()) record.kind = options.kind.empty() ? options.format : options.kind;
    if (std::string kind = options.kind_from ? options.kind_from(record.name) : ""; !kind.empty()) {
      record.kind = std::move(kind);
    } else if (options.kind_from && unmatched++ == 0) {
      first_unmatched = record.name;
    }
    emit(record);
  };
  if (format.read_text != nullptr) {
    TextInput input(path);
    import_unless_mistaken(head_of(input), name, format, [&] { format.read_text(input, options, with_kind); });
  } else {
    const std::string bytes = read_binary(path, name);
    import_unless_mistaken(bytes, name, format, [&] { format.read_binary(bytes, name, options, with_kind); });
  }
  if (unmatched > 0) {
    cli::warn(sformat(
        "{}: --kind-from found no kind in {}, such as {}, so those keep their kinds; widen the pattern to cover them",
        name, counted(unmatched, "name"), quote(first_unmatched)));
  }
}

void import_files(const Strings& paths, const FormatOptions& options, const Emit& emit) {
  DistinctAttempts attempts;
  const bool reuses_ids = is_one_of(options.format, {"sacct", "nextflow"});
  for (const std::string& path : paths) {
    import_file(path, options, [&](Record& record) {
      if (reuses_ids) attempts.make_id_distinct(record);
      emit(record);
    });
  }
}

void export_records(std::span<const Record> records, const FormatOptions& options, Output& out) {
  const Format& format = format_of(options);
  if (format.read_binary != nullptr && isatty(STDOUT_FILENO) != 0)
    throw usage_error(sformat("{} is a binary format; send it to a file", format.name));
  format.write(records, options, out);
}

int64_t whole_amount(double value) {
  const auto amount = to_amount(value);
  if (!amount) throw data_error("a size or a time is negative or out of range");
  return *amount;
}

std::string_view head_of(TextInput& input) { return input.bytes().peek(kHeadBytes).substr(0, kHeadBytes); }

void set_signal(int signal, Record& record) {
  record.set_outcome(Status::signaled, "signal", sformat("killed by signal {}", signal));
  record.signal = signal;
}

void set_shell_exit(int exit, Record& record) {
  constexpr int kSignalBase = 128;
  constexpr int kLastSignal = 31;
  record.exit = exit;
  if (exit == 0) {
    record.status = Status::ok;
  } else if (exit > kSignalBase && exit <= kSignalBase + kLastSignal) {
    set_signal(exit - kSignalBase, record);
  } else {
    record.set_outcome(Status::failed, "exit", sformat("exited with status {}", exit));
  }
}

std::string ContentIds::id_for(const std::string& key) {
  return stable_id({key, std::to_string(counts_[hash_bytes(key)]++)});
}

}  // namespace tu::profile
