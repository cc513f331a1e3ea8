#include "sizing/bound.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "sys/ids.h"
#include "text/text.h"

namespace tu::profile {
namespace {

// More runs than this make the bound no tighter, only slower.
constexpr size_t kMostRuns = 3000;
constexpr size_t kFewestRunsToFit = 8;
constexpr size_t kMostNeighbours = 40;
// Trying many candidates favours a lucky one, so a more complex one must cut the waste to this share.
constexpr double kMustSave = 0.98;
constexpr double kSteepestPower = 4;

// The simplest shape comes first, since a later one must beat it clearly.
constexpr std::array kShapes{Shape{0}, Shape{1},        Shape{1, false}, Shape{1, true, true}, Shape{1, false, true},
                             Shape{2}, Shape{2, false}, Shape{3}};

// Part of the usual spread is added, so that a few neighbours that happen to agree still leave some margin.
double spread_of(std::span<const double> errors, std::span<const uint32_t> chosen, size_t count, double usual) {
  if (count == 0) return 1;
  double sum = 0;
  for (const uint32_t index : chosen.first(count)) sum += std::abs(errors[index]);
  return sum / static_cast<double>(count) + 0.2 * usual + 1e-9;
}

// Sorts the runs oldest first. Runs with the same start, or none, get a fixed shuffle, so that neither their order in
// the history nor their size can look like a drift.
void put_in_order(Observations& observations) {
  const auto content = [](const Observation& each) {
    return std::tie(each.start, each.numerics, each.used, each.weight);
  };
  std::ranges::sort(observations, {}, content);
  std::vector<std::tuple<int64_t, uint64_t, size_t>> keys;
  keys.reserve(observations.size());
  for (size_t i = 0; i < observations.size(); ++i)
    keys.emplace_back(observations[i].start, hash_bytes(std::to_string(i)), i);
  std::ranges::sort(keys);
  Observations ordered;
  ordered.reserve(keys.size());
  for (const auto& [start, key, index] : keys) ordered.push_back(std::move(observations[index]));
  observations = std::move(ordered);
}

bool spans_time(const Observations& ordered) { return ordered.front().start != ordered.back().start; }

// Half of the sample is the latest runs, and the other half is spread evenly over the earlier ones.
Observations sample_of(const Observations& ordered, double risk) {
  const size_t half = std::max(kMostRuns, 10 * runs_needed(risk)) / 2;
  if (ordered.size() <= 2 * half) return ordered;
  Observations sample;
  for (size_t i = 0; i < half; ++i) sample.push_back(ordered[i * (ordered.size() - half) / half]);
  sample.insert(sample.end(), ordered.end() - static_cast<ptrdiff_t>(half), ordered.end());
  return sample;
}

// Whether most of the earlier runs lie in the range of the later runs' numerics, so that those can stand in for them.
bool covers(std::span<const Observation> later, std::span<const Observation> earlier) {
  const Axes axes = measure_axes(later);
  const auto is_inside = [&axes](const Observation& each) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if (each.numerics[i] < axes[i].least || each.numerics[i] > axes[i].most) return false;
    }
    return true;
  };
  return 3 * static_cast<size_t>(std::ranges::count_if(earlier, is_inside)) >= 2 * earlier.size();
}

Ceiling ceiling_of(const Observations& observations, double risk) {
  std::vector<HeldOutRun> held_out_runs;
  for (const Observation& each : observations) held_out_runs.push_back({each.used, each.weight, std::log(each.used)});
  std::partial_sort(held_out_runs.begin(), held_out_runs.begin() + 2, held_out_runs.end(),
                    [](const HeldOutRun& a, const HeldOutRun& b) { return a.used > b.used; });
  const double room = std::max(std::exp(cheapest_margin(held_out_runs, risk).value) / held_out_runs[0].used, 1.0);
  return {held_out_runs[0].used, held_out_runs[0].used * room, held_out_runs[1].used * room};
}

}  // namespace

size_t runs_needed(double risk) { return std::max<size_t>(static_cast<size_t>(std::ceil(1 / risk - 1e-9)) - 1, 3); }

