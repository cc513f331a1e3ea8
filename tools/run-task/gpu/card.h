// What run-task-gpu is asked about the GPUs, and what it answers.
#pragma once

#include "text/text.h"
#include "text/units.h"

namespace tu::run {

// A whole GPU, or one MIG instance of it.
struct Card {
  std::string id;  // the same in every process, whatever each may see
  int index = 0;   // of its GPU, in bus order among those that this process may use
  std::string model;
  std::string parent;    // of a MIG instance: its GPU's id
  std::string mig_path;  // the name that drivers before 470 give it: MIG-GPU-.../1/0
  int64_t memory = 0;    // 0 if unknown
  int node = -1;         // NUMA; negative if unknown
  int processes = 0;     // that use it now, whoever's they are
  int64_t used = 0;      // by those
  int lost_before = 0;   // GPUs that `index` leaves out, and that CUDA may or may not count

  bool is_mig() const { return !parent.empty(); }
};

struct CardList {
  std::vector<Card> cards;
  bool amd = false;
  std::string failure;  // why some or all are missing

  // By an index, an id, or the start of one. That of a GPU which is split means its first instance, as in CUDA.
  // An index that a lost GPU puts in doubt finds nothing.
  const Card* find(std::string_view name) const;
  bool has_several_models() const;
};

struct ProcessUse {
  int pid = 0;  // as the driver sees it, which may be from another pid namespace
  std::optional<int64_t> memory;
  double busy = 0;
};

struct CardUse {
  bool answered = false;
  std::vector<ProcessUse> processes;
  bool knows_busy = false;  // of each process
  bool idle = false;        // the whole card is known to be
};

// With no names, it asks for the list.
struct GpuQuestion {
  Strings names;
  bool in_pci_order = false;  // the task has been told to count so
};

struct GpuAnswer {
  std::optional<CardList> list;
  std::vector<CardUse> uses;  // by name
  Micros cost{};              // in CPU time
};

}  // namespace tu::run
