// sacct --parsable2, read by its header. A job's row has what was asked for, and its steps' rows what was used.
#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/ids.h"
#include "base/text.h"
#include "cli/program.h"
#include "formats/formats.h"
#include "record/slurm_state.h"
#include "timestamps.h"

namespace tu::profile {
namespace {

// A row's fields by their lower-case headings. One that is blank, or is one of Slurm's words for nothing, is absent.
class Row {
 public:
  Row(const Strings& headings, std::string_view line) {
    std::vector<std::string_view> fields = split(line, '|');
    if (fields.size() < headings.size())
      throw data_error(sformat("{} fields where the header has {}", fields.size(), headings.size()));
    rejoin_free_text(headings, fields);
    for (size_t i = 0; i < headings.size(); ++i) {
      const bool free_text = headings[i] == "jobname" || headings[i] == "comment";
      const std::string_view value = free_text ? fields[i] : trim(fields[i]);
      if (!value.empty() && (free_text || !is_one_of(value, {"Unknown", "None", "None assigned", "UNLIMITED",
                                                             "Partition_Limit", "INVALID"}))) {
        values_[headings[i]] = value;
      }
    }
  }

  std::string_view text(std::string_view heading) const {
    const auto found = values_.find(heading);
    return found == values_.end() ? "" : found->second;
  }

  template <class Parse>
  auto get(std::string_view heading, const Parse& parse) const -> std::optional<decltype(parse(""))> {
    try {
      return text(heading).empty() ? std::nullopt : std::optional(parse(text(heading)));
    } catch (const Error& error) {
      throw error.at(heading);
    }
  }

  // Slurm writes 1024 as 1K, even in a count.
  std::optional<int64_t> size(std::string_view heading) const {
    return get(heading, [](std::string_view value) { return parse_size(value, Bare::allowed); });
  }
  int count(std::string_view heading) const {
    return static_cast<int>(std::min<int64_t>(size(heading).value_or(0), kMostRanks));
  }
  std::optional<Micros> duration(std::string_view heading) const {
    return get(heading, [](std::string_view value) { return parse_duration(value, Bare::allowed); });
  }
  std::optional<Micros> moment(std::string_view heading) const {
    return get(heading, [](std::string_view value) {
      const auto time = to_integer(value) ? from_seconds(parse_number(value)) : to_timestamp(value);
      if (!time) throw data_error(quote(value) + " is no time; run sacct with SLURM_TIME_FORMAT unset");
      return *time;
    });
  }

 private:
  // sacct does not escape a | in a job's name or comment. The state, wherever it stands, tells whose they are.
  static void rejoin_free_text(const Strings& headings, std::vector<std::string_view>& fields) {
    const auto column = [&headings](std::string_view name) {
      return static_cast<size_t>(std::ranges::find(headings, name) - headings.begin());
    };
    const size_t first = std::min(column("jobname"), column("comment"));
    const size_t last = std::max(column("jobname"), column("comment"));
    const size_t state = column("state");
    size_t extra = fields.size() - headings.size();
    if (extra > 0 && first == headings.size()) throw data_error("more fields than the header has");
    size_t for_first = extra;
    if (last < headings.size() && first < state && state < last) {
      for (for_first = 0; for_first < extra && !is_slurm_state(fields[state + for_first]);) ++for_first;
    }
    for (const auto& [at, count] : {std::pair(first, for_first), std::pair(last, extra - for_first)}) {
      if (count == 0) continue;
      fields[at] = {fields[at].data(), fields[at + count].data() + fields[at + count].size()};
      fields.erase(fields.begin() + static_cast<ptrdiff_t>(at) + 1,
                   fields.begin() + static_cast<ptrdiff_t>(at + count) + 1);
    }
  }

