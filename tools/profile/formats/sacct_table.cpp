#include "formats/sacct_table.h"

#include <algorithm>

#include "formats/formats.h"
#include "formats/unquoted_rows.h"
#include "record/slurm_state.h"

namespace tu::profile {
namespace {

using Cells = UnquotedRows::Cells;
using Holds = ColumnShape::Holds;

constexpr int kMostLinesAboveHeader = 20;

// Returns the text between the first two headings, which is empty if they are padded with spaces.
std::string_view delimiter_of(std::string_view header) {
  const auto end_of_first =
      std::find_if_not(std::ranges::find_if(header, is_name_character), header.end(), is_name_character);
  std::string_view between(end_of_first, std::find_if(end_of_first, header.end(), is_name_character));
  between.remove_prefix(std::min(between.find_first_not_of(" \""), between.size()));
  return between.substr(0, between.find_last_not_of(" \"") + 1);
}

Strings headings_in(std::string_view header) {
  const std::string_view delimiter = delimiter_of(header);
  Strings names;
  for (const std::string_view word : delimiter.empty() ? words_of(header) : split_at(header, delimiter))
    names.push_back(lower_case(unquoted(trim(word))));
  return names;
}

bool is_amount(std::string_view value) {
  return value.empty() || (is_digit(value[0]) && value.find(' ') == std::string_view::npos) ||
         is_one_of(value, {"Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID"});
}

bool is_word(std::string_view value) { return value.find(' ') == std::string_view::npos || value == "None assigned"; }

bool is_listed_amount(std::string_view heading) {
  return is_one_of(heading, {"exitcode", "elapsed", "elapsedraw", "timelimit", "timelimitraw", "totalcpu", "usercpu",
                             "systemcpu", "maxrss", "maxdiskread", "maxdiskwrite", "alloccpus", "ncpus", "reqcpus",
                             "nnodes", "ntasks", "reqmem"});
}

bool is_moment(std::string_view heading) { return is_one_of(heading, {"submit", "eligible", "start", "end"}); }

bool is_tres(std::string_view heading) { return heading.find("tres") != std::string_view::npos; }

bool is_submit_line(std::string_view text) { return text.empty() || mentions(text, {"sbatch", "srun", "salloc"}); }

ColumnShape shape_of(std::string_view heading, std::string_view delimiter) {
  const Holds list = delimiter == "," ? Holds::list : Holds::value;
  if (heading.empty()) return {.fits = [](std::string_view cell) { return cell.empty(); }};
  if (heading == "jobid" || heading == "jobidraw")
    return {.fits = [](std::string_view cell) { return is_job_id(unquoted(cell)); }, .is_key = true};
  if (heading == "state") return {.fits = [](std::string_view cell) { return is_slurm_state(unquoted(cell)); }};
  if (heading == "jobname") return {.holds = Holds::name, .is_read = true};
  if (heading == "comment") return {.holds = Holds::text, .is_read = true};
  if (heading == "submitline") return {.holds = Holds::text, .fits = is_submit_line};
  if (is_one_of(heading, {"admincomment", "systemcomment", "extra"})) return {.holds = Holds::text};
  if (is_one_of(heading, {"workdir", "stdin", "stdout", "stderr", "container"}))
    return {.holds = Holds::name, .fits = [](std::string_view cell) { return cell.empty() || cell[0] == '/'; }};
  if (heading == "constraints" || heading == "licenses") return {.holds = Holds::list, .fits = is_word};
  if (is_tres(heading))
    return {.holds = list, .fits = [](std::string_view cell) { return cell.empty() || mentions(cell, {"="}); }};
  if (is_one_of(heading, {"nodelist", "partition", "flags"})) return {.holds = list, .fits = is_word};
  if (is_one_of(heading, {"account", "user", "group", "cluster", "qos"})) return {.fits = is_word};
  if (is_listed_amount(heading)) return {.fits = is_amount};
  if (is_moment(heading))
    return {.fits = [](std::string_view cell) { return is_amount(cell.substr(0, cell.find(' '))); }};
  return {};
}

// Reads sacct's default layout, in which a row of dashes shows the columns and a + ends a value that was cut to fit.
class PaddedRows {
 public:
  PaddedRows(const Strings& headings, std::string_view dashes, ImportProblems& problems)
      : headings_(headings), problems_(problems) {
    for (const std::string_view run : words_of(dashes))
      spans_.push_back({static_cast<size_t>(run.data() - dashes.data()), run.size()});
  }

