// Chooses how far above a prediction to ask: the margin that wastes least, among those that keep to the risk.
#pragma once

#include <span>
#include <vector>

namespace tu::profile {

// This is one run as predicted without its own record. Under a margin m it would have asked for used * exp(m * spread -
// error).
struct HeldOutRun {
  double used;
  double weight;  // the cost of reserving one unit
  double error;
  double spread = 1;

  double score() const { return error / spread; }
};

// A ceiling limits requests to a little above the largest use. The largest run is judged by `without_largest`.
struct Ceiling {
  double largest = 0;
  double value = 0;
  double without_largest = 0;
};

struct Margin {
  double value = 0;
  double waste = 0;
  bool under_ceiling = false;
};

// Waste is what is reserved and not used. An attempt that asks too little is wasted whole, and the next asks for
// double.
double waste_of(double request, double used);

// The margin is never below the conformal quantile of the scores. With too few scores for that, their tail is
// extrapolated. There must be at least two runs.
Margin cheapest_margin(std::span<const HeldOutRun> held_out_runs, double risk, const Ceiling& ceiling = {});

}  // namespace tu::profile
