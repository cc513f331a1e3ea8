// Imports and exports Scaler's profile results. Each is 16 big-endian bytes: float32 seconds, uint64 bytes of memory,
// and float32 CPU seconds.
#include <bit>

#include "cli/program.h"
#include "formats/formats.h"
#include "formats/import_problems.h"
#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr size_t kResultBytes = 16;

uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

Micros duration_in(std::string_view bytes, size_t offset) {
  const float seconds = std::bit_cast<float>(static_cast<uint32_t>(big_endian(bytes)));
  const auto time = to_amount(static_cast<double>(seconds) * 1e6);
  if (!time) throw data_error(sformat("offset {}: {} seconds is out of range", offset, seconds));
  return Micros(*time);
}

void put(uint64_t value, int bytes, Output& out) {
  while (bytes-- > 0) out << static_cast<char>(value >> (8 * bytes));
}

void put(Micros duration, Output& out) { put(std::bit_cast<uint32_t>(static_cast<float>(seconds(duration))), 4, out); }

}  // namespace

void import_scaler(std::string_view bytes, const std::string& name, const FormatOptions& options, const Emit& emit) {
  ImportProblems problems(name);
  for (size_t offset = 0; offset < bytes.size(); offset += kResultBytes) {
    const std::string_view result = bytes.substr(offset, kResultBytes);
    const std::string place = sformat("{}: offset {}", name, offset);
    if (result.size() < kResultBytes)
      throw data_error({place}, sformat("a result has 16 bytes, and only {} are left", result.size()));
    const std::string number = std::to_string(offset / kResultBytes);
    Record record{.id = stable_id({"scaler", options.kind, number, result}), .name = "result-" + number};
    record.wall = problems.value(0, "duration", [&] { return duration_in(result.substr(0, 4), offset); });
    record.user = problems.value(0, "CPU time", [&] { return duration_in(result.substr(12), offset); });
    if (const uint64_t memory = big_endian(result.substr(4, 8)); memory <= kLargestAmount) {
      record.mem_bytes = memory;
      record.mem_method = "scaler-rss-growth";
    } else {
      problems.leave_out_value(0, "memory", sformat("offset {}: {} bytes of memory is out of range", offset, memory));
    }
    emit(record);
  }
  problems.report();
}

void export_scaler(std::span<const Record> records, const FormatOptions& /*options*/, Output& out) {
  size_t incomplete = 0;
  for (const Record& record : records) {
    incomplete += record.wall && record.mem_bytes && record.user ? 0 : 1;
    put(record.wall.value_or(Micros(0)), out);
    put(static_cast<uint64_t>(record.mem_bytes.value_or(0)), 8, out);
    put(record.user.value_or(Micros(0)) + record.sys.value_or(Micros(0)), out);
  }
  if (incomplete > 0)
    cli::warn("scaler's format has no way to say unknown, so there are zeros in " + counted(incomplete, "result"));
}

}  // namespace tu::profile
