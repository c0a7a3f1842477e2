#include <array>

#include "ops/index/lookup.hpp"
#include "ops/index/masked.hpp"
#include "ops/linalg/product.hpp"
#include "ops/quantile/quantile.hpp"
#include "ops/random/draw.hpp"
#include "ops/reduce/binning.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/pick.hpp"
#include "ops/sort/search.hpp"
#include "ops/sort/sort.hpp"
#include "ops/user/block_map.hpp"
#include "plan/structure/concat.hpp"
#include "plan/structure/reshape.hpp"
#include "serial/form.hpp"

namespace chunkwise::internal {

namespace {

NodePtr restored_draw(Unpacker& in, const Coords& shape, DType dtype,
                      const std::vector<NodePtr>& inputs) {
  const auto name = in.take<std::string>();
  const Sampler sampler = sampler_named(name);
  if (sampler == nullptr) fail_unknown(name);
  std::array<std::uint32_t, 3> words{};
  for (std::uint32_t& word : words) word = in.take<std::uint32_t>();
  return sampled(Philox(words), sampler, shape, dtype, inputs);
}

NodePtr restored_binning(Unpacker& in, const std::vector<NodePtr>& inputs) {
  const auto bin = [&]<class T>(T) {
    return bin_totals(inputs.at(0), inputs.size() > 1 ? inputs[1] : nullptr,
                      in.take<std::vector<T>>());
  };
  const auto edges = in.take<DType>();
  if (edges.is_float()) return edges == float32 ? bin(float{}) : bin(double{});
  return edges == int64 ? bin(std::int64_t{}) : bin(std::uint64_t{});
}

NodePtr restored_quantiles(Unpacker& in, DType dtype, const NodePtr& input) {
  const QuantileRule rule{static_cast<QuantileRule::Method>(in.take<int>()),
                          in.take<std::vector<double>>(), in.take<bool>(), in.take<DType>()};
  return quantiles(input, {rule, in.take<std::vector<bool>>(), labels_from(in.take<ByteView>())},
                   dtype);
}

}  // namespace

NodePtr follow_recipe(const Recipe& recipe, const Coords& shape, DType dtype,
                      const std::vector<NodePtr>& inputs) {
  Unpacker in(recipe.settings);
  const std::string_view name = recipe.name;
  if (name == "binning") return restored_binning(in, inputs);
  if (name == "concat") return concatenate(inputs, in.take<int>());
  if (name == "draw") return restored_draw(in, shape, dtype, inputs);
  if (name == "lookup") return look_up(inputs.at(0), inputs.at(1));
  if (name == "pick") return picked(inputs.at(0), inputs.at(1), in.take<int>());
  if (name == "quantiles") return restored_quantiles(in, dtype, inputs.at(0));
  if (name == "reshape") return reshaped(inputs.at(0), shape);
  if (name == "block_map") {
    return mapped_blocks({recipe.function, shape, in.take<Coords>(), in.take<Coords>()}, dtype,
                         inputs);
  }
  if (name == "masked") {
    return masked(inputs.at(0), {recipe.source, in.take<std::vector<std::int64_t>>()});
  }
  if (name == "product") {
    const auto batch_rank = in.take<int>();
    return matrix_product(inputs.at(0), inputs.at(1), batch_rank, in.take<int>());
  }
  if (name == "scan") {
    const auto axis = in.take<int>();
    return scan(inputs.at(0), axis, named<Fold>(in.take<std::string>()));
  }
  if (name == "search") {
    return search(inputs.at(0), inputs.at(1), static_cast<Question>(in.take<int>()));
  }
  if (name == "sort") {
    return sorted(inputs,
                  {in.take<int>(), in.take<bool>(), static_cast<SortRule::Gives>(in.take<int>())});
  }
  fail_unknown(name);
}

}  // namespace chunkwise::internal
