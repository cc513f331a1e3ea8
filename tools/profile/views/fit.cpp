#include "views/fit.h"

#include <algorithm>

#include "error/error.h"
#include "sizing/cpus.h"
#include "terminal/columns.h"
#include "text/text.h"

namespace tu::profile {
namespace {

constexpr std::array kResources{Resource::memory, Resource::time};

std::string lead_for(std::string_view key) { return sformat("  {:<8}", key); }

void describe(const Uses& uses, Resource resource, double risk, Output& out) {
  const std::string lead = lead_for(resource == Resource::gpu_memory ? "gpu_mem" : name_of(resource));
  const std::string indent(lead.size(), ' ');
  if (uses.empty()) return write_wrapped(lead, "not measured", out);
  const Model model(uses, risk);
  write_wrapped(lead, model.describe(), out);
  std::string text = counted(model.runs(), "run");
  if (model.lower_bounds() > 0) text += sformat(", {} of them lower bounds", model.lower_bounds());
  if (!model.is_calibrated()) text += sformat("; the risk cannot be promised with fewer than {}", runs_needed(risk));
  if (const size_t forgotten = model.bound().forgotten(); forgotten > 0)
    text += sformat("; the first {} are left out, since use then moved to a new level", forgotten);
  if (const size_t rising = model.bound().recent_rise().runs; rising > 0)
    text += sformat("; use has risen over the latest {}, so the risk cannot be promised", rising);
  const auto checked = cross_validate(uses, risk, model.bound().since());
  if (checked)
    text += sformat("; cross-validated miss rate {:.1f}%, request/use {:.2f}", 100 * checked->miss_rate,
                    checked->request_over_use);
  write_wrapped(indent, text, out);
  if (const auto saved = checked ? checked->saved : std::nullopt) {
    write_wrapped(indent,
                  *saved >= 0 ? sformat("would have saved {:.0f}% of what was requested", 100 * *saved)
                              : sformat("would have asked for {:.0f}% more than was requested", -100 * *saved),
                  out);
  }
}

void describe(const Uses& uses, double risk, JsonWriter& json) {
  if (uses.empty()) {
    json.raw("null");
    return;
  }
  const Model model(uses, risk);
  json.begin_object()
      .field("model", model.describe())
      .field("runs", model.runs())
      .field("lower_bounds", model.lower_bounds());
  json.field("calibrated", model.is_calibrated())
      .field("forgotten", model.bound().forgotten())
      .field("rising", model.bound().recent_rise().runs > 0);
  if (const auto checked = cross_validate(uses, risk, model.bound().since())) {
    json.field("miss_rate", checked->miss_rate)
        .field("request_over_use", checked->request_over_use)
        .known("saved", checked->saved);
  }
  json.end_object();
}

// CPUs have no model: a count is enough or it is not.
void describe_cpus(const Uses& uses, double risk, Output& out) {
  const CpuNeed need = CpuNeeds(uses, risk).for_task({});
  const auto verdict = need.may_use_more ? "or more, since all that were held were used" : "would do";
  write_wrapped(lead_for("cpus"), sformat("{} {}; {}", need.cpus, verdict, counted(uses.size(), "run")), out);
}

void describe_cpus(const Uses& uses, double risk, JsonWriter& json) {
  const CpuNeed need = CpuNeeds(uses, risk).for_task({});
  json.begin_object().field("needed", need.cpus).field("may_use_more", need.may_use_more);
  json.field("runs", uses.size()).end_object();
}

void plot(const std::string& title, const Uses& uses, Resource resource, double risk, JsonWriter& json) {
  const Model model(uses, risk);
  if (model.numerics().empty()) return;
  const std::string& main = model.numerics().front();
  Uses shown;
  for (const Use* use : uses) {
    if (model.applies_to(*use)) shown.push_back(use);
  }
  std::ranges::sort(shown, {}, [&main](const Use* use) { return std::pair(*lookup(use->numerics, main), use->used); });
  if (*lookup(shown.front()->numerics, main) == *lookup(shown.back()->numerics, main)) return;
  json.begin_object().field("title", sformat("{}: {}", title, name_of(resource))).field("numeric", printable(main));
  json.field("model", printable(model.describe())).field("resource", name_of(resource)).key("points").begin_array();
  for (size_t i = 0; i < shown.size(); i += shown.size() / 1500 + 1) {
    json.begin_array()
        .value(*lookup(shown[i]->numerics, main))
        .value(shown[i]->used)
        .value(model.bound_for(shown[i]->numerics))
        .end_array();
  }
  json.end_array().end_object();
}

}  // namespace

void write_fit(const UsageHistory& usage, double risk, bool as_json, Output& out) {
  const std::vector<UsageHistory::Group> groups = usage.groups();
  if (groups.empty()) throw data_error("no usable history: it needs runs that succeeded, or ran out of memory or time");
  JsonWriter json(out.buffer());
  if (as_json) json.begin_object().field("risk", risk).key("groups").begin_array();
  for (const UsageHistory::Group& group : groups) {
    const Uses gpu_memory = usage.uses(group, Resource::gpu_memory);
    const Uses cpus = usage.uses(group, Resource::cpus);
    if (as_json) {
      json.begin_object().field("kind", group.first).field("categories", group.second);
      for (const Resource resource : kResources)
        describe(usage.uses(group, resource), risk, json.key(name_of(resource)));
      if (!gpu_memory.empty()) describe(gpu_memory, risk, json.key("gpu_mem"));
      if (!cpus.empty()) describe_cpus(cpus, risk, json.key("cpus"));
      json.end_object();
    } else {
      write_wrapped("", group_title(group), out);
      for (const Resource resource : kResources) describe(usage.uses(group, resource), resource, risk, out);
      if (!gpu_memory.empty()) describe(gpu_memory, Resource::gpu_memory, risk, out);
      if (!cpus.empty()) describe_cpus(cpus, risk, out);
    }
  }
  if (as_json) json.end_array().end_object();
  if (as_json) out << '\n';
}

void write_fit_plots(const UsageHistory& usage, double risk, JsonWriter& json) {
  std::vector<UsageHistory::Group> groups = usage.groups();
  std::ranges::stable_sort(groups, std::greater<>(),
                           [&](const UsageHistory::Group& group) { return usage.uses(group, Resource::time).size(); });
  groups.resize(std::min<size_t>(groups.size(), 12));
  json.begin_array();
  for (const UsageHistory::Group& group : groups) {
    for (const Resource resource : kResources) {
      if (const Uses uses = usage.uses(group, resource); !uses.empty())
        plot(group_title(group), uses, resource, risk, json);
    }
  }
  json.end_array();
}

}  // namespace tu::profile
