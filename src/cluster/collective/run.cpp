// The public Run: it states each call's arguments to the session.

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/operations.hpp"
#include "codec/json.hpp"
#include "format/attributes.hpp"
#include "format/zarr/zarr.hpp"

namespace chunkwise::mpi {

using internal::fail;
using internal::Session;
using internal::TeamCall;
using internal::Traffic;

namespace {

void check_name(const std::string& name, const ArrayOptions& options) {
  const auto is_label = [](const std::string& text) { return text == "step" || text == "time"; };
  if (name.empty() ||
      std::ranges::any_of(name, [](unsigned char c) { return c == '/' || c < ' '; })) {
    fail<ValueError>("an array's name cannot be empty, nor hold a slash or a control character");
  }
  internal::check_member_name(name);
  internal::dump_json(name);  // Refuses what is not UTF-8.
  if (is_label(name) || name == internal::kManifestName) {
    fail<ValueError>("a run keeps the name '{}' for itself; choose another", name);
  }
  if (std::ranges::any_of(options.dims.value_or(Dims()), is_label)) {
    fail<ValueError>("the dims of '{}' cannot be 'step' or 'time': the run adds that axis", name);
  }
}

void state_fields(TeamCall& call, Session& session, std::int64_t run,
                  std::optional<std::int64_t> step, const Fields& fields, Traffic traffic) {
  if (step.value_or(0) < 0)
    fail<ValueError>("a step cannot be negative, as {} is", step.value_or(0));
  call.terms.set("which run", run);
  call.terms.set("the step", step);
  const auto& definitions = session.run(run).definitions;
  Dims names;
  for (const auto& [name, local] : fields) {
    const auto found = definitions.find(name);
    if (found == definitions.end()) fail<KeyError>("'{}' is not defined; call define first", name);
    internal::state_buffers(call, name, local, *found->second.part, traffic);
    names.push_back(name);
  }
  call.terms.set("the arrays", internal::dump_json(names));
}

}  // namespace

Run::Run(Team& team, const std::string& path, RunOptions options)
    : session_(team.session_), options_(std::move(options)) {
  const auto describe = [&](TeamCall& call) {
    if (const int keep = options_.keep.value_or(1); keep < 1) {
      fail<ValueError>("keep must be at least 1, not {}", keep);
    }
    call.terms.set("the path", internal::resolved_local_path(path));
    call.terms.set("keep", options_.keep);
  };
  id_ = session_->call("Run", describe).run;
}

Run::~Run() { abandon(); }

void Run::define(const std::string& name, const Distribution& part, const ArrayOptions& options) {
  session_->call("Run.define", [&](TeamCall& call) {
    check_name(name, options);
    call.terms.set("which run", id_);
    call.terms.set("the name", name);
    call.terms.set("which distribution", session_->id_of(Session::part_of(part)));
    call.terms.set_options(options);
  });
}

std::optional<Checkpoint> Run::restart(const Fields& fields, std::optional<std::int64_t> step) {
  const TeamCall done = session_->call("Run.restart", [&](TeamCall& call) {
    state_fields(call, *session_, id_, step, fields, Traffic::Read);
  });
  for (const std::string& warning : done.warnings) {
    if (options_.warn) {
      options_.warn(warning);
    } else if (session_->compute_number() == 0) {
      fmt::print(stderr, "chunkwise: {}\n", warning);
    }
  }
  return done.checkpoint;
}

void Run::timestep(std::int64_t step, const Fields& fields, std::optional<double> time) {
  session_->call("Run.timestep", [&](TeamCall& call) {
    state_fields(call, *session_, id_, step, fields, Traffic::Write);
    call.terms.set("the time", time);
  });
}

std::optional<double> Run::read_timestep(std::int64_t step, const Fields& fields) {
  const auto describe = [&](TeamCall& call) {
    state_fields(call, *session_, id_, step, fields, Traffic::Read);
  };
  return session_->call("Run.read_timestep", describe).time;
}

void Run::checkpoint(std::int64_t step, const Fields& fields, const std::string& attrs) {
  session_->call("Run.checkpoint", [&](TeamCall& call) {
    state_fields(call, *session_, id_, step, fields, Traffic::Write);
    call.terms.set("attrs", internal::checked_attrs(attrs));
  });
}

void Run::wait() {
  session_->call("Run.wait", [&](TeamCall&) { static_cast<void>(session_->run(id_)); });
}

void Run::close() {
  // Closing the team has closed its runs.
  if (id_ == 0 || session_->ended()) return;
  try {
    session_->call("Run.close", [&](TeamCall& call) { call.terms.set("which run", id_); });
  } catch (...) {
    abandon();
    throw;
  }
  id_ = 0;
}

void Run::abandon() noexcept {
  if (session_ && id_ != 0) session_->drop_run(std::exchange(id_, 0));
}

}  // namespace chunkwise::mpi
