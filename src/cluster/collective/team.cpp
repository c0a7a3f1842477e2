// The public Team and Distribution: they state each call's arguments to the session.

#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/operations.hpp"

namespace chunkwise::internal::inline collective {

mpi::Team Session::team_of(std::shared_ptr<Session> session) {
  mpi::Team team;
  team.session_ = std::move(session);
  return team;
}

mpi::Distribution Session::distribution_of(DecompositionPtr part) {
  return mpi::Distribution(std::move(part));
}

const DecompositionPtr& Session::part_of(const mpi::Distribution& distribution) {
  return distribution.state_;
}

}  // namespace chunkwise::internal::inline collective

namespace chunkwise::mpi {

using internal::Decomposition;
using internal::Session;
using internal::TeamCall;
using internal::Traffic;

namespace {

const internal::Patch& own_patch(const Decomposition& part, int box) {
  if (box < 0 || box >= std::ssize(part.own())) {
    internal::fail<IndexError>("this rank has {} boxes, so there is no box {}", part.own().size(),
                               box);
  }
  return part.own()[static_cast<std::size_t>(box)];
}

void state_array(TeamCall& call, const Session& session, const Local& local,
                 const Distribution& part, Traffic traffic) {
  call.terms.set("which distribution", session.id_of(Session::part_of(part)));
  internal::state_buffers(call, "", local, *Session::part_of(part), traffic);
}

}  // namespace

Distribution::Distribution(std::shared_ptr<const Decomposition> state) : state_(std::move(state)) {}

Shape Distribution::shape() const { return state_->shape().to_shape(); }

Shape Distribution::ghosts() const { return state_->ghosts().to_shape(); }

Shape Distribution::grid() const { return state_->grid().to_shape(); }

int Distribution::box_count() const { return static_cast<int>(state_->own().size()); }

Shape Distribution::start(int box) const {
  Shape position;
  for (const internal::Stripes& axis : own_patch(*state_, box).axes) position.push_back(axis.start);
  return position;
}

Shape Distribution::local_shape(int box) const {
  return own_patch(*state_, box).shape().to_shape();
}

Shape Distribution::padded_shape(int box) const {
  return state_->padded_shape(own_patch(*state_, box)).to_shape();
}

std::vector<std::int64_t> Distribution::indices(int axis, int box) const {
  const auto number =
      static_cast<std::size_t>(internal::normalize_axis(axis, state_->shape().size()));
  const internal::Stripes& stripes = own_patch(*state_, box).axes[number];
  std::vector<std::int64_t> positions(static_cast<std::size_t>(stripes.count()));
  for (std::int64_t i = 0; std::int64_t& position : positions) position = stripes.position_of(i++);
  return positions;
}

Team::Team() : Team(nullptr) {}

Team::Team(TransportPtr transport, const TeamOptions& options)
    : session_(std::make_shared<Session>(std::move(transport), options)) {}

Team::~Team() {
  if (std::uncaught_exceptions() > 0) {
    leave("an exception was thrown there");
  } else {
    leave_unclosed();
  }
}

bool Team::is_server() const { return rank() < 0; }

int Team::rank() const { return session_->compute_number(); }

int Team::size() const { return session_->roles().compute_count(); }

void Team::serve() { session_->serve(); }

Distribution Team::distribute(const Shape& shape, const std::vector<Spread>& axes,
                              const DistributeOptions& options) {
  const auto describe = [&](TeamCall& call) {
    call.terms.set("the shape", shape);
    call.terms.set("the distribution", internal::spread_words(axes));
    call.terms.set("ghosts", options.ghosts);
    call.terms.set("the grid", options.grid);
  };
  return Session::distribution_of(session_->call("Team.distribute", describe).part);
}

Distribution Team::boxes(const Shape& shape, const std::vector<Region>& mine, const Shape& ghosts) {
  const auto describe = [&](TeamCall& call) {
    internal::check_shape(shape, uint8);
    call.terms.set("the shape", shape);
    call.terms.set("ghosts", ghosts);
    call.boxes = internal::encode_boxes(shape, mine);
  };
  return Session::distribution_of(session_->call("Team.boxes", describe).part);
}

void Team::write(const std::string& path, const Local& local, const Distribution& part,
                 const ArrayOptions& options, bool overwrite) {
  session_->call("Team.write", [&](TeamCall& call) {
    call.terms.set("the path", internal::resolved_local_path(path));
    call.terms.set("overwrite", overwrite);
    call.terms.set_options(options);
    state_array(call, *session_, local, part, Traffic::Write);
  });
}

void Team::read(const std::string& path, const Local& local, const Distribution& part) {
  session_->call("Team.read", [&](TeamCall& call) {
    // A dedicated server may have another working folder.
    const internal::Location location = internal::locate(path);
    call.terms.set("the path", location.store->local_path(location.key).value_or(path));
    state_array(call, *session_, local, part, Traffic::Read);
  });
}

void Team::agree(const std::exception_ptr& error) {
  session_->call("Team.agree", [&](TeamCall&) {
    if (error) std::rethrow_exception(error);
  });
}

void Team::close() { session_->close(); }

void Team::leave(const std::string& reason) noexcept {
  if (session_) session_->leave(reason, std::chrono::seconds(2));
}

void Team::leave_unclosed() noexcept {
  if (session_) session_->leave("it was never closed", std::chrono::seconds(30));
}

}  // namespace chunkwise::mpi
