#pragma once

#include <deque>
#include <map>

#include "compiler_bridge/cost/effort.h"
#include "isa/semantics/matrix_chunks.h"

namespace hexlane::cost {

// Prices a task's commands to the matrix unit, by following them through its feed, array and output stage.
// Beats are only worked out for the first command of each shape.
class MatrixTimer {
 public:
  explicit MatrixTimer(const Machine& machine);

  void multiply(const MatrixRegisters& registers, int64_t a, int64_t b);
  void store(int64_t out, bool has_column_table);
  Effort effort() const;

 private:
  struct Chunk {
    double feed = 0;
    double array = 0;
    double lines = 0;
  };

  // Of one tap.
  struct Chunks {
    Chunk whole;
    Chunk last;
  };

  struct Results {
    double beats = 0;
    double lines = 0;
    double feed_speed = 1;  // Beside them, since they win their banks.
  };

  Chunk sample(const MatrixChunk& chunk);
  Results sample_results(int64_t out);
  void send(int64_t commands);
  void feed(const Chunk& chunk);

  const Machine& machine_;
  BeatPlanner planner_;
  Beats fed_;
  MatrixRegisters registers_;
  std::map<std::array<int64_t, 12>, std::vector<Chunks>> products_;
  std::map<std::array<int64_t, 4>, Results> results_;

  // These are times.
  double sent_ = 0;
  double feed_ = 0;
  double array_ = 0;
  double output_ = 0;
  double writing_since_ = 0;
  std::optional<double> first_fed_;
  std::deque<double> staging_free_;
  std::deque<double> accumulators_free_{0, 0};

  bool holds_sums_ = false;
  double feed_speed_ = 1;
  double writing_ = 0;  // In all.
  double lines_ = 0;
};

}  // namespace hexlane::cost
