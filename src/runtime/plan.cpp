#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/packing.hpp"
#include "chunkwise/error.hpp"
#include "runtime/operands.hpp"
#include "runtime/peers.hpp"

namespace chunkwise::internal {

namespace {

std::string size_text(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= kKiB && unit + 1 < kUnits.size(); ++unit) bytes /= kKiB;
  return fmt::format("{:.4g} {}", bytes, kUnits[unit]);
}

/// The bytes that each input is asked for, before compression and in whole blocks.
std::vector<std::pair<const Input*, double>> bytes_read(const Workload& workload) {
  std::vector<const Expression*> expressions = workload.expressions;
  const std::vector<const Input*> inputs = inputs_under(expressions);
  for (const Input* input : inputs) {
    for (const Expression& nested : input->expressions()) expressions.push_back(&nested);
  }
  std::unordered_map<const Input*, std::pair<Region, double>> asked;
  for (const Expression* expression : expressions) {
    for (const Access& access : expression->accesses()) {
      if (!access.input) continue;
      auto& [region, sum] = asked[access.input.get()];
      widen(region, access.map.hull());
      sum += spanned_bytes(access);
    }
  }
  std::vector<std::pair<const Input*, double>> reads;
  for (const Input* input : inputs) {
    const auto& [region, sum] = asked.at(input);
    const InputPtr unowned(InputPtr(), input);
    reads.emplace_back(input, std::min(sum, spanned_bytes({unowned, IndexMap::of_region(region)})));
  }
  return reads;
}

}  // namespace

Plan::Plan(Config config, Peers* peers)
    : evaluation_{
          .config = std::move(config), .peers = peers, .operands = std::make_shared<Operands>()} {}

TemporaryPtr Plan::temporary(const Coords& shape, DType dtype, const Coords& block_shape,
                             const std::string& name) {
  const bool small = byte_size(shape, dtype) <= evaluation_.temporary_budget() / 2;
  return std::make_shared<Temporary>(shape, dtype, block_shape, small,
                                     fmt::format("{} #{}", name, ++temporaries_));
}

bool Plan::reserve(std::int64_t bytes) {
  const bool fits = *evaluation_.temporary_bytes + bytes <= evaluation_.temporary_budget() / 2;
  if (fits) *evaluation_.temporary_bytes += bytes;
  return fits;
}

std::string Plan::explain() const {
  std::string text;
  int number = 0;
  for (const auto& pass : passes_) {
    const Workload workload = pass->workload();
    text += fmt::format("pass {}: {}\n", ++number, pass->title());
    std::size_t operations = 0;
    for (const Expression* expression : workload.expressions)
      operations += expression->operations();
    if (operations != 0) text += fmt::format("  fuses {} element-wise operations\n", operations);
    for (const auto& [input, bytes] : bytes_read(workload)) {
      text += fmt::format("  reads {} of {}, {} {}\n", size_text(bytes), input->description(),
                          input->dtype().name(), to_string(input->shape()));
    }
    const Allotment allotment = allot(evaluation_, workload);
    text += fmt::format("  needs about {} of memory on {} thread{}, for {} task{}\n",
                        size_text(static_cast<double>(allotment.needed_bytes)), allotment.workers,
                        allotment.workers == 1 ? "" : "s", workload.tasks,
                        workload.tasks == 1 ? "" : "s");
  }
  return text;
}

void Plan::run() {
  operands().check_current();
  if (is_shared()) {
    evaluation_.config.memory = evaluation_.peers->running_budget;
    Packer outline;
    for (const auto& pass : passes_) outline.put(pass->workload().tasks);
    evaluation_.peers->require_same(outline.bytes(),
                                    "the plan; do they run one version of chunkwise?");
  }
  evaluation_.passes = static_cast<int>(passes_.size());
  for (auto& pass : passes_) {
    ++evaluation_.pass;
    if (evaluation_.config.check_interrupt && evaluation_.pass % 16 == 0) {
      evaluation_.config.check_interrupt();  // Many passes may each be too short to look.
    }
    try {
      pass->run(evaluation_);
    } catch (const DataError&) {
      operands().blame_changes();
      throw;
    }
    pass.reset();
  }
  passes_.clear();
  operands().confirm(evaluation_.peers);
}

}  // namespace chunkwise::internal
