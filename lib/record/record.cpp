#include "record/record.h"

#include <algorithm>
#include <array>

namespace tu {
namespace {

constexpr std::array<std::string_view, 8> kStatusNames{"",        "ok",  "failed",    "signaled",
                                                       "timeout", "oom", "cancelled", "skipped"};

}  // namespace

std::string_view status_name(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

Status status_named(std::string_view name) {
  const auto* found = std::find(kStatusNames.begin(), kStatusNames.end(), name);
  return found == kStatusNames.end() ? Status::unknown : static_cast<Status>(found - kStatusNames.begin());
}

void write_json(JsonWriter& json, Status status) { json.value(status_name(status)); }

void write_json(JsonWriter& json, const Sample& sample) {
  json.begin_array().value(sample.at).value(sample.mem_bytes).value(sample.cpu).end_array();
}

void append_record(std::string& out, const Record& record) {
  JsonWriter(out).begin_object().field("v", kRecordVersion).fields(record).end_object();
  out += '\n';
}

}  // namespace tu
