// Fits an upper bound on one quantity, as a function of some numerics, that at most the share `risk` of runs exceed.
//
// All the arithmetic is in logarithms. A candidate model is a trend, perhaps moved to the mean or the largest of the
// nearest runs, plus a margin that is constant or follows those runs' spread. Each run is scored by a fit that leaves
// it out, the margin comes from those scores, and the candidate that would have wasted least is chosen.
//
// The scores stand for future runs only if those are like the past ones. So runs from before a change of level are
// forgotten, the margin must also hold for the latest runs, and numerics that many runs share exactly get a bound from
// those runs alone.
#pragma once

#include <map>

#include "sizing/drift.h"
#include "sizing/margin.h"
#include "sizing/trend.h"

namespace tu::profile {

// Returns how many runs it takes before a risk can be promised.
size_t runs_needed(double risk);

class Bound {
 public:
  // `observations` must not be empty. With far fewer than runs_needed(), the bound is their maximum with some padding.
  Bound(Observations observations, double risk);

  double at(const Point& numerics) const;
  // Returns the expected use, with no margin.
  double typical(const Point& numerics) const { return evaluate(numerics, false); }
  // Returns the recent rise among the runs from which at() answers for these numerics.
  const RecentRise& recent_rise(const Point& numerics) const;
  const RecentRise& recent_rise() const { return recent_rise_; }

  bool is_calibrated() const { return calibrated_; }
  bool is_padded() const { return !trend_; }
  bool uses_numerics() const;
  // The runs that started before this were forgotten.
  int64_t since() const { return since_; }
  size_t forgotten() const { return forgotten_; }
  std::string describe(std::string_view numerics) const;
  std::pair<double, double> range(size_t numeric) const { return {axes_[numeric].least, axes_[numeric].most}; }

 private:
  struct Correction {
    size_t neighbours = 0;
    bool to_largest = false;
  };
  struct Candidate {
    Correction correction;
    size_t spread_neighbours = 0;
    std::vector<double> errors;
    double usual_spread = 0;
    Margin margin;
  };
  struct ExactGroup {
    double bound;
    RecentRise recent_rise;
  };
  struct Power {
    double value = 0;
    double error = 0;
    double trust = 0;  // how well the runs determine the power, from 0 to 1
  };
  using NeighbourLists = std::vector<std::vector<uint32_t>>;

  void forget_old_levels(Observations& observations, double risk);
  void bound_exact_groups(const Observations& observations, double risk);
  static Power power_of(size_t numeric, const Observations& observations);
  void measure_slopes(const Observations& observations);
  void choose(const Observations& observations, double risk);
  static double offset(const Trend& trend, Correction correction, std::span<const uint32_t> near);
  static std::vector<HeldOutRun> score_candidate(Candidate& candidate, const Trend& trend,
                                                 const Observations& observations, const NeighbourLists& lists);
  Point scaled(const Point& numerics) const;
  double growth_beyond(const Point& edge, const Point& numerics) const;
  double evaluate(const Point& numerics, bool with_margin) const;

  Axes axes_;
  bool calibrated_ = false;
  int64_t since_ = 0;
  size_t forgotten_ = 0;
  Ceiling ceiling_;
  std::optional<Trend> trend_;  // absent where the bound is a padded maximum
  Candidate chosen_;
  double uncapped_margin_ = 0;  // the margin that applies where the ceiling does not
  RecentRise recent_rise_;
  std::map<Point, ExactGroup> exact_groups_;
  std::vector<Power> powers_;  // how use grows with each numeric, for tasks beyond the range seen
  Neighbours neighbours_{{}};
};

}  // namespace tu::profile
