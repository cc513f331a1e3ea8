// How far above a prediction to ask: the margin that wastes least, among those that keep the risk.
#pragma once

#include <span>
#include <vector>

namespace tu::profile {

// One run, as predicted without its own record. Under a margin m it would have asked for
// used * exp(m * spread - error).
struct Trial {
  double used;
  double weight;  // what a unit of its request costs
  double error;
  double spread = 1;

  double score() const { return error / spread; }
};

// A limit on requests, a little above the largest use; and what it would have been without that run.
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

// What is reserved and not used, where an attempt that asks too little is lost whole, and the next asks for double.
double waste_of(double request, double used);

// Never below the conformal quantile of the scores. With too few for that, their tail is carried on. At least two.
Margin cheapest_margin(std::span<const Trial> trials, double risk, const Ceiling& ceiling = {});

}  // namespace tu::profile
