#include "record/record_reader.h"

#include "json/json_lines.h"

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
  const auto parse = [](const Json& object, Record& record) { parse_record(object, record); };
  read_json_lines<Record>(input, free_cpus_, parse, [&](LineBatch<Record>& batch, size_t i) {
    constexpr size_t kAhead = 4;
    if (const Record* soon = preview_ ? batch.parsed(i + kAhead) : nullptr) preview_(*soon);
    Record* record = batch.parsed(i);
    if (record == nullptr) return read_line(batch.line(i), batch.where(i), visit);
    ++records_;
    visit(*record);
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
