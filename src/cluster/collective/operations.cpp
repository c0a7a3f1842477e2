#include "cluster/collective/operations.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "base/fail.hpp"
#include "cluster/collective/exchange/conversion.hpp"
#include "format/formats.hpp"

namespace chunkwise::internal::inline collective {

namespace {

using mpi::Spread;

/// A call that is not listed, such as `Team.agree`, is done once its opening is.
constexpr auto kOperations =
    std::to_array<std::pair<std::string_view, void (*)(Session&, TeamCall&)>>({
        {"Team.distribute", distribute_regularly},
        {"Team.boxes", distribute_boxes},
        {"Team.write", write_one_array},
        {"Team.read", read_one_array},
        {"Run", open_run},
        {"Run.define", define_in_run},
        {"Run.restart", restart_run},
        {"Run.timestep", write_timestep},
        {"Run.read_timestep", read_timestep},
        {"Run.checkpoint", write_checkpoint},
        {"Run.close", close_run},
    });

std::string buffer_words(const std::string& name) {
  return name.empty() ? "the buffer" : fmt::format("the buffer of '{}'", name);
}

std::string dtype_term(const std::string& name) { return "the dtype of " + buffer_words(name); }

Strided checked_buffer(const Buffer& buffer, const Coords& shape, Traffic traffic,
                       const std::string& words) {
  if (Coords(buffer.shape) != shape) {
    fail<ValueError>(
        "{} has the shape {}, and must have the distribution's padded shape {}, ghost cells "
        "included",
        words, to_string(buffer.shape), to_string(shape));
  }
  if (!buffer.strides.empty() && buffer.strides.size() != buffer.shape.size()) {
    fail<ValueError>("{} has {} strides for {} axes", words, buffer.strides.size(), shape.size());
  }
  if (buffer.data == nullptr) fail<ValueError>("{} is a null pointer", words);
  if (traffic == Traffic::Read && !buffer.writable) fail<ValueError>("{} is read-only", words);
  return {static_cast<std::byte*>(buffer.data), buffer.strides.empty()
                                                    ? dense_strides(shape, buffer.dtype.itemsize())
                                                    : Coords(buffer.strides)};
}

}  // namespace

bool saves_steps_first(const TeamCall& call) {
  // A code may make these at every step, or for each of many arrays.
  constexpr auto kFrequent = std::to_array<std::string_view>(
      {"Run.timestep", "Run.define", "Team.distribute", "Team.boxes", "Team.agree"});
  return std::ranges::count(kFrequent, call.terms.get<std::string>(Terms::kCall)) == 0;
}

void run_operation(Session& session, TeamCall& call) {
  const auto name = call.terms.get<std::string>(Terms::kCall);
  for (const auto& [known, operation] : kOperations) {
    if (known == name) operation(session, call);
  }
}

std::string resolved_local_path(const std::string& path) {
  const Location location = locate(path);
  if (!location.store->local_path(location.key)) {
    fail<ValueError>("{} is a URL, and collective writes need a file system that the servers share",
                     location.path());
  }
  if (const Format& format = format_to_write(location, ""); !format.suffix.empty()) {
    fail<ValueError>("{} names {}, and ranks write only Zarr v3; convert that afterwards",
                     location.path(), format.words);
  }
  return location.path();
}

std::string spread_words(const std::vector<Spread>& axes) {
  std::string words;
  for (const Spread& spread : axes) {
    if (!words.empty()) words += " by ";
    if (spread.kind == Spread::Kind::Cyclic) {
      words += fmt::format("cyclic {}", spread.length);
    } else {
      words += spread.kind == Spread::Kind::Block ? "block" : "whole";
    }
  }
  return words;
}

std::vector<Spread> parse_spread_words(const std::string& words) {
  std::vector<Spread> axes;
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    if (word == "block") axes.push_back(mpi::block);
    if (word == "whole") axes.push_back(mpi::whole);
    if (word == "cyclic" && stream >> word) axes.push_back(mpi::cyclic(std::stoll(word)));
  }
  return axes;
}

void state_buffers(TeamCall& call, const std::string& name, const mpi::Local& local,
                   const Decomposition& part, Traffic traffic) {
  const std::vector<Patch>& patches = part.own();
  const std::string words = buffer_words(name);
  const auto is_empty = [](const Patch& patch) { return patch.count() == 0; };
  if (local.buffers.size() != patches.size() && !std::ranges::all_of(patches, is_empty)) {
    fail<ValueError>("{} must be given for each of this rank's {} boxes, not for {}", words,
                     patches.size(), local.buffers.size());
  }
  std::vector<Strided>& buffers = call.buffers[name];
  buffers.resize(patches.size());
  std::optional<DType> dtype;
  for (std::size_t i = 0; i < patches.size(); ++i) {
    // Nothing is asked of a buffer that holds nothing, not even its dtype.
    if (is_empty(patches[i])) continue;
    const Buffer& buffer = local.buffers[i];
    if (dtype && dtype != buffer.dtype) {
      fail<TypeError>("{} has {} for one box and {} for another", words, dtype->name(),
                      buffer.dtype.name());
    }
    dtype = buffer.dtype;
    buffers[i] = checked_buffer(buffer, part.padded_shape(patches[i]), traffic, words);
  }
  if (product(part.shape()) == 0 && !local.buffers.empty()) dtype = local.buffers.front().dtype;
  if (!dtype) return;
  check_storable(*dtype, *dtype, words);
  call.terms.set(dtype_term(name), dtype->name());
}

HeldArray held_array(const TeamCall& call, const std::string& name, DecompositionPtr part) {
  const auto buffers = call.buffers.find(name);
  const std::string term = dtype_term(name);
  return {std::move(part),
          call.terms.has(term) ? DType::parse(call.terms.get<std::string>(term)) : float64,
          buffers != call.buffers.end() ? buffers->second : std::vector<Strided>()};
}

}  // namespace chunkwise::internal::inline collective
