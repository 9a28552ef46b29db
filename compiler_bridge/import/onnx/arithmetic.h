#pragma once

#include "compiler_bridge/import/onnx/value.h"

namespace hexlane::onnx_import {

using Function1 = graph::Unary::Kind;
using Function2 = graph::Binary::Kind;

// Writes formulas whose steps all have one format. Tests give bools.
class Arithmetic {
 public:
  using Term = std::variant<TensorId, double>;

  Arithmetic(GraphBuilder& builder, const Format& format) : builder_(builder), format_(format) {}

  TensorId operator()(const graph::Unary& op, Term x) {
    return builder_.apply(op, {tensor(x)}, op.gives_bool() ? Format{DataType::kBool} : format_);
  }
  TensorId operator()(Function1 kind, Term x) { return (*this)(graph::Unary{kind}, x); }
  TensorId operator()(Function2 kind, Term a, Term b) {
    const graph::Binary op{kind};
    return builder_.apply(op, {tensor(a), tensor(b)}, op.gives_bool() ? Format{DataType::kBool} : format_);
  }

  TensorId add(Term a, Term b) { return (*this)(Function2::kAdd, a, b); }
  TensorId subtract(Term a, Term b) { return (*this)(Function2::kSubtract, a, b); }
  TensorId multiply(Term a, Term b) { return (*this)(Function2::kMultiply, a, b); }
  TensorId divide(Term a, Term b) { return (*this)(Function2::kDivide, a, b); }
  TensorId scale(TensorId x, double factor) { return factor == 1 ? x : multiply(x, factor); }
  TensorId select(TensorId condition, Term a, Term b) {
    return builder_.apply(graph::Select{}, {condition, tensor(a), tensor(b)}, format_);
  }

 private:
  TensorId tensor(Term term) {
    const double* number = std::get_if<double>(&term);
    return number == nullptr ? std::get<TensorId>(term) : builder_.scalar(*number, format_);
  }

  GraphBuilder& builder_;
  Format format_;
};

}  // namespace hexlane::onnx_import
