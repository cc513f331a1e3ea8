// The questions that run-task-gpu is asked about the GPUs, and its answers.
#pragma once

#include "text/text.h"
#include "text/units.h"

namespace tu::run {

// A card is a whole GPU, or one MIG instance of a GPU.
struct Card {
  std::string id;  // This is the same in every process, whatever GPUs each may see.
  int index = 0;   // Counts in bus order among the GPUs that this process may use.
  std::string model;
  std::string parent;    // For a MIG instance, this is its GPU's id.
  std::string mig_path;  // Drivers before 470 call a MIG instance this: MIG-GPU-.../1/0.
  int64_t memory = 0;    // This is 0 if unknown.
  int node = -1;         // This is a NUMA node, and is negative if unknown.
  int processes = 0;     // Counts every user's processes on the card.
  int64_t used = 0;      // Those processes hold this many bytes.
  int lost_before = 0;   // `index` leaves out this many lost GPUs, which CUDA may or may not count.

  bool is_mig() const { return !parent.empty(); }
};

struct CardList {
  std::vector<Card> cards;
  bool amd = false;
  std::string failure;  // Says why some or all cards are missing.

  // Finds a card by an index, an id, or the start of an id. The name of a split GPU means its first instance, as in
  // CUDA. An index that a lost GPU puts in doubt finds nothing.
  const Card* find(std::string_view name) const;
  bool has_several_models() const;
};

struct ProcessUse {
  int pid = 0;  // The driver may give a pid of another namespace.
  std::optional<int64_t> memory;
  double busy = 0;
};

struct CardUse {
  bool answered = false;
  std::vector<ProcessUse> processes;
  bool knows_busy = false;  // Each process's `busy` is known.
  bool idle = false;        // The whole card is known to be idle.
};

// A question with no names asks for the list.
struct GpuQuestion {
  Strings names;
  bool in_pci_order = false;  // The task has been told to count in bus order.
};

struct GpuAnswer {
  std::optional<CardList> list;
  std::vector<CardUse> uses;  // There is one for each name in the question.
  Micros cost{};              // The answer took this much CPU time.
};

}  // namespace tu::run
