#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "isa/instruction.h"
#include "isa/support/interval.h"

namespace hexlane::stress {

// Registers below this hold anything. The others hold addresses and lengths, from just before their use.
inline constexpr int kFirstHeldRegister = 16;

// Something in a core that accesses memory.
struct Actor {
  enum class Kind : uint8_t { kThread, kMatrix, kDma };

  Kind kind = Kind::kThread;
  int index = 0;

  auto operator<=>(const Actor&) const = default;

  Instruction signal(uint8_t token) const;
  Instruction wait(uint8_t token, uint8_t count_register, int32_t count) const;
};

struct Use {
  Interval range;
  bool writes = false;
};

// A few packets for one actor, which leave the ordering against all other steps to the listing.
struct Step {
  int64_t core = 0;
  int64_t group = 0;  // Steps that make little sense apart, such as a product and its store.
  Actor actor;
  std::vector<Packet> packets;
  std::vector<Use> uses;        // No less than all that it touches.
  bool joins = true;            // Its packets may be merged with those before them.
  bool is_rigid = false;        // It has a loop or a branch, whose targets count from its first packet.
  bool signals = false;         // Afterwards, whether or not anyone waits.
  bool sender_waits = false;    // In place of the unit.
  std::optional<Actor> awaits;  // Beforehand, whether or not it has to.
  int held = 0;

  void add(const Instruction& instruction) { packets.push_back({{instruction}}); }
  void set(uint8_t number, int64_t value);

  // Puts the value in a register, and gives its number.
  uint8_t hold(int64_t value);
};

struct Role {
  int thread = 0;  // That runs the actor's packets.
  uint8_t token = 0;
};

struct Declaration {
  Interval range;
  std::string text;
};

// A program before its waits are worked out. It means the same as its steps run one after another, and
// so it stays free of races when some are taken out.
struct Draft {
  std::vector<std::map<Actor, Role>> cores;
  std::vector<Declaration> regions;  // Those that no step uses are left out of the listing.
  std::vector<Step> steps;
};

}  // namespace hexlane::stress
