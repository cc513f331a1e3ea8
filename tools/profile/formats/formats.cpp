#include "formats/formats.h"

#include <algorithm>

#include "base/format.h"
#include "base/zstd_reader.h"

namespace tu::profile {
namespace {

struct Format {
  std::string_view name;
  void (*read_text)(TextInput&, const FormatOptions&, const Emit&);
  void (*read_binary)(std::string_view, const std::string&, const FormatOptions&, const Emit&);
  void (*write)(std::span<const Record>, const FormatOptions&, Output&);
};

constexpr std::array kFormats{
    Format{"sacct", import_sacct, nullptr, nullptr}, Format{"slurmise", nullptr, import_slurmise, export_slurmise},
    Format{"ray", import_ray, nullptr, export_ray},  Format{"scaler", nullptr, import_scaler, export_scaler},
    Format{"ninja", import_ninja, nullptr, nullptr}, Format{"nextflow", import_nextflow, nullptr, nullptr},
    Format{"csv", import_csv, nullptr, export_csv},  Format{"compss", nullptr, nullptr, export_compss},
};

const Format& format_of(const FormatOptions& options) {
  return *std::ranges::find(kFormats, options.format, &Format::name);
}

std::string read_binary(const std::string& path, const std::string& name) {
  BufferedSource raw(std::make_unique<FileSource>(path));
  if (!raw.starts_with(kZstdMagic)) return std::string(raw.peek(SIZE_MAX));
  try {
    std::string bytes(BufferedSource(std::make_unique<ZstdReader>(raw)).peek(SIZE_MAX));
    return bytes.append(raw.peek(SIZE_MAX));
  } catch (const Error& error) {
    throw error.at(name);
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

void import_file(const std::string& path, const FormatOptions& options, const Emit& emit) {
  const Format& format = format_of(options);
  const auto with_kind = [&](Record& record) {
    if (record.kind.empty()) record.kind = options.kind.empty() ? options.format : options.kind;
    emit(record);
  };
  if (format.read_text != nullptr) {
    TextInput input(path);
    format.read_text(input, options, with_kind);
  } else {
    const std::string name = path == "-" ? "stdin" : path;
    format.read_binary(read_binary(path, name), name, options, with_kind);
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

}  // namespace tu::profile
