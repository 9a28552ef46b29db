#pragma once

#include <set>
#include <string>
#include <vector>

#include "isa/machine/rtl_sources.h"

namespace hexlane::stress {

// Whether the block has a part in the instruction. The TCM has one in all that can reach it.
bool involves(RtlBlock block, const OpInfo& op);

// Which instructions the programs are made of.
class Repertoire {
 public:
  // `patterns` are mnemonics, with * and ?; none means all. Refuses a choice that leaves nothing to test.
  Repertoire(std::set<RtlBlock> blocks, const RtlSources& sources, const std::vector<std::string>& patterns);

  // One that is supported but not drawn is still used where the drawn ones need it.
  bool supports(Op op) const { return supported_.contains(op); }
  bool draws(Op op) const { return drawn_.contains(op); }
  std::vector<Op> drawn_for(RtlBlock block) const;

  // The others only make background traffic.
  bool is_pressed(RtlBlock unit) const { return blocks_.contains(unit) || blocks_.contains(RtlBlock::kTcm); }

 private:
  void draw_matching(const std::string& pattern);
  void check_essentials() const;

  std::set<RtlBlock> blocks_;
  std::set<Op> supported_;
  std::set<Op> drawn_;
};

}  // namespace hexlane::stress
