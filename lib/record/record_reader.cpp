#include "record/record_reader.h"

#include <unordered_map>

#include "base/environment.h"
#include "base/format.h"
#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "task/task_reader.h"

namespace tu {
namespace {

constexpr std::string_view kNewerVersion = "record version";

int64_t amount(Json value) {
  const int64_t number = value.integer();
  if (number < 0 || number > kLargestAmount) throw data_error(sformat("{} is out of range", number));
  return number;
}

Micros duration(Json value) { return Micros(amount(value)); }

int small_integer(Json value) {
  const int64_t number = value.integer();
  if (number < INT32_MIN || number > INT32_MAX) throw data_error(sformat("{} is out of range", number));
  return static_cast<int>(number);
}

void read_requested(Json object, Resources& asked) {
  object.each_member([&asked](std::string_view key, Json value) {
    if (value.is_null()) return;
    if (key == "cpus") asked.cpus = small_integer(value);
    if (key == "gpus") asked.gpus = small_integer(value);
    if (key == "mem_bytes") asked.mem = amount(value);
    if (key == "time_us") asked.time = duration(value);
    if (key == "mem_limit_bytes") asked.mem_limit = amount(value);
    if (key == "timeout_us") asked.timeout = duration(value);
    if (key == "nodes") asked.nodes = small_integer(value);
    if (key == "ranks") asked.ranks = small_integer(value);
  });
}

Sample parse_sample(Json array) {
  std::array<int64_t, 3> parts{};
  size_t count = 0;
  array.each_item([&](Json item) {
    if (count < parts.size()) parts[count++] = amount(item);
  });
  if (count < parts.size()) throw data_error("a sample needs three numbers");
  return {Micros(parts[0]), parts[1], Micros(parts[2])};
}

void read_error(Json object, Record& record) {
  if (const auto type = object.find("type")) record.error_type = type->scalar_text();
  if (const auto message = object.find("message")) record.error_message = message->scalar_text();
}

void read_status(Json value, Record& record) {
  record.status = status_named(value.string());
  if (record.status == Status::unknown) throw data_error(quote(value.string()) + " is not a status");
}

using ReadKey = void (*)(Json, Record&);

// Tells our keys apart at a fraction of a real hash's cost.
struct KeyHash {
  size_t operator()(std::string_view key) const {
    return key.empty() ? 0 : key.size() * 961 + static_cast<size_t>(key.front() * 31 + key[key.size() / 2]);
  }
};
using KeyTable = std::unordered_map<std::string_view, ReadKey, KeyHash>;

const KeyTable& record_keys() {
  static const KeyTable keys{
      {"id", [](Json v, Record& r) { r.id = v.scalar_text(); }},
      {"run", [](Json v, Record& r) { r.run = v.scalar_text(); }},
      {"parent", [](Json v, Record& r) { r.parent = v.scalar_text(); }},
      {"name", [](Json v, Record& r) { r.name = v.scalar_text(); }},
      {"kind", [](Json v, Record& r) { r.kind = v.scalar_text(); }},
      {"deps", [](Json v, Record& r) { r.deps = v.scalar_texts(); }},
      {"cmd", [](Json v, Record& r) { r.cmd = parse_command_line(v); }},
      {"attempt", [](Json v, Record& r) { r.attempt = small_integer(v); }},
      {"retries", [](Json v, Record& r) { r.retries = small_integer(v); }},
      {"categories", [](Json v, Record& r) { merge_categories(v, r.categories); }},
      {"numerics", [](Json v, Record& r) { merge_numerics(v, r.numerics); }},
      {"spec", [](Json v, Record& r) { r.spec = v.string(); }},
      {"status", read_status},
      {"exit", [](Json v, Record& r) { r.exit = small_integer(v); }},
      {"signal", [](Json v, Record& r) { r.signal = small_integer(v); }},
      {"error", read_error},
      {"host", [](Json v, Record& r) { r.host = v.scalar_text(); }},
      {"ip", [](Json v, Record& r) { r.ip = v.string(); }},
      {"pid", [](Json v, Record& r) { r.pid = small_integer(v); }},
      {"worker", [](Json v, Record& r) { r.worker = v.scalar_text(); }},
      {"slurm_id", [](Json v, Record& r) { r.slurm_id = v.scalar_text(); }},
      {"rank", [](Json v, Record& r) { r.rank = small_integer(v); }},
      {"cpus", [](Json v, Record& r) { v.each_item([&r](Json cpu) { r.cpus.push_back(small_integer(cpu)); }); }},
      {"gpus", [](Json v, Record& r) { r.gpus = v.scalar_texts(); }},
      {"start_us", [](Json v, Record& r) { r.start = duration(v); }},
      {"wall_us", [](Json v, Record& r) { r.wall = duration(v); }},
      {"wait_us", [](Json v, Record& r) { r.wait = duration(v); }},
      {"noted_us", [](Json v, Record& r) { r.noted = duration(v); }},
      {"user_us", [](Json v, Record& r) { r.user = duration(v); }},
      {"sys_us", [](Json v, Record& r) { r.sys = duration(v); }},
      {"read_bytes", [](Json v, Record& r) { r.read_bytes = amount(v); }},
      {"write_bytes", [](Json v, Record& r) { r.write_bytes = amount(v); }},
      {"mem_bytes", [](Json v, Record& r) { r.mem_bytes = amount(v); }},
      {"mem_method", [](Json v, Record& r) { r.mem_method = v.string(); }},
      {"requested", [](Json v, Record& r) { read_requested(v, r.requested); }},
      {"samples", [](Json v, Record& r) { v.each_item([&r](Json item) { r.samples.push_back(parse_sample(item)); }); }},
      {"events", [](Json v, Record& r) { v.each_item([&r](Json item) { r.events.push_back(parse_event(item)); }); }},
  };
  return keys;
}

}  // namespace

Event parse_event(Json object) {
  const auto name = object.find("name");
  const auto start = object.find("start_us");
  const auto wall = object.find("wall_us");
  if (!name || !start) throw data_error(R"(an event needs "name" and "start_us")");
  return {name->scalar_text(), duration(*start), wall ? duration(*wall) : Micros(0)};
}

Record parse_record(Json object) {
  if (const auto version = object.find("v"); version && version->integer() > kRecordVersion) {
    throw data_error(sformat("{} {} is newer than this release's {}; upgrade taskutils", kNewerVersion,
                             version->integer(), kRecordVersion));
  }
  const auto& keys = record_keys();
  Record record;
  object.each_member([&](std::string_view key, Json value) {
    const auto found = keys.find(key);
    if (found == keys.end() || value.is_null()) return;
    try {
      found->second(value, record);
    } catch (const Error& error) {
      throw error.at(sformat("\"{}\"", key));
    }
  });
  if (record.name.empty()) throw data_error("the record has no \"name\"");
  return record;
}

Strings log_files(const std::string& path) {
  if (path == "-" || !is_directory(path)) return {path};
  Strings files;
  for (const std::string& name : list_directory(path)) {
    if (name.starts_with('.') || !(name.ends_with(".jsonl") || name.ends_with(".jsonl.zst"))) continue;
    files.push_back(sformat("{}{}{}", path, path.ends_with('/') ? "" : "/", name));
  }
  return files;
}

void RecordReader::read(const std::string& path, const Visit& visit) {
  const size_t records_before = records_;
  const size_t skipped_before = skipped_;
  for (const std::string& file : log_files(path)) {
    TextInput input(file);
    read(input, visit);
  }
  if (records_ == records_before && skipped_ > skipped_before) {
    throw data_error({path == "-" ? "stdin" : path.c_str()}, "no line is a valid record; " + warning());
  }
}

void RecordReader::read(TextInput& input, const Visit& visit) {
  struct Batch {
    std::string text;
    std::vector<size_t> ends;
    uint64_t first_line = 0;
    std::vector<std::optional<Record>> records;
    JsonParser parser;
    std::string_view line(size_t i) const {
      return std::string_view(text).substr(0, ends[i]).substr(i == 0 ? 0 : ends[i - 1]);
    }
  };
  std::vector<Batch> batches(std::min<size_t>(allowed_cpus().size(), 4));
  const auto fill = [&](unsigned index) {
    Batch& batch = batches[index];
    batch.text.clear();
    batch.ends.clear();
    batch.first_line = input.where().line + 1;
    for (std::optional<std::string_view> line; batch.ends.size() < 512 && (line = input.next_line());)
      batch.ends.push_back(batch.text.append(*line).size());
    return !batch.ends.empty();
  };
  const auto parse = [&](unsigned index) {
    Batch& batch = batches[index];
    batch.records.resize(batch.ends.size());
    for (size_t i = 0; i < batch.ends.size(); ++i) {
      try {
        batch.records[i] = parse_record(batch.parser.parse(batch.line(i)));
      } catch (const Error&) {
        batch.records[i].reset();  // read_line() will meet the error again, in its turn
      }
    }
  };
  run_pipeline(static_cast<unsigned>(batches.size()), fill, parse, [&](unsigned index) {
    Batch& batch = batches[index];
    for (size_t i = 0; i < batch.ends.size(); ++i) {
      if (std::optional<Record>& record = batch.records[i]) {
        ++records_;
        visit(*record);
      } else {
        read_line(batch.line(i), {input.name(), batch.first_line + i}, visit);
      }
    }
  });
}

void RecordReader::read_line(std::string_view line, const Location& where, const Visit& visit) {
  if (trim(line).empty()) return;
  Record record;
  try {
    record = parse_record(parser_.parse(line));
  } catch (const Error& error) {
    if (strict_) throw error.at(where.text());
    const std::string_view problem = error.what();
    if (skipped_++ == 0) {
      first_skipped_ = error.at(where.text()).what();
    } else if (first_newer_.empty() && problem.starts_with(kNewerVersion)) {
      first_newer_ = error.at(where.text()).what();
    }
    return;
  }
  ++records_;
  visit(record);
}

std::string RecordReader::warning() const {
  if (skipped_ == 0) return "";
  const bool name_newer = !first_newer_.empty() && first_skipped_.find(kNewerVersion) == std::string::npos;
  return sformat("skipped {}, first at {}{}", counted(skipped_, "line"), first_skipped_,
                 name_newer ? "; also " + first_newer_ : "");
}

}  // namespace tu
