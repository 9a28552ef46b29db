#pragma once

#include "compiler_bridge/kernels/elements/arithmetic.h"

// A function of one narrow value and of constants can be looked up in a table of all its results, or in one
// such table for each channel in which the constants differ.
namespace hexlane::kernels {

// Like all packets here, for as many elements as a vector has bytes.
inline constexpr double kPacketsOfAByteTable = 8.5;

// The input that would index a graph::Lookup, if one can give this result.
std::optional<size_t> lookup_index(graph::Inputs inputs, const graph::Formula& formula);

struct GatheredTable {
  enum class Form : uint8_t { kBytes, kHalfwords, kWords };  // The lanes that it works in.

  Form form;
  size_t variable;  // The input that indexes it.
  Shape channels;   // What the constants broadcast to, in the rank of the result.
  double packets;
  double cycles_saved;  // After loading it.
};

// The table that is gathered from TCM, if that fits and beats computing the work in so many packets.
std::optional<GatheredTable> table_in_place_of(const Arithmetic& work, double packets);

// The cycles that a choice between forms counts for so many packets. They are those of a machine with many
// lanes, whatever the real one has, since more contexts or wider vectors must not take a table away.
double cycles_of_packets(const Arithmetic& work, double packets);

Kernel make_table_kernel(const KernelContext& context, const Arithmetic& work, const GatheredTable& table);

}  // namespace hexlane::kernels
