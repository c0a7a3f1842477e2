#include "verify.hpp"

#include "terminal.hpp"

namespace cli {

namespace {

std::string counted(std::int64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace

std::string format_verification(const cw::Verification& found) {
  std::string text;
  for (const cw::Damage& damage : found.damage) text += printable(damage.message) + '\n';
  text += counted(found.arrays, "array") + ", " + counted(found.chunks, "chunk") + " read";
  if (found.absent_chunks != 0) text += ", " + std::to_string(found.absent_chunks) + " absent";
  if (found.damage.empty()) return text + ": no damage";
  return text + ": " + std::to_string(found.damage.size()) + " damaged";
}

}  // namespace cli
