#include "why/makers.h"

#include <algorithm>
#include <unordered_set>

#include "sys/paths.h"

namespace tu::profile {

FileState Makers::state_of(const Write& write) {
  const std::string& directory = attempts_.directory(write.record);
  const Fingerprint print = write.print();
  Files own;
  if (!print.listing.empty()) {
    for (const Fingerprint& output : attempts_.whole_attempt(write.record).outputs)
      own.push_back(file_in(directory, output.path));
  }
  return states_.of(print, file_in(directory, print.path), own);
}

// A touched record ran nothing, so the maker is the attempt that left the same content, under whatever name.
Maker Makers::real_maker(const Candidate& candidate) const {
  const RecordNumber record = candidate.write->record;
  if (!attempts_[record].is_touched) return {record};
  const RecordNumber older = attempts_[record].completes;
  const Fingerprint accepted = candidate.write->print();
  const Writes& writes = *candidate.among;
  for (auto earlier = std::ranges::lower_bound(writes, candidate.write); earlier != writes.begin();) {
    const Write& write = **--earlier;
    if (attempts_[write.record].is_touched || !attempts_[write.record].is_success) continue;
    const Fingerprint made = write.print();
    const bool is_the_maker = tells_content(made) && tells_content(accepted)
                                  ? has_same_content(made, accepted)
                                  : !accepted.found && attempts_.name(write.record) == attempts_.name(record);
    if (is_the_maker) return {write.record, write.record == older ? record : kNoRecord};
  }
  // An earlier release may have taken no fingerprint. The file is then its work if nothing has written it since.
  constexpr Micros kClockSlack{20'000};
  const bool is_from_older_success = older != kNoRecord && accepted.mtime <= attempts_[older].end + kClockSlack;
  return is_from_older_success ? Maker{older, record} : Maker{record};
}

// `read` is null where the write is of a directory around the file that was read, or of a file inside the directory.
Makers::Match Makers::match_of(const Write& write, const Fingerprint* read, RecordNumber reader) const {
  const Attempts::Entry& writer = attempts_[write.record];
  if (reader != kNoRecord && writer.attempt == attempts_[reader].attempt) return Match::none;
  const Fingerprint made = write.print();
  if (read == nullptr || !tells_content(*read) || !tells_content(made)) {
    // A record is written at the end, so a task that began while the reader ran may come before the reader.
    const bool began_later = reader != kNoRecord && !writer.is_touched && writer.start > attempts_[reader].start &&
                             writer.start < attempts_[reader].end;
    return writer.is_success && !began_later ? Match::perhaps : Match::none;
  }
  if (!has_same_content(made, *read)) return writer.is_success ? Match::other_content : Match::none;
  // A failed attempt that found the file there did not make it.
  if (!writer.is_success && made.found) return Match::none;
  return made.mtime == read->mtime ? Match::same_version : Match::same_content;
}

Makers::Candidate Makers::best_for(const Writes& writes, const Fingerprint* read, RecordNumber reader) const {
  Candidate best{.among = &writes};
  const auto consider = [&](const Write* write) {
    const Match match = match_of(*write, read, reader);
    if (match > best.match) std::tie(best.match, best.write) = std::pair(match, write);
    return match == Match::same_version || match == Match::perhaps;
  };
  const auto later = std::ranges::lower_bound(writes, reader, {}, &Write::record);
  for (auto earlier = later; earlier != writes.begin();) {
    if (consider(*--earlier)) return best;
  }
  // In a log directory each writer has its own file, so a maker may come after its reader.
  for (auto after = writes.end(); after != later && best.match < Match::same_content;) {
    const Attempts::Entry& writer = attempts_[(*--after)->record];
    if (!writer.is_touched && writer.end <= attempts_[reader].start) consider(*after);
  }
  return best;
}

void Makers::add_makers_inside(const std::string& real_directory, bool is_as_read, RecordNumber reader,
                               Origin& origin) {
  std::unordered_set<RecordNumber> known;
  for (const Maker& maker : origin.makers) known.insert(attempts_[maker.record].attempt);
  for (const std::string& path : index_.written_inside(real_directory)) {
    // A file that an unchanged directory lacks, such as a dropped task's output, had gone before the directory was
    // read.
    if (is_as_read && !path_exists(path)) continue;
    const Candidate best = best_for(index_.writes_of(path), nullptr, reader);
    if (best.write == nullptr) continue;
    const Maker maker = real_maker(best);
    if (known.insert(attempts_[maker.record].attempt).second) origin.makers.push_back(maker);
  }
}

Origin Makers::of_input(const std::string& key, const Fingerprint& read, FileState state, RecordNumber reader) {
  Origin origin;
  if (!read.mtime) return origin;
  const Strings paths = index_.real_paths(key);
  Candidate best;
  // A task that made a link is nearer than the task that made the link's target.
  for (const std::string& path : paths) {
    const Candidate candidate = best_for(index_.writes_of(path), &read, reader);
    if (candidate.match > best.match) best = candidate;
    if (best.match >= Match::same_content) break;
  }
  if (best.match < Match::same_content) {
    for (const std::string& path : index_.real_paths_around(key)) {
      const Candidate outer = best_for(index_.writes_of(path), nullptr, reader);
      if (outer.write != nullptr && (best.write == nullptr || best.write < outer.write)) best = outer;
    }
  }
  const bool is_success = best.write != nullptr && attempts_[best.write->record].is_success;
  if (best.write != nullptr && !is_success) origin.left_by = best.write->record;
  if (is_success && best.match > Match::other_content) origin.makers.push_back(real_maker(best));
  if (!read.listing.empty() && (best.match < Match::same_content || best.write->print().found))
    add_makers_inside(paths.back(), state == FileState::same, reader, origin);
  if (best.match == Match::other_content) {
    // A directory differs from what its maker left once other tasks have added to it.
    if (origin.makers.empty()) return {.edited_after = best.write->record};
    origin.makers.insert(origin.makers.begin(), real_maker(best));
  }
  return origin;
}

// Finds the latest write. Of a file's paths, the first that has any write counts; of the directories around it, all do.
Makers::Candidate Makers::latest(const Strings& real_paths, bool of_successes, bool of_directories) {
  Candidate last;
  for (const std::string& path : real_paths) {
    const Writes& writes = index_.writes_of(path);
    const auto found = std::find_if(writes.rbegin(), writes.rend(), [&](const Write* write) {
      return attempts_[write->record].is_success == of_successes && !(of_directories && write->print().listing.empty());
    });
    if (found != writes.rend()) last = std::max(last, {Match::perhaps, *found, &writes});
    if (last.write != nullptr && !of_directories) break;
  }
  return last;
}

bool Makers::is_as_left_by(const Write& failure, const Write* success) {
  if (success == nullptr) return true;
  if (success > &failure) return false;
  const Fingerprint left = failure.print();
  if (left.found && state_of(*success) == FileState::same) return false;
  const FileState state = state_of(failure);
  // A failure's files have no hash, so in a copied tree they can only be told from what the success left.
  return state == FileState::same || (state != FileState::missing && state_of(*success) != FileState::same);
}

QueriedFile Makers::find_queried_file(const std::string& key) {
  const Strings paths = index_.real_paths(key);
  const Strings around = index_.real_paths_around(key);
  Candidate made = latest(paths, true, false);
  const Candidate outer = latest(around, true, true);
  // The file's own write says more than a later one of a directory, for as long as the file is as that write left it.
  const bool is_inside = made < outer && (made.write == nullptr || state_of(*made.write) != FileState::same);
  if (is_inside) made = outer;
  const Candidate failed = std::max(latest(paths, false, false),
                                    is_inside || made.write == nullptr ? latest(around, false, true) : Candidate());
  if (failed.write != nullptr && is_as_left_by(*failed.write, made.write)) return {{.left_by = failed.write->record}};

  QueriedFile queried{.write = made.write, .is_inside = is_inside};
  if (made.write == nullptr) {
    add_makers_inside(paths.back(), is_directory(key), kNoRecord, queried.origin);
    return queried;
  }
  queried.state = state_of(*made.write);
  // An unchanged directory never held a file that it now lacks.
  if (is_inside && queried.state == FileState::same && !path_exists(key)) return {};
  queried.origin.makers = {real_maker(made)};
  if (made.write->print().written) {
    std::unordered_set<std::string_view> writers;
    for (const Write* write : *made.among) writers.insert(attempts_.name(write->record));
    queried.other_writers = writers.size() - 1;
  }
  return queried;
}

QueriedFile Makers::of_present_file(const std::string& key) {
  QueriedFile queried = find_queried_file(key);
  if (!queried.origin.makers.empty() || queried.origin.left_by != kNoRecord) return queried;
  index_.follow_written_links();
  return find_queried_file(key);
}

RecordNumber Makers::last_reader(const std::string& key) {
  const Strings paths = index_.real_paths(key);
  Strings wanted = paths;
  // Any directory may be an input, but searching for those that hold the whole project would only be slow.
  for (const std::string& outer : path_exists(key) ? index_.real_paths_around(key) : Strings()) {
    if (outer != attempts_.base() && !is_inside(attempts_.base(), outer)) wanted.push_back(outer);
  }
  for (RecordNumber number = attempts_.size(); number-- > 0;) {
    const std::string_view packed = attempts_[number].packed;
    const auto is_mentioned = [packed](const std::string& path) { return mentions(packed, {base_name(path)}); };
    if (std::ranges::none_of(wanted, is_mentioned)) continue;
    const Record record = unpack_record(packed.data());
    const auto is_same_file = [&](const Fingerprint& print) {
      const Strings real_paths = index_.real_paths(absolute_key(attempts_.directory(number), print.path));
      return print.bytes && std::ranges::find_first_of(real_paths, wanted) != real_paths.end();
    };
    for (const Fingerprints* prints : {&record.inputs, &*record.named, &record.observed->read}) {
      if (std::ranges::any_of(*prints, is_same_file)) return number;
    }
  }
  return kNoRecord;
}

}  // namespace tu::profile