  std::map<std::string_view, std::string_view> values_;
};

// From a list such as "cpu=4,gres/gpu=1,mem=500M".
std::optional<int64_t> tres(std::string_view list, std::string_view key) {
  for (const std::string_view item : split(list, ',')) {
    if (item.starts_with(key) && item.substr(key.size()).starts_with('='))
      return parse_size(item.substr(key.size() + 1), Bare::allowed);
  }
  return std::nullopt;
}

// For one node. Before Slurm 21.08 a suffix said "for each node" or "for each CPU"; since then it is the job's total.
std::optional<int64_t> requested_memory(const Row& row, int nodes) {
  const auto bytes = row.get("reqmem", [&](std::string_view text) {
    const char per = text.back();
    if (per == 'n' || per == 'c' || per == '?') text.remove_suffix(1);
    const auto amount = static_cast<double>(to_number(text) ? parse_size(std::string(text) + "M", Bare::refused)
                                                            : parse_size(text, Bare::refused));
    return whole_amount(per == 'n' ? amount : amount * (per == 'c' ? std::max(row.count("alloccpus"), 1) : 1) / nodes);
  });
  const int64_t found = bytes.value_or(tres(row.text("alloctres"), "mem").value_or(0) / nodes);
  return found > 0 ? std::optional(found) : std::nullopt;
}

void read_comment(std::string_view comment, Record& record) {
  const std::string spaced = replace_all(replace_all(comment, ",", " "), ";", " ");
  for (const std::string_view word : split(spaced, ' ')) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string_view::npos || equals + 1 == word.size()) continue;
    if (const auto number = to_number(word.substr(equals + 1))) {
      entry(record.numerics, word.substr(0, equals)) = *number;
    } else {
      entry(record.categories, word.substr(0, equals)) = word.substr(equals + 1);
    }
  }
}

struct StepUse {
  std::string nodes;
  std::optional<Micros> start;
  std::optional<Micros> end;
  int64_t mem;  // on one node
};

struct Job {
  Record record;
  bool has_row = false;
  bool has_ended = true;
  std::vector<StepUse> steps;
};

void read_job(const Row& row, std::string_view id, Job& job) {
  Record& record = job.record;
  job.has_row = true;
  const std::string_view state = row.text("state");
  const auto codes = split(row.text("exitcode"), ':');
  job.has_ended =
      state.empty() ||
      apply_slurm_state(state, static_cast<int>(to_integer(codes.front()).value_or(0) & 255),
                        static_cast<int>(codes.size() > 1 ? to_integer(codes[1]).value_or(0) & 127 : 0), record);
  // A job that was put back in the queue has a row for each try.
  const bool one_of_several = is_one_of(state, {"REQUEUED", "PREEMPTED", "NODE_FAIL", "RESIZING"});
  record.slurm_id = id;
  record.kind = row.text("jobname");
  record.name = record.kind.empty() ? std::string(id) : record.kind;
  record.host = row.text("nodelist");
  record.start = row.moment("start");
  record.id = stable_id({"sacct", row.text("cluster"), id,
                         one_of_several ? std::to_string(record.start.value_or(Micros(0)).count()) : ""});
  const auto end = row.moment("end");
  record.wall = row.duration("elapsedraw") ? row.duration("elapsedraw") : row.duration("elapsed");
  if (!record.wall && record.start && end >= record.start) record.wall = *end - *record.start;
  // One that was cancelled in the queue may show the moment of that as its start, but has no node.
  if (record.status == Status::cancelled && record.host.empty() && record.wall.value_or(Micros(0)) == Micros(0)) {
    record.start = record.wall = std::nullopt;
    record.noted = end;
  } else {
    record.user = row.duration("usercpu") ? row.duration("usercpu") : row.duration("totalcpu");
    record.sys = row.duration("usercpu") ? row.duration("systemcpu") : std::nullopt;
  }
  const auto ready = row.moment("eligible") ? row.moment("eligible") : row.moment("submit");
  if (ready && record.start >= ready) record.wait = *record.start - *ready;

  Resources& asked = record.requested;
  const int nodes = std::max(row.count("nnodes"), 1);
  if (const int cpus = std::max({row.count("alloccpus"), row.count("ncpus"), row.count("reqcpus")})) asked.cpus = cpus;
  if (nodes > 1) asked.nodes = nodes;
  if (const auto gpus = tres(row.text("alloctres"), "gres/gpu"))
    asked.gpus = static_cast<int>(std::min<int64_t>(*gpus, kMostRanks));
  asked.mem = requested_memory(row, nodes);
  asked.time = row.duration("timelimit");
  if (const auto minutes = row.get("timelimitraw", parse_number); minutes && !asked.time)
    asked.time = from_seconds(*minutes * 60);
  if (asked.time == std::chrono::days(365)) asked.time.reset();  // how Slurm writes down a partition with no limit
  read_comment(row.text("comment"), record);
}

