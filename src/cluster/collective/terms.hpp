#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/coords.hpp"
#include "chunkwise/mpi.hpp"
#include "cluster/messages/rank_failure.hpp"

namespace chunkwise::internal::inline collective {

/// The arguments of a collective call, as text under the names that a message gives them. A rank
/// leaves out what it cannot know, as a dedicated server does everything, and learns it.
class Terms {
 public:
  /// `rank` is the one that states them.
  explicit Terms(int rank = 0) : rank_(rank) {}

  void set_text(const std::string& name, const std::optional<std::string>& value);
  void set_number(const std::string& name, std::optional<std::int64_t> value);
  void set_numbers(const std::string& name, const std::optional<Shape>& values);
  void set_options(const mpi::ArrayOptions& options);

  // Empty for what was set so, or by no rank.
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name) const;
  [[nodiscard]] std::optional<Shape> numbers(const std::string& name) const;
  [[nodiscard]] mpi::ArrayOptions options() const;

  /// Takes on the other's. Returns the words for a disagreement, if there is one.
  std::string merge(const Terms& other);

  [[nodiscard]] std::string encoded() const;
  static Terms decode(std::string_view bytes);

  /// The term that names the call. A disagreement about it explains all others.
  static constexpr const char* kCall = "which call to make";

 private:
  struct Statement {
    int rank;
    std::optional<std::string> value;
  };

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

  [[nodiscard]] std::string encoded() const;
  static Opening decode(std::string_view bytes);
  /// For `Collectives`.
  static void merge(std::string& left, std::string_view right);

  /// Throws for a refusal or a disagreement.
  void check() const;
};

}  // namespace chunkwise::internal::inline collective
