#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "base/packing.hpp"
#include "chunkwise/mpi.hpp"
#include "cluster/messages/rank_failure.hpp"

namespace chunkwise::internal::inline collective {

/// The arguments of a collective call, under the names that a message gives them. A rank leaves
/// out what it cannot know, as a dedicated server does everything, and learns it from the others.
class Terms {
 public:
  /// `rank` is the one that states them.
  explicit Terms(int rank = 0) : rank_(rank) {}

  /// Takes a number, text or shape, which may be optional.
  template <class T>
  void set(const std::string& name, const T& value) {
    state(name, packed_text(value), words_for(value));
  }
  /// Some rank must have set it, with the same type.
  template <class T>
  [[nodiscard]] T get(const std::string& name) const {
    return unpacked<T>(statements_.at(name).value);
  }
  [[nodiscard]] bool has(const std::string& name) const { return statements_.contains(name); }

  void set_options(const mpi::ArrayOptions& options);
  [[nodiscard]] mpi::ArrayOptions options() const;

  /// Takes on the other's. Returns the words for a disagreement, if there is one.
  std::string merge(const Terms& other);

  static auto fields(auto& self) { return std::tie(self.statements_); }

  /// The term that names the call. A disagreement about it explains all others.
  static constexpr const char* kCall = "which call to make";

 private:
  struct Statement {
    int rank;
    /// As a `Packer` writes it, and as a message shows it.
    std::string value;
    std::string words;

    static auto fields(auto& self) { return std::tie(self.rank, self.value, self.words); }
  };

  template <class T>
  static std::string words_for(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      return value ? words_for(*value) : "none";
    } else if constexpr (std::is_same_v<T, Shape>) {
      return to_string(value);
    } else {
      return fmt::to_string(value);
    }
  }
  void state(const std::string& name, std::string value, const std::string& words);

  int rank_;
  std::map<std::string, Statement> statements_;
};

/// What all ranks tell each other at the start of every collective call.
struct Opening {
  /// Set if a rank has left the team.
  RankFailure departure{};
  /// Of the work that followed the last call.
  RankFailure background{};
  /// Why a rank cannot make this call.
  RankFailure refusal{};
  std::string disagreement{};
  Terms terms{};
  /// Whether a rank is closing the team.
  bool closing = false;
  /// The runs and distributions that a rank has let go of.
  std::set<std::int64_t> dropped{};

  static auto fields(auto& self) {
    return std::tie(self.departure, self.background, self.refusal, self.disagreement, self.terms,
                    self.closing, self.dropped);
  }

  /// Takes in the opening of the ranks that come next.
  void merge(const Opening& other);

  /// Throws for a refusal or a disagreement.
  void check() const;
};

}  // namespace chunkwise::internal::inline collective
