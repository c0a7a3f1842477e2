#pragma once

#include "graph/elementwise.hpp"

/// Operators that build nodes, for code that spells one function out in others.
namespace chunkwise::internal::formulas {

// clang-format off
inline Term of(std::string_view function, const Term& x) { return call(function, {x}); }
inline Term equals(const Term& x, const Term& y) { return call("equal", {x, y}); }
inline Term operator-(const Term& x) { return call("negative", {x}); }
inline Term operator~(const Term& x) { return call("logical_not", {x}); }
inline Term operator+(const Term& x, const Term& y) { return call("add", {x, y}); }
inline Term operator-(const Term& x, const Term& y) { return call("subtract", {x, y}); }
inline Term operator*(const Term& x, const Term& y) { return call("multiply", {x, y}); }
inline Term operator/(const Term& x, const Term& y) { return call("divide", {x, y}); }
inline Term operator&(const Term& x, const Term& y) { return call("logical_and", {x, y}); }
inline Term operator|(const Term& x, const Term& y) { return call("logical_or", {x, y}); }
inline Term operator<(const Term& x, const Term& y) { return call("less", {x, y}); }
inline Term operator>(const Term& x, const Term& y) { return call("greater", {x, y}); }
inline Term operator>=(const Term& x, const Term& y) { return call("greater_equal", {x, y}); }
// clang-format on

}  // namespace chunkwise::internal::formulas
