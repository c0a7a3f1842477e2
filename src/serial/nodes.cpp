#include <mutex>
#include <set>

#include "base/threads/mutexes.hpp"
#include "codec/digest.hpp"
#include "plan/narrowing.hpp"
#include "serial/form.hpp"

namespace chunkwise::internal {

namespace {

/// An Apply's text must last as long as the process.
std::string_view kept_for_ever(std::string text) {
  static BriefMutex mutex;
  static auto* const texts = new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return *texts->insert(std::move(text)).first;
}

const NodePtr& node_at(const std::vector<NodePtr>& nodes, std::size_t number) {
  if (number >= nodes.size()) throw DataError("the serialised expression is malformed");
  return nodes[number];
}

}  // namespace

GraphWriter::GraphWriter(Purpose purpose, std::span<const NodePtr> results,
                         std::vector<Callback>* callbacks)
    : purpose_(purpose), callbacks_(callbacks) {
  const auto need = [&](const Source& source, const Region& region) {
    Region& needed = needed_.try_emplace(&source, region).first->second;
    for (std::size_t axis = 0; axis < region.size(); ++axis) {
      needed[axis] = hull(needed[axis], region[axis]);
    }
  };
  for (const Step& step : analyze(results).first) {
    if (!step.needed) continue;
    if (const auto* loaded = step.node->as<Load>()) need(*loaded->source, *step.needed);
    if (const auto* algorithm = step.node->as<AlgorithmPtr>()) {
      const SourcePtr own = (*algorithm)->recipe().source;
      if (own) need(*own, whole_region(own->shape()));
    }
  }
}

bool GraphWriter::introduce(const void* shared) {
  const auto [place, is_new] = shared_.emplace(shared, shared_.size());
  out_.put(place->second);
  return is_new;
}

void GraphWriter::write_nodes(std::span<const NodePtr> roots) {
  const std::vector<NodePtr> nodes = Node::in_dependency_order(roots);
  std::unordered_map<const Node*, std::size_t> numbers;
  const auto write_numbers = [&](std::span<const NodePtr> list) {
    out_.put(list.size());
    for (const NodePtr& node : list) out_.put(numbers.at(node.get()));
  };
  out_.put(nodes.size());
  for (const NodePtr& node : nodes) {
    out_.put(node->shape(), node->dtype());
    write_numbers(node->inputs());
    write_kind(*node);
    numbers.emplace(node.get(), numbers.size());
  }
  write_numbers(roots);
}

std::vector<NodePtr> GraphReader::read_nodes() {
  std::vector<NodePtr> nodes;
  for (std::size_t left = in_.take_length(); left > 0; --left) nodes.push_back(read_node(nodes));
  std::vector<NodePtr> roots;
  for (const std::size_t number : in_.take<std::vector<std::size_t>>()) {
    roots.push_back(node_at(nodes, number));
  }
  return roots;
}

void GraphWriter::write_kind(const Node& node) {
  using namespace std::string_view_literals;
  if (const auto* loaded = node.as<Load>()) {
    out_.put("load"sv);
    write_source(loaded->source);
  } else if (const auto* fixed = node.as<Constant>()) {
    out_.put("constant"sv, fixed->value);
  } else if (node.as<Iota>() != nullptr) {
    out_.put("iota"sv);
  } else if (const auto* apply = node.as<Apply>()) {
    out_.put("apply"sv, stored_name(apply->op), apply->text, apply->code != nullptr);
    if (apply->code) write_code(*apply->code);
  } else if (const auto* selection = node.as<View>()) {
    out_.put("view"sv);
    write_map(selection->map);
  } else if (const auto* reduce = node.as<Reduce>()) {
    out_.put("reduce"sv, stored_name(reduce->fold), reduce->axes, reduce->parameter,
             packed_labels(reduce->labels));
  } else if (const auto* window = node.as<SlidingWindow>()) {
    out_.put("window"sv, window->axis);
  } else {
    const Recipe recipe = std::get<AlgorithmPtr>(node.kind())->recipe();
    out_.put("algorithm"sv, recipe.name, recipe.settings, recipe.source != nullptr);
    if (recipe.source) write_source(recipe.source);
    out_.put(recipe.function != nullptr);
    if (recipe.function) write_block_function(recipe.function);
  }
}

NodePtr GraphReader::read_node(const std::vector<NodePtr>& earlier) {
  const auto shape = in_.take<Coords>();
  const auto dtype = in_.take<DType>();
  std::vector<NodePtr> inputs;
  for (const std::size_t number : in_.take<std::vector<std::size_t>>()) {
    inputs.push_back(node_at(earlier, number));
  }
  const auto text = [&] { return in_.take<std::string>(); };
  const std::string kind = text();
  if (kind == "load") {
    const Box known{Coords(shape.size(), 0), shape};
    return view(load(read_source().source), IndexMap::of_box(known));
  }
  if (kind == "constant") return constant(in_.take<Scalar>());
  if (kind == "iota") return make_node(shape, dtype, Iota{});
  if (kind == "view") return make_node(shape, dtype, View{read_map()}, inputs);
  if (kind == "window") return make_node(shape, dtype, SlidingWindow{in_.take<int>()}, inputs);
  if (kind == "apply") {
    Apply apply{named<Op>(text()), kept_for_ever(text())};
    if (in_.take<bool>()) apply.code = read_code();
    return make_node(shape, dtype, std::move(apply), inputs);
  }
  if (kind == "reduce") {
    Reduce reduce{named<Fold>(text()), in_.take<std::vector<bool>>(), in_.take<double>(),
                  labels_from(in_.take<ByteView>())};
    return make_node(shape, dtype, std::move(reduce), inputs);
  }
  if (kind != "algorithm") fail_unknown(kind);
  const std::string name = text();
  Recipe recipe{name, in_.take<Bytes>()};
  if (in_.take<bool>()) recipe.source = read_source().source;
  if (in_.take<bool>()) recipe.function = read_block_function();
  return Restorer::restore({recipe, shape, dtype, inputs});
}

void GraphWriter::write_map(const IndexMap& map) {
  out_.put(map.shape, map.axes.size());
  for (const AxisMap& axis : map.axes) out_.put(axis.follows, numbers_of(axis.indices));
}

IndexMap GraphReader::read_map() {
  IndexMap map{in_.take<Coords>(), {}};
  for (std::size_t left = in_.take_length(); left > 0; --left) {
    map.axes.push_back({in_.take<int>(), list_from(in_.take<std::vector<std::int64_t>>())});
  }
  return map;
}

std::uint64_t fingerprint(std::span<const NodePtr> roots) {
  GraphWriter writer(GraphWriter::Purpose::Comparing, roots, nullptr);
  writer.write_nodes(roots);
  return digest_of(writer.out().bytes());
}

}  // namespace chunkwise::internal
