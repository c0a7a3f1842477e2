#include "chunkwise/cluster.hpp"

#include "api/saving.hpp"
#include "api/state.hpp"
#include "array/memory_array.hpp"
#include "chunkwise/scopes.hpp"
#include "cluster/passes/pooling.hpp"
#include "cluster/passes/resources.hpp"
#include "cluster/passes/shared_draft.hpp"
#include "serial/form.hpp"

namespace chunkwise {

using namespace internal;  // NOLINT(google-build-using-namespace)

namespace {

/// One call that all ranks make.
struct SharedCall {
  Ranks& peers;
  Config config;

  void evaluate(const std::vector<Request>& requests) const {
    std::vector<NodePtr> roots;
    roots.reserve(requests.size());
    for (const Request& request : requests) roots.push_back(request.node);
    peers.require_same(packed(fingerprint(roots)),
                       "the expression: its operations, paths or values in memory");
    const StringScope strings;
    Plan plan(config, &peers);
    plan_requests(plan, requests);
    plan.run();
  }

  [[nodiscard]] Executor executor() const {
    return {[this](const std::string& path, const DraftOptions& options) {
              return begin_shared_draft(peers, config, path, options);
            },
            [this](const std::vector<Request>& requests) { evaluate(requests); }, config.memory,
            peers.leads()};
  }

  [[nodiscard]] std::shared_ptr<ArrayTarget> compressed_target(const NodePtr& node,
                                                               const Scalar& fill_value,
                                                               const Layout& layout,
                                                               Route route) const {
    peers.require_same(packed(node->shape(), fill_value, packed_layout(layout)),
                       "the shape, dtype or layout of an array");
    const auto open = [this, layout, route](const ArrayGeometry& geometry,
                                            const BlockSampler& sample) {
      std::unique_ptr<BlockWriter> own;
      if (route == Route::MessagesToAll || peers.leads()) {
        own = create_in_memory(geometry, choose_codec(geometry, layout, Place::Memory, sample));
      }
      return create_pooled(geometry, peers, route, Relay{std::move(own), config});
    };
    return std::make_shared<ArrayTarget>("compressed memory",
                                         geometry_chooser(node, fill_value, layout, Place::Memory),
                                         open, Place::Memory);
  }
};

}  // namespace

class internal::ClusterState {
 public:
  ClusterState(TransportPtr transport, ClusterOptions chosen)
      : mailbox(std::move(transport)), options(std::move(chosen)) {}

  void check_usable() const {
    if (closed) throw ValueError("the cluster is closed");
    if (mailbox.broken()) throw ValueError("the cluster's transport has failed");
  }

  template <class Work>
  auto together(std::string_view name, Work work) {
    check_usable();
    Ranks peers(mailbox, !options.client);
    std::optional<std::invoke_result_t<Work, const SharedCall&>> result;
    std::exception_ptr thrown;
    try {
      peers.require_same(packed(name, options.client), "the call that it makes");
      const Resources resources = agree_on_resources(peers, options);
      const BorrowedBlockBytes borrowed(resources.block_bytes);
      peers.running_budget = resources.running_budget;
      peers.set_temp_dir(resources.config.temp_dir);
      const SharedCall call{peers, resources.config};
      result = work(call);
    } catch (...) {
      thrown = std::current_exception();
    }
    peers.conclude(thrown);
    return std::move(result).value();
  }

  Mailbox mailbox;
  ClusterOptions options;
  bool closed = false;
};

Cluster::Cluster(TransportPtr transport, ClusterOptions options)
    : state_(std::make_shared<ClusterState>(std::move(transport), std::move(options))) {}

Array Cluster::save(const Array& array, const std::string& path, const SaveOptions& options) {
  return state_->together("save", [&](const SharedCall& call) {
    return save_with(call.executor(), array, path, options);
  });
}

Group Cluster::save(const Group& group, const std::string& path, const SaveOptions& options) {
  return state_->together("save a group", [&](const SharedCall& call) {
    return save_with(call.executor(), group, path, options);
  });
}

Group Cluster::save(const std::vector<std::pair<std::string, Array>>& arrays,
                    const std::string& path, const SaveOptions& options) {
  return state_->together("save several", [&](const SharedCall& call) {
    return save_with(call.executor(), arrays, path, options);
  });
}

std::vector<Array> Cluster::compute(const std::vector<Array>& arrays, const Layout& layout) {
  const Route route = state_->options.client ? Route::MessagesToLeader : Route::MessagesToAll;
  return state_->together("compute", [&](const SharedCall& call) {
    call.peers.require_same(packed(arrays.size()), "the number of arrays");
    std::vector<Request> requests;
    for (const Array& array : arrays) {
      const NodePtr node = node_of(array);
      const Scalar fill_value = ArrayState::of(array).contents().fill_value();
      requests.push_back({node, call.compressed_target(node, fill_value, layout, route)});
    }
    call.evaluate(requests);
    std::vector<Array> results;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (const BlockArrayPtr& blocks = dynamic_cast<ArrayTarget&>(*requests[i].target).result()) {
        results.push_back(ArrayState::whole(std::make_shared<Contents>(blocks), arrays[i].dims(),
                                            typed_attrs(arrays[i])));
      }
    }
    return results;
  });
}

void Cluster::fail(const std::exception_ptr& error) {
  const std::exception_ptr reason = error ? error : std::make_exception_ptr(Error("gave up"));
  state_->check_usable();
  Ranks(state_->mailbox, true).conclude(reason);
  std::rethrow_exception(reason);
}

void Cluster::close() {
  if (std::exchange(state_->closed, true) || state_->mailbox.broken()) return;
  state_->mailbox.close();
}

}  // namespace chunkwise