Bound::Bound(Observations observations, double risk) {
  put_in_order(observations);
  const size_t count = observations.size();
  calibrated_ = count >= runs_needed(risk);
  if (!calibrated_ && count < std::max(kFewestRunsToFit, runs_needed(risk) / 2)) {
    axes_ = measure_axes(observations);
    ceiling_.largest = std::ranges::max_element(observations, {}, &Observation::used)->used;
    uncapped_margin_ = std::log(1.25 + 0.75 / static_cast<double>(count));
    return;
  }
  forget_old_levels(observations, risk);
  axes_ = measure_axes(observations);
  bound_exact_groups(observations, risk);
  ceiling_ = ceiling_of(observations, risk);
  const Observations sample = sample_of(observations, risk);
  measure_slopes(sample);
  choose(sample, risk);
}

void Bound::forget_old_levels(Observations& observations, double risk) {
  while (spans_time(observations)) {
    const Observations sample = sample_of(observations, risk);
    const Axes axes = measure_axes(sample);
    std::optional<Trend> trend;
    for (int degree = 2; !trend && degree >= 0; --degree) trend = Trend::fit(sample, axes, {degree});
    const size_t fewest = std::max(runs_needed(risk), 2 * kFewestRunsToFit);
    const size_t split = trend ? start_of_new_level(trend->errors(), fewest) : 0;
    if (split == 0 || sample[split].start == sample[0].start) return;
    if (!covers(std::span(sample).subspan(split), std::span(sample).first(split))) return;
    since_ = sample[split].start;
    forgotten_ += std::erase_if(observations, [this](const Observation& each) { return each.start < since_; });
  }
}

void Bound::bound_exact_groups(const Observations& observations, double risk) {
  std::map<Point, std::vector<const Observation*>> alike;
  for (const Observation& each : observations) alike[each.numerics].push_back(&each);
  if (alike.size() == 1) return;
  for (const auto& [numerics, runs] : alike) {
    if (runs.size() < 2 * std::max(runs_needed(risk), 2 * kFewestRunsToFit)) continue;
    std::vector<HeldOutRun> held_out_runs;
    std::vector<double> scores;
    for (const Observation* run : runs) {
      scores.push_back(std::log(run->used));
      held_out_runs.push_back({run->used, run->weight, scores.back()});
    }
    const double margin = cheapest_margin(held_out_runs, risk).value;
    const RecentRise recent_rise =
        runs.front()->start != runs.back()->start ? find_recent_rise(scores, margin, risk) : RecentRise();
    exact_groups_[numerics] = {std::exp(recent_rise.runs > 0 ? recent_rise.margin : margin), recent_rise};
  }
}

// Over a narrow range any noise looks like a steep slope. So a power is shrunk by its standard error, as if powers
// were about 1 in size.
Bound::Power Bound::power_of(size_t numeric, const Observations& observations) {
  const Axes axes = measure_axes(observations);
  const Axis& axis = axes[numeric];
  const double width = axis.stretched(axis.most) - axis.stretched(axis.least);
  const auto power_law = width > 0 ? Trend::fit(observations, axes, {1}) : std::nullopt;
  if (!power_law) return {};
  const std::vector<double>& errors = power_law->errors();
  const double squares = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0);
  const double error = std::sqrt(squares) / static_cast<double>(errors.size()) / axis.deviation;
  Point low;
  for (const Axis& each : axes) low.push_back(each.least);
  Point high = low;
  high[numeric] = axis.most;
  return {(power_law->at(high) - power_law->at(low)) / width, error, 1 / (1 + error * error)};
}

// The upper half of the runs shows better whether use levels off or steepens, so its slope is used if it is clear.
void Bound::measure_slopes(const Observations& observations) {
  for (size_t i = 0; i < axes_.size(); ++i) {
    Observations upper = observations;
    std::ranges::stable_sort(upper, std::greater<>(), [i](const Observation& each) { return each.numerics[i]; });
    upper.resize((upper.size() + 1) / 2);
    const Power of_upper = power_of(i, upper);
    powers_.push_back(of_upper.trust > 0.99 ? of_upper : power_of(i, observations));
  }
}

Point Bound::scaled(const Point& numerics) const {
  Point point(axes_.size());
  for (size_t i = 0; i < point.size(); ++i) point[i] = axes_[i].scaled(numerics[i]);
  return point;
}