  void add(std::string_view line, uint64_t number, const UnquotedRows::Visit& visit) {
    if (trim(line).empty()) return;
    if (ends_inside_free_text() && !has_job_id(line)) {
      text_.append("\n").append(line);
      return;
    }
    finish(visit);
    text_ = line;
    line_ = number;
  }

  void finish(const UnquotedRows::Visit& visit) {
    if (text_.empty()) return;
    Cells cells;
    for (const Span& span : spans_) cells.push_back(span.in(text_));
    // A table that was pasted may have lost its padding.
    if (!is_aligned()) cells = words_of(text_);
    if (cells.size() == spans_.size()) {
      for (size_t at = 0; at < cells.size(); ++at) {
        if (cells[at].size() == spans_[at].size && cells[at].ends_with('+'))
          cells[at] = trusted_part(headings_[at], cells[at]);
      }
      visit(line_, cells);
    } else {
      problems_.leave_out_row(line_, "the row's fields do not stand under the headings; use sacct --parsable2");
    }
    text_.clear();
  }

 private:
  struct Span {
    size_t first;
    size_t size;
    std::string_view in(std::string_view line) const { return trim(line.substr(std::min(first, line.size()), size)); }
  };

  bool is_aligned() const {
    return std::ranges::all_of(spans_,
                               [this](const Span& span) {
                                 const size_t after = span.first + span.size;
                                 return (after >= text_.size() || text_[after] == ' ') &&
                                        (span.first == 0 || span.first > text_.size() || text_[span.first - 1] == ' ');
                               }) &&
           has_job_id(text_);
  }

  bool has_job_id(std::string_view line) const {
    const auto id = std::ranges::find_if(headings_, [](const std::string& name) { return name.starts_with("jobid"); });
    return is_job_id(spans_[id - headings_.begin()].in(line));
  }

  bool ends_inside_free_text() const {
    for (size_t at = 0; at < spans_.size() && !text_.empty(); ++at) {
      if (text_.size() >= spans_[at].first + spans_[at].size) continue;
      return text_.size() > spans_[at].first && shape_of(headings_[at], "").holds >= Holds::name;
    }
    return false;
  }

  // Returns the part of a cut value that can still be trusted.
  std::string_view trusted_part(const std::string& heading, std::string_view cell) {
    const std::string problem = sformat("{} is cut short; use sacct --parsable2", quote(cell));
    if (heading == "jobname")
      problems_.note_uncertain(line_, "JobName is cut short, so kinds may merge; use sacct --parsable2");
    const bool is_list = is_tres(heading) || heading == "comment";
    if (!is_list && !is_listed_amount(heading) && !is_moment(heading) && heading != "nodelist") return cell;
    problems_.leave_out_value(line_, heading, problem);
    const size_t last_mark = is_list ? cell.find_last_of(", ;") : std::string_view::npos;
    return last_mark == std::string_view::npos ? "" : cell.substr(0, last_mark);
  }

  const Strings& headings_;
  ImportProblems& problems_;
  std::vector<Span> spans_;
  std::string text_;
  uint64_t line_ = 0;
};

class TableReader {
 public:
  TableReader(TextInput& input, ImportProblems& problems) : input_(input), problems_(problems) {}

  SacctTable read() && {
    std::vector<uint64_t> above_header;
    while (const auto line = input_.next_line()) {
      if (is_sacct_header(*line)) {
        start_table(*line);
      } else if (delimited_) {
        delimited_->add(*line, input_.where().line, keep_);
      } else if (padded_) {
        padded_->add(*line, input_.where().line, keep_);
      } else if (!trim(*line).empty()) {
        above_header.push_back(input_.where().line);
        if (above_header.size() > kMostLinesAboveHeader) break;
      }
    }
    finish_table();
    if (table_.headings.empty() && !above_header.empty()) refuse_header(above_header[0]);
    if (!above_header.empty()) problems_.note_uncertain(above_header[0], "the text above the header is skipped");
    return std::move(table_);
  }

