#include "commands.hpp"

#include <cstdio>

#include "arguments.hpp"
#include "chunkwise/functions.hpp"
#include "chunkwise/verify.hpp"
#include "terminal.hpp"
#include "values.hpp"

namespace cli {

namespace {

std::string counted(std::int64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace

Outcome evaluate(const Request& request) {
  for (const auto& [name, path] : request.libraries) cw::load_library(name, path);
  const auto [operands, opened] = parse_operands(request.operands, request.reading);
  const cw::Array result = cw::expr(request.expression, operands);
  if (request.explain) return {printable(result.explain(), /*keep_newlines=*/true)};
  const bool prints = request.output.empty();
  // The notes tell of coordinates in which the operands differ, or which the output lacks.
  for (const std::string& note :
       prints ? cw::compare_coordinates(result, opened)
              : cw::save_with_coordinates(result, opened, request.output, request.save)) {
    std::fprintf(stderr, "chunkwise: %s\n", printable(note).c_str());
  }
  return {prints ? printable(format_values(result), /*keep_newlines=*/true) : ""};
}

Outcome convert(const Request& request) {
  const cw::SourceOptions reading{request.reading.missing, request.reading.concat};
  cw::convert(request.source, request.output, request.save, reading);
  return {};
}

Outcome verify(const Request& request) {
  const cw::Verification found = cw::verify(request.source, {request.reading.missing});
  std::string text;
  for (const cw::Damage& damage : found.damage) text += printable(damage.message) + '\n';
  text += counted(found.arrays, "array") + ", " + counted(found.chunks, "chunk") + " read";
  if (found.absent_chunks != 0) text += ", " + std::to_string(found.absent_chunks) + " absent";
  if (found.damage.empty()) return {text + ": no damage"};
  return {.text = text + ": " + std::to_string(found.damage.size()) + " damaged", .failed = true};
}

}  // namespace cli