double Bound::offset(const Trend& trend, Correction correction, std::span<const uint32_t> near) {
  if (correction.neighbours == 0) return 0;
  double sum = 0;
  double largest = -HUGE_VAL;
  for (const uint32_t index : near.first(correction.neighbours)) {
    sum += trend.errors()[index];
    largest = std::max(largest, trend.errors()[index]);
  }
  return correction.to_largest ? largest : sum / static_cast<double>(correction.neighbours);
}

std::vector<HeldOutRun> Bound::score_candidate(Candidate& candidate, const Trend& trend,
                                               const Observations& observations, const NeighbourLists& lists) {
  const size_t count = observations.size();
  candidate.errors.resize(count);
  for (size_t i = 0; i < count; ++i) {
    candidate.errors[i] = trend.errors()[i] - offset(trend, candidate.correction, lists[i]);
    candidate.usual_spread += std::abs(candidate.errors[i]) / static_cast<double>(count);
  }
  std::vector<HeldOutRun> held_out_runs(count);
  for (size_t i = 0; i < count; ++i) {
    held_out_runs[i] = {observations[i].used, observations[i].weight, candidate.errors[i],
                        spread_of(candidate.errors, lists[i], candidate.spread_neighbours, candidate.usual_spread)};
  }
  return held_out_runs;
}

void Bound::choose(const Observations& observations, double risk) {
  std::vector<Point> points;
  points.reserve(observations.size());
  for (const Observation& each : observations) points.push_back(scaled(each.numerics));
  const bool all_alike = std::ranges::all_of(axes_, [](const Axis& axis) { return axis.least == axis.most; });
  neighbours_ = Neighbours(std::move(points));
  const size_t reach = all_alike ? 0 : std::min(kMostNeighbours, observations.size() / 3);
  NeighbourLists lists;
  for (uint32_t i = 0; i < observations.size(); ++i)
    lists.push_back(neighbours_.nearest(neighbours_.points()[i], reach, i));
  std::vector<Trend> trends;
  for (const Shape& shape : std::span(kShapes).first(all_alike ? 1 : kShapes.size())) {
    if (auto trend = Trend::fit(observations, axes_, shape)) trends.push_back(std::move(*trend));
  }

  // With few runs a candidate wins by luck more easily, so it must save more.
  const double must_save = kMustSave - 3 / static_cast<double>(observations.size());
  std::vector<HeldOutRun> chosen_runs;
  const auto consider = [&](const Trend& trend, Correction correction, size_t spread_neighbours) {
    if (std::max(correction.neighbours, spread_neighbours) > reach) return;
    Candidate candidate{correction, spread_neighbours};
    std::vector<HeldOutRun> held_out_runs = score_candidate(candidate, trend, observations, lists);
    candidate.margin = cheapest_margin(held_out_runs, risk, ceiling_);
    if (trend_ && !(candidate.margin.waste < chosen_.margin.waste * must_save)) return;
    chosen_ = std::move(candidate);
    trend_ = trend;
    chosen_runs = std::move(held_out_runs);
  };
  for (const Trend& trend : trends) consider(trend, {}, 0);
  for (const Trend& trend : trends) {
    if (trend.shape().degree > 1 || trend.shape().along_the_top) continue;
    for (const size_t neighbours : {40U, 20U, 10U, 5U}) consider(trend, {neighbours, true}, 0);
  }
  for (const size_t spread_neighbours : {0U, 20U, 40U}) {
    for (const Trend& trend : trends) {
      if (spread_neighbours > 0) consider(trend, {}, spread_neighbours);
      if (trend.shape().along_the_top) continue;
      for (const size_t neighbours : {30U, 10U, 4U}) consider(trend, {neighbours}, spread_neighbours);
    }
  }

  uncapped_margin_ = cheapest_margin(chosen_runs, risk).value;
  std::vector<double> scores;
  scores.reserve(chosen_runs.size());
  for (const HeldOutRun& held_out : chosen_runs) scores.push_back(held_out.score());
  if (spans_time(observations)) recent_rise_ = find_recent_rise(scores, uncapped_margin_, risk);
  if (recent_rise_.runs == 0) return;
  uncapped_margin_ = recent_rise_.margin;
  chosen_.margin = {recent_rise_.margin};
}

