#include "record/record_reader.h"

#include "sys/environment.h"
#include "sys/parallel.h"

namespace tu {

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
    std::vector<Record> records;
    std::vector<bool> parsed;
    JsonParser parser;
    std::string_view line(size_t i) const {
      return std::string_view(text).substr(0, ends[i]).substr(i == 0 ? 0 : ends[i - 1]);
    }
  };
  std::vector<Batch> batches(std::clamp<size_t>(allowed_cpus().size() - free_cpus_, 1, 4));
  const auto fill = [&](unsigned index) {
    Batch& batch = batches[index];
    batch.text.clear();
    batch.ends.clear();
    batch.first_line = input.where().line + 1;
    for (std::optional<std::string_view> line; batch.ends.size() < 256 && (line = input.next_line());)
      batch.ends.push_back(batch.text.append(*line).size());
    return !batch.ends.empty();
  };
  const auto parse = [&](unsigned index) {
    Batch& batch = batches[index];
    batch.records.resize(batch.ends.size());
    batch.parsed.assign(batch.ends.size(), true);
    for (size_t i = 0; i < batch.ends.size(); ++i) {
      try {
        parse_record(batch.parser.parse(batch.line(i)), batch.records[i]);
      } catch (const Error&) {
        batch.parsed[i] = false;  // read_line() will meet the error again, in its turn
      }
    }
  };
  run_pipeline(static_cast<unsigned>(batches.size()), fill, parse, [&](unsigned index) {
    Batch& batch = batches[index];
    for (size_t i = 0; i < batch.ends.size(); ++i) {
      constexpr size_t kAhead = 4;
      if (preview_ && i + kAhead < batch.ends.size()) preview_(batch.records[i + kAhead]);
      if (batch.parsed[i]) {
        ++records_;
        visit(batch.records[i]);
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