// MaxRSS is the largest of a step's tasks, and those on one node add up.
void read_step(const Row& row, std::string_view step, Job& job) {
  const int nodes = std::max(row.count("nnodes"), 1);
  const int tasks = std::max(row.count("ntasks"), 1);
  for (const auto& [heading, total] :
       {std::pair("maxdiskread", &job.record.read_bytes), std::pair("maxdiskwrite", &job.record.write_bytes)}) {
    if (const auto bytes = row.size(heading); bytes && tasks == 1) *total = capped_sum(total->value_or(0), *bytes);
  }
  const int64_t largest = row.size("maxrss").value_or(0);
  if (largest == 0) return;
  const int64_t summed = nodes == 1 ? tres(row.text("tresusageintot"), "mem").value_or(0) : 0;
  const bool is_numbered = !step.empty() && is_digit(step[0]);
  job.steps.push_back(
      {std::string(row.text("nodelist")), is_numbered ? row.moment("start") : std::nullopt, row.moment("end"),
       summed >= largest ? summed
                         : whole_amount(static_cast<double>(largest) * static_cast<double>(divide_up(tasks, nodes)))});
}

// Steps that ran at the same time on the same nodes add up; otherwise the largest counts.
int64_t memory_needed(const std::vector<StepUse>& steps) {
  int64_t peak = 0;
  std::map<std::pair<std::string_view, Micros>, double> changes;
  for (const StepUse& step : steps) {
    peak = std::max(peak, step.mem);
    if (!step.start || step.end <= step.start) continue;
    changes[{step.nodes, *step.start}] += static_cast<double>(step.mem);
    changes[{step.nodes, *step.end}] -= static_cast<double>(step.mem);
  }
  double held = 0;
  for (const auto& [when, change] : changes) peak = std::max(peak, to_amount(held += change).value_or(0));
  return peak;
}

}  // namespace

void import_sacct(TextInput& input, const FormatOptions& /*options*/, const Emit& emit) {
  Strings headings;
  std::vector<Job> jobs;
  std::map<std::string, size_t> latest;
  bool may_have_ranks = false;
  while (const auto line = input.next_line()) {
    if (trim(*line).empty()) continue;
    try {
      Strings words;
      for (const std::string_view field : split(*line, '|')) words.push_back(lower_case(trim(field)));
      if (words.size() > 1 && (std::ranges::count(words, "jobid") > 0 || std::ranges::count(words, "jobidraw") > 0) &&
          (headings.empty() ||
           std::ranges::all_of(words, [](const std::string& word) { return word.empty() || is_letter(word[0]); }))) {
        headings = std::move(words);
        continue;
      }
      if (headings.empty())
        throw data_error(
            "expected the header of sacct --parsable2, with JobID among its fields; try sacct --parsable2 --format "
            "JobID,JobName,State,Start,Elapsed,MaxRSS,NTasks,NNodes");
      const Row row(headings, *line);
      const std::string_view full_id = row.text("jobid").empty() ? row.text("jobidraw") : row.text("jobid");
      if (full_id.empty() || !is_digit(full_id[0])) throw data_error(quote(full_id) + " is no job id");
      const std::string_view id = full_id.substr(0, full_id.find('.'));
      const auto [known, is_new] = latest.try_emplace(sformat("{} {}", row.text("cluster"), id), jobs.size());
      if (is_new || (id == full_id && jobs[known->second].has_row)) {
        known->second = jobs.size();
        jobs.emplace_back();
      }
      if (id == full_id) {
        read_job(row, id, jobs[known->second]);
      } else {
        read_step(row, full_id.substr(id.size() + 1), jobs[known->second]);
        may_have_ranks = may_have_ranks || (row.text("ntasks").empty() && !row.text("maxrss").empty() &&
                                            row.count("alloccpus") > 1 && !full_id.ends_with("batch"));
      }
    } catch (const Error& error) {
      throw error.at(input.where().text());
    }
  }

  size_t left_out = 0;
  const bool some_ended = std::ranges::any_of(jobs, &Job::has_ended);
  if (some_ended && std::ranges::all_of(jobs, [](const Job& job) { return job.steps.empty(); }))
    cli::warn(input.name() +
              ": no job's memory is known; that takes the MaxRSS field, and the steps that -X leaves out");
  if (some_ended && std::ranges::count(headings, "jobname") == 0)
    cli::warn(input.name() + ": with no JobName field, the jobs are all of one kind");
  for (Job& job : jobs) {
    if (!job.has_row || !job.has_ended) {
      ++left_out;
      continue;
    }
    if (!job.steps.empty()) {
      job.record.mem_bytes = memory_needed(job.steps);
      job.record.mem_method = "sacct";
    }
    emit(job.record);
  }
  if (left_out > 0)
    cli::warn(sformat("{}: left out {} with no end yet, or with only steps", input.name(), counted(left_out, "job")));
  if (may_have_ranks) cli::warn(input.name() + ": with no NTasks field, each step's memory is taken to be one task's");
}

}  // namespace tu::profile