bool Bound::uses_numerics() const {
  return !trend_ || trend_->shape().degree > 0 || chosen_.correction.neighbours > 0 || chosen_.spread_neighbours > 0;
}

// Beyond the range seen, the model is read at the edge and carried outwards at its steepest slope, never downwards.
double Bound::growth_beyond(const Point& edge, const Point& numerics) const {
  double growth = 0;
  for (size_t i = 0; i < edge.size(); ++i) {
    const Axis& axis = axes_[i];
    const double beyond = axis.stretched(numerics[i]) - axis.stretched(edge[i]);
    if (beyond == 0) continue;
    if (!trend_ || (!calibrated_ && powers_[i].trust == 0)) {  // With no evidence, use grows in proportion.
      growth += std::max(beyond, 0.0);
      continue;
    }
    Point inside = edge;
    inside[i] += (beyond > 0 ? -1e-3 : 1e-3) * (axis.most - axis.least);
    const double step = axis.stretched(edge[i]) - axis.stretched(inside[i]);
    double power = step != 0 ? (trend_->at(edge) - trend_->at(inside)) / step : 0;
    // A polynomial in the numeric itself grows in the end as its highest power.
    if (!trend_->shape().in_logs && beyond > 0 && power > 0)
      power = std::min(power * 2, std::max<double>(power, trend_->shape().degree));
    // Use that rises as a numeric falls is rare, so the whole range must show it, and not only the edge.
    power = std::max(power, powers_[i].value + powers_[i].error) * powers_[i].trust;
    growth += beyond * (beyond > 0 ? std::clamp(power, 0.0, kSteepestPower) : std::clamp(power, -1.0, 0.0));
  }
  return growth;
}

double Bound::evaluate(const Point& numerics, bool with_margin) const {
  Point edge(axes_.size());
  for (size_t i = 0; i < edge.size(); ++i) edge[i] = std::clamp(numerics[i], axes_[i].least, axes_[i].most);
  const double growth = growth_beyond(edge, numerics);
  const bool under_ceiling = chosen_.margin.under_ceiling && growth == 0;
  const double margin = !with_margin ? 0 : under_ceiling ? chosen_.margin.value : uncapped_margin_;
  double at_edge = std::log(ceiling_.largest) + margin;
  if (trend_) {
    const std::vector<uint32_t> near =
        neighbours_.nearest(scaled(edge), std::max(chosen_.correction.neighbours, chosen_.spread_neighbours));
    at_edge = trend_->at(edge) + offset(*trend_, chosen_.correction, near) +
              margin * spread_of(chosen_.errors, near, chosen_.spread_neighbours, chosen_.usual_spread);
    if (under_ceiling) at_edge = std::min(at_edge, std::log(ceiling_.value));
  }
  return std::exp(std::min(at_edge + growth, 700.0));
}

double Bound::at(const Point& numerics) const {
  const auto exact = exact_groups_.find(numerics);
  if (exact == exact_groups_.end()) return evaluate(numerics, true);
  // The runs with these numerics may all be from before a rise that the others show.
  return std::max(exact->second.bound, recent_rise_.runs > 0 ? typical(numerics) : 0);
}

const RecentRise& Bound::recent_rise(const Point& numerics) const {
  const auto exact = exact_groups_.find(numerics);
  return exact != exact_groups_.end() && exact->second.recent_rise.runs > 0 ? exact->second.recent_rise : recent_rise_;
}

std::string Bound::describe(std::string_view numerics) const {
  if (!trend_) return sformat("the largest seen, times {:.2f}", std::exp(uncapped_margin_));
  std::string text = trend_->describe(numerics);
  if (const Correction& correction = chosen_.correction; correction.neighbours > 0) {
    text +=
        sformat(", {} the {} runs nearest in {}", correction.to_largest ? "raised to the largest of" : "corrected by",
                correction.neighbours, numerics);
  }
  text += chosen_.spread_neighbours > 0
              ? ", with a margin that follows the local spread"
              : sformat(", with a margin of {:.0f}%", 100 * std::expm1(chosen_.margin.value) + 0.0);
  if (chosen_.margin.under_ceiling) text += ", up to about the largest seen";
  if (!exact_groups_.empty())
    text += sformat("; {} of {} sized apart", counted(exact_groups_.size(), "common value"), numerics);
  return text;
}

}  // namespace tu::profile
