#pragma once

#include "hw/cosim/banks.h"

namespace hexlane::cosim {

// Joins a block's `tcm_*` ports to its core's TCM, and checks that it keeps their protocol.
class TcmPorts {
 public:
  // Called with what is wrong, and does not return.
  using Fail = std::function<void(const std::string&)>;
  // Called for each write that is granted.
  using Landing = std::function<void(const LineRequest&)>;

  TcmPorts(Rig& rig, Banks& banks, Block& block, PortRange range, Fail fail, Landing landing);

  // The whole of a turn, once the block's other inputs are set: hands over the lines that arrive, asks for
  // banks, and leaves the block settled. Returns whether anything was granted.
  bool exchange(TcmTraffic& traffic);

  // Checks that the requests have not changed with the grants, or with what came later in the cycle.
  void sample() const;

 private:
  struct Held {
    int64_t line;
    bool writes;
    Bytes written;  // The enables, then the data.

    bool operator==(const Held&) const = default;
  };

  LineRequest request_of(int64_t port) const;
  Held held(const LineRequest& request) const;

  Rig& rig_;
  Banks& banks_;
  Block& block_;
  PortRange range_;
  int64_t line_bytes_;
  Fail fail_;
  Landing landing_;
  Wire request_, writes_, line_, enables_, write_data_, grant_, read_valid_, read_data_;
  std::vector<bool> asks_;
  std::vector<std::optional<Held>> refused_;
};

}  // namespace hexlane::cosim
