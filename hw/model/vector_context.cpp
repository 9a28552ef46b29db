#include "hw/model/vector_context.h"

namespace hexlane::model {

void VectorContext::execute(const DecodedPacket& packet, const int64_t* scalars, uint8_t* tcm,
                            const Interval* ranges) {
  for (const VectorStep& step : packet.vector_steps)
    execute_step(step, file_.data(), bytes_, scalars, tcm, ranges);
}

}  // namespace hexlane::model
