#include "hw/stress/opcodes.h"

#include <fnmatch.h>

#include <algorithm>

#include "isa/support/error.h"
#include "isa/support/text.h"

namespace hexlane::stress {

bool involves(RtlBlock block, const OpInfo& op) {
  switch (block) {
    case RtlBlock::kVector: return op.is_vector();
    case RtlBlock::kMatrix: return op.mnemonic.starts_with("mx.");
    case RtlBlock::kDma: return op.mnemonic.starts_with("dma.");
    default:
      return op.is_memory_access() || op.op == Op::kMxMac || op.op == Op::kMxStore || op.op == Op::kMxRaw ||
             op.op == Op::kDmaStart || op.op == Op::kDmaIndex;
  }
}

Repertoire::Repertoire(std::set<RtlBlock> blocks, const RtlSources& sources,
                       const std::vector<std::string>& patterns)
    : blocks_(std::move(blocks)) {
  for (const OpInfo& op : instruction_table()) {
    const bool is_left_out = std::ranges::any_of(sources, [&](const auto& entry) {
      const auto& [block, source] = entry;
      return blocks_.contains(block) && block != RtlBlock::kTcm && involves(block, op) && source.opcodes &&
             !source.opcodes->contains(op.op);
    });
    if (!is_left_out) supported_.insert(op.op);
  }
  if (patterns.empty()) drawn_ = supported_;
  for (const std::string& pattern : patterns) draw_matching(pattern);
  if (std::ranges::all_of(blocks_, [&](RtlBlock block) { return drawn_for(block).empty(); }))
    refuse("--opcodes leaves no instruction for the blocks that --block names");
  check_essentials();
}

void Repertoire::draw_matching(const std::string& pattern) {
  std::vector<std::string> mnemonics;
  bool exists = false;
  bool is_supported = false;
  for (const OpInfo& op : instruction_table()) {
    if (fnmatch(pattern.c_str(), mnemonics.emplace_back(op.mnemonic).c_str(), 0) != 0) continue;
    exists = true;
    if (!supports(op.op)) continue;
    is_supported = true;
    drawn_.insert(op.op);
  }
  if (!exists) refuse("--opcodes: no instruction matches '{}'{}", pattern, did_you_mean(pattern, mnemonics));
  if (!is_supported) refuse("--opcodes: the config's rtl section says that '{}' is not supported", pattern);
}

void Repertoire::check_essentials() const {
  const auto need = [&](Op op, const char* purpose) {
    if (!supports(op))
      refuse("the config's rtl section leaves out {}, which the programs need {}", info(op).mnemonic,
             purpose);
  };
  for (const Op op : {Op::kDmaStart, Op::kDmaSignal}) need(op, "to load their operands");
  if (drawn_for(RtlBlock::kMatrix).empty()) return;
  for (const Op op : {Op::kMxSet, Op::kMxMac, Op::kMxSignal}) need(op, "for any product");
  if (!supports(Op::kMxStore)) need(Op::kMxRaw, "if there is no mx.store");
}

std::vector<Op> Repertoire::drawn_for(RtlBlock block) const {
  std::vector<Op> ops;
  std::ranges::copy_if(drawn_, std::back_inserter(ops), [&](Op op) { return involves(block, info(op)); });
  return ops;
}

}  // namespace hexlane::stress
