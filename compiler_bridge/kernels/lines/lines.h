#pragma once

#include "compiler_bridge/kernels/lanes/folding.h"
#include "compiler_bridge/kernels/lanes/lane_access.h"

// Kernels that pass along an axis once or several times. With that axis last, a line lies across the lanes;
// otherwise each lane has a line of its own. A LineProgram is written once for both.
namespace hexlane::kernels {

class Line {
 public:
  // One vector of the line, or of several lines.
  struct Element {
    size_t group;                        // Which of the vectors that a fold gives belongs to it.
    std::function<Words(size_t)> input;  // As load_words() gives it.
    std::optional<int64_t> place;  // Tells it from the others, if the line is short enough for registers.
  };
  using Term = std::function<Words(const Element&)>;

  virtual ~Line() = default;

  virtual KernelBuilder& builder() = 0;

  // Combines the terms of each line, in no fixed order, and gives the result in all of its lanes. A term
  // may read the first `inputs` inputs.
  virtual std::vector<Words> fold(size_t inputs, const Folding& folding, const Term& term) = 0;
  virtual std::vector<Words> first_elements() = 0;

  // Either of these writes the result: an element for each of the input's, or one for each line.
  virtual void write_all(size_t inputs, const Term& term) = 0;
  virtual void write_one(const std::vector<Words>& values, const Folding& with_earlier_tiles) = 0;

  // The same term, which a short line works out only once.
  static Term remembered(Term term);
};

struct LineProgram {
  std::vector<graph::TensorId>
      inputs;  // Along the axes before, in and after the line, each is whole or of size one.
  int64_t first_axis = 0;
  int64_t end_axis = 0;
  bool gives_one = false;   // For each line.
  bool may_be_cut = false;  // Whether write_one() can add a line up from pieces.
  double packets = 0;       // For each vector of words, roughly.
  int folds = 1;
  std::function<void(Line&)> write;
};

Kernel make_line_kernel(const KernelContext& context, LineProgram program);

}  // namespace hexlane::kernels
