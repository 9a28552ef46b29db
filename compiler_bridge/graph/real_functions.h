#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler_bridge/graph/operators.h"

namespace hexlane::graph {

// For inventing weights.
inline double evaluate(Unary::Kind kind, double x) {
  switch (kind) {
    case Unary::Kind::kRelu: return std::max(x, 0.0);
    case Unary::Kind::kGelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Unary::Kind::kSigmoid: return (1 + std::tanh(x / 2)) / 2;
    case Unary::Kind::kTanh: return std::tanh(x);
    case Unary::Kind::kSoftplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    default: return x;
  }
}

inline double evaluate(Binary::Kind kind, double a, double b) {
  switch (kind) {
    case Binary::Kind::kAdd: return a + b;
    case Binary::Kind::kSubtract: return a - b;
    case Binary::Kind::kMultiply: return a * b;
    case Binary::Kind::kDivide: return a == 0 ? 0 : a / b;
    case Binary::Kind::kMinimum: return std::min(a, b);
    case Binary::Kind::kMaximum: return std::max(a, b);
    default: return a < 0 ? a * b : a;
  }
}

}  // namespace hexlane::graph
