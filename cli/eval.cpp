#include <fmt/format.h>

#include <algorithm>

#include "arguments.hpp"
#include "chunkwise/error.hpp"
#include "chunkwise/functions.hpp"
#include "chunkwise/printing.hpp"
#include "commands.hpp"
#include "sources.hpp"
#include "terminal.hpp"

namespace cli {

namespace {

/// The operands of an expression, opened and selected from.
class OpenedOperands {
 public:
  explicit OpenedOperands(const Request& request) : request_(request) {
    OperandWords words = parse_operands(request.operands);
    by_name = std::move(words.numbers);
    if (words.sources.empty() && !request.variables.empty()) {
      throw UsageError(
          "--var chooses among the variables of a dataset, as in: eval 'u + v' era.nc --var u,v");
    }
    std::vector<std::string> waiting;
    std::vector<cw::Dataset> datasets;
    for (const auto& [name, path] : words.arrays) {
      // Only a dataset selects by label, and knows which dimension is time.
      if (request.subset.empty() && (!is_pattern(path) || !request.reading.concat.empty())) {
        add(name, as_it_is(path));
      } else {
        waiting.push_back(name);
        datasets.push_back(of_one_array(path));
      }
    }
    if (!words.sources.empty())
      datasets.push_back(open_sources(request, words.sources, request.variables));
    datasets = cw::select_each(std::move(datasets), request.subset);
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      add(waiting[i], datasets[i].operand(datasets[i].variables().front(), request.reading.decode));
    }
    if (words.sources.empty()) return;
    members = datasets.back().names();
    for (const std::string& name : members) {
      if (by_name.contains(name) || !mentions(request.expression, name)) continue;
      add(name, datasets.back().operand(name, request.reading.decode));
    }
  }

  cw::Operands by_name;
  std::vector<cw::OpenedArray> opened;
  /// All that the dataset offers, of which only those that the expression names are operands.
  std::vector<std::string> members;

 private:
  void add(const std::string& name, cw::OpenedArray operand) {
    by_name.emplace(name, operand.array);
    opened.push_back(std::move(operand));
  }

  [[nodiscard]] cw::OpenedArray as_it_is(const std::string& path) const {
    cw::OpenOptions options = request_.reading;
    if (!is_pattern(path)) options.concat.clear();
    return {cw::open_array(path, options), path, options};
  }

  [[nodiscard]] cw::Dataset of_one_array(const std::string& path) const {
    cw::Dataset dataset = open_sources(request_, {path}, {});
    if (dataset.variables().size() == 1) return dataset;
    throw cw::ValueError(
        fmt::format("an operand is one array, not a group; add one of these to its path: {}",
                    fmt::join(dataset.names(), ", ")));
  }

  const Request& request_;
};

cw::DescribedResult build(const Request& request) {
  const OpenedOperands operands(request);
  try {
    return cw::expr_with_attrs(request.expression, operands.by_name, operands.opened);
  } catch (const cw::ExpressionError& error) {
    std::string message = error.what();
    const std::size_t unknown = message.rfind("^ unknown name");
    if (operands.members.empty() || unknown == std::string::npos) throw;
    message.erase(message.find(';', unknown));
    throw cw::ExpressionError(
        fmt::format("{}; the dataset has {}", message, fmt::join(operands.members, ", ")),
        error.column());
  }
}

}  // namespace

Outcome evaluate(const Request& request) {
  for (const auto& [name, path] : request.libraries) cw::load_library(name, path);
  const auto [result, operands] = build(request);
  if (request.explain) return {printable(result.explain(), /*keep_newlines=*/true)};
  // The notes tell of coordinates in which the operands differ, or which the output lacks.
  if (request.output.empty()) {
    print_notes(cw::compare_coordinates(result, operands));
    return {printable(cw::to_string(result), /*keep_newlines=*/true)};
  }
  print_notes(cw::save_with_coordinates(result, operands, request.output, request.save,
                                        request.annotations));
  return {};
}

}  // namespace cli
