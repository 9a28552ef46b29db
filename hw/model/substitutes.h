#pragma once

#include <memory>

#include "hw/model/queued_unit.h"
#include "hw/model/tcm.h"
#include "hw/model/vector_substitute.h"

namespace hexlane::model {

// Makes the parts of a core that something else stands in for. Each gives null to keep the model's own.
class Substitutes {
 public:
  virtual ~Substitutes() = default;

  virtual std::unique_ptr<Tcm> tcm(int64_t core) = 0;
  virtual std::unique_ptr<VectorSubstitute> vector(int64_t core, int64_t thread) = 0;
  virtual std::unique_ptr<QueuedUnit> matrix(const Agent::Identity& identity, Tokens& tokens) = 0;
  virtual std::unique_ptr<QueuedUnit> dma(const Agent::Identity& identity, int64_t engine, Tokens& tokens,
                                          Interconnect& interconnect) = 0;

  // A model has written these bytes of the run's memory.
  virtual void wrote(int64_t core, Interval range) = 0;
};

}  // namespace hexlane::model