 private:
  [[noreturn]] void refuse_header(uint64_t line) const {
    throw data_error({input_.name(), line},
                     "expected the header of sacct --parsable2, with JobID among its fields; try sacct --parsable2 "
                     "--format JobID,JobName,State,Start,Elapsed,MaxRSS,NTasks,NNodes");
  }

  void start_table(std::string_view header) {
    finish_table();
    SacctHeadings& headings = table_.headings.emplace_back(SacctHeadings{headings_in(header)});
    for (size_t at = 0; at < headings.names.size(); ++at) headings.places.emplace(headings.names[at], at);
    if (const std::string delimiter(delimiter_of(header)); !delimiter.empty()) {
      std::vector<ColumnShape> shapes;
      for (const std::string& name : headings.names) shapes.push_back(shape_of(name, delimiter));
      may_be_quoted_ = delimiter != "|";
      delimited_.emplace(std::move(shapes), delimiter, problems_);
      return;
    }
    const uint64_t line = input_.where().line;
    const std::string_view dashes = input_.next_line().value_or("");
    if (dashes.find_first_not_of("- ") != std::string_view::npos || words_of(dashes).size() != headings.names.size())
      refuse_header(line);
    may_be_quoted_ = false;
    padded_.emplace(headings.names, dashes, problems_);
  }

  void finish_table() {
    if (delimited_) delimited_->finish(keep_);
    if (padded_) padded_->finish(keep_);
    delimited_.reset();
    padded_.reset();
  }

  void keep(uint64_t line, const Cells& cells) {
    packed_.clear();
    for (const std::string_view cell : cells) packed_.append(may_be_quoted_ ? unquoted(cell) : cell).push_back('\0');
    if (static_cast<size_t>(std::ranges::count(packed_, '\0')) > cells.size())
      return problems_.leave_out_row(line, "the row holds a NUL byte");
    table_.rows.push_back({&table_.headings.back(), line, packed_});
  }

  TextInput& input_;
  ImportProblems& problems_;
  SacctTable table_;
  std::optional<UnquotedRows> delimited_;
  std::optional<PaddedRows> padded_;
  bool may_be_quoted_ = false;  // A spreadsheet may have put the cells in quotes.
  std::string packed_;
  const UnquotedRows::Visit keep_ = [this](uint64_t line, const Cells& cells) { keep(line, cells); };
};

}  // namespace

// A job's id looks like 12, 12_3, 12_[0-4%2] or 12+1, perhaps with a step after a dot.
bool is_job_id(std::string_view text) {
  const std::string_view job = text.substr(0, text.find('.'));
  const size_t after_number = job.find_first_not_of("0123456789");
  return !job.empty() && after_number != 0 && job.find_first_not_of("0123456789_+[]-,%:") == std::string_view::npos &&
         (after_number == std::string_view::npos || job[after_number] == '_' || job[after_number] == '+') &&
         text.find_first_of(" \n") == std::string_view::npos;
}

bool is_sacct_header(std::string_view line) {
  constexpr size_t kLongestHeader = 16384;
  if (line.size() > kLongestHeader || !mentions(line, {"JobID", "JobId", "jobid", "JOBID", "Jobid"})) return false;
  const Strings names = headings_in(line);
  const auto is_heading = [](const std::string& name) {
    return name.empty() || (is_letter(name[0]) && std::ranges::all_of(name, is_name_character));
  };
  const auto is_id = [](const std::string& name) { return name == "jobid" || name == "jobidraw"; };
  const auto is_known = [](const std::string& name) {
    return name == "jobname" || name == "state" || is_listed_amount(name) || is_moment(name);
  };
  // Words with only spaces between them may be a line of a script, so they must include a known heading.
  return names.size() > 1 && std::ranges::all_of(names, is_heading) && std::ranges::any_of(names, is_id) &&
         (!delimiter_of(line).empty() || std::ranges::any_of(names, is_known));
}

SacctTable read_sacct_table(TextInput& input, ImportProblems& problems) { return TableReader(input, problems).read(); }

}  // namespace tu::profile
