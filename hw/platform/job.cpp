#include "hw/platform/job.h"

#include "hw/model/chip.h"
#include "hw/model/kernel.h"
#include "hw/platform/layout.h"
#include "hw/platform/platform_dram.h"
#include "isa/program/program_file.h"

namespace hexlane::platform {
namespace {

constexpr uint64_t kFileHeaderBytes = 40;
constexpr uint64_t kSectionSizesAt = 16;
constexpr Cycle kLongestStep = 64;

class Aborted : public model::LocatedFault {
 public:
  using LocatedFault::LocatedFault;
};

void check_stretch(const char* name, uint64_t address, uint64_t bytes) {
  if (address + bytes < address)
    refuse("{} bytes from {}_ADDRESS {:#x} pass the end of the address space", bytes, name, address);
}

// The model words its limit for the command line.
std::string for_a_driver(std::string message) {
  constexpr std::string_view kOption = "--max-cycles";
  if (const size_t at = message.find(kOption); at != std::string::npos)
    message.replace(at, kOption.size(), "CYCLE_LIMIT");
  return message;
}

}  // namespace

// Lets the platform catch up with the model, and brings in the answers. An answer takes the interconnect's
// latency to reach a core, so with steps no longer than that, none comes too late.
class Job::Pacer : public model::Agent {
 public:
  Pacer(const sc_core::sc_module_name& name, model::Run& run, Job& job, PlatformDram& dram, model::Chip& chip)
      : Agent(name, run, {0, 0, "platform"}), job_(job), dram_(dram), chip_(chip) {
    keep_in_step_for_dram();
  }

  std::string unfinished() const override { return ""; }
  void finish() override {}

 private:
  Cycle advance(Cycle) override {
    if (!dram_.awaits_answers() && !sc_core::sc_pending_activity()) return kNever;
    job_.bus_.wait_until(now_);
    job_.check_abort();
    if (now_ >= run_.options.max_cycles) {
      throw model::LocatedFault(
          fmt::format("still running after {} cycles; raise CYCLE_LIMIT if that is expected\n{}", now_,
                      chip_.describe_unfinished()));
    }
    dram_.pass_on_answers(now_);
    run_.activity.settle_before(now_);
    return now_ += std::min(machine_.interconnect.latency, kLongestStep);
  }

  Job& job_;
  PlatformDram& dram_;
  model::Chip& chip_;
};

struct Job::Model {
  Model(Job& job, Cycle limit)
      : options{.max_cycles = limit},
        run(job.program_, job.machine_, options),
        chip("chip", run),
        dram("platform", run, chip.interconnect(), job.bus_, job.order_.data_address),
        pacer("pacer", run, job, dram, chip) {}
  ~Model() { kernel.enter(); }

  SimulationOptions options;
  model::Run run;
  model::FreshKernel kernel;
  model::Chip chip;
  PlatformDram dram;
  Pacer pacer;
};

Job::Job(const Machine& machine, BusMaster& bus, const Order& order)
    : machine_(machine), bus_(bus), order_(order) {}

Job::~Job() = default;

Outcome Job::run() {
  Outcome outcome{Status::kDone};
  try {
    outcome.cycles = execute();
  } catch (const Aborted& error) {
    outcome = {Status::kAborted, 0, error.what()};
  } catch (const Fault& error) {
    outcome = {Status::kFault, 0, for_a_driver(error.what())};
  } catch (const InputError& error) {
    outcome = {Status::kRefused, 0, error.what()};
  } catch (const std::bad_alloc&) {
    outcome = {Status::kRefused, 0, "the host is out of memory"};
  } catch (const sc_core::sc_unwind_exception&) {
    model_.reset();
    throw;
  } catch (const std::exception& error) {
    outcome = {Status::kFault, 0, fmt::format("internal error, please report it: {}", error.what())};
  }
  model_.reset();
  bus_.drain();
  // At least a cycle, so that the interrupt has an edge for each run.
  bus_.wait_until(std::max<Cycle>(outcome.cycles, 1));
  if (has_started_ && outcome.status != Status::kDone) outcome.cycles = bus_.now();
  return outcome;
}

Cycle Job::execute() {
  bus_.restart_clock();
  at_place(fmt::format("the program at {:#x}", order_.program_address), [&] {
    program_ = parse_program(fetch_program());
    check_fits(program_, machine_);
    check_room();
  });
  bus_.restart_clock();
  has_started_ = true;
  const uint64_t limit = order_.cycle_limit;
  model_ = std::make_unique<Model>(*this, limit == 0 || limit > kNever ? kNever : static_cast<Cycle>(limit));
  sc_core::sc_start();
  model_->chip.finish();
  return model_->run.conclude().statistics.cycles;
}

// Reads no further than the header says, so that a wrong address or size costs little.
Bytes Job::fetch_program() {
  if (order_.program_bytes == 0) refuse("PROGRAM_BYTES is 0");
  check_stretch("PROGRAM", order_.program_address, order_.program_bytes);
  Bytes file;
  fetch_up_to(std::min(kFileHeaderBytes, order_.program_bytes), file);
  if (file.size() < kFileHeaderBytes || !is_program_file(file)) return file;
  uint64_t bytes = kFileHeaderBytes;
  for (uint64_t at = kSectionSizesAt; at < kFileHeaderBytes; at += sizeof(uint64_t))
    bytes += std::min(load_as<uint64_t>(&file[at]), order_.program_bytes - bytes);
  fetch_up_to(bytes, file);
  return file;
}

// As a DMA engine would: a burst a cycle, while there is room for another in flight.
void Job::fetch_up_to(uint64_t bytes, Bytes& file) {
  const uint64_t width = machine_.dma.burst_bytes;
  std::deque<SharedBurst> in_flight;
  Cycle cycle = bus_.now();
  for (uint64_t asked = file.size(); file.size() < bytes; in_flight.pop_front()) {
    while (asked < bytes && std::ssize(in_flight) < machine_.dma.outstanding) {
      const uint64_t address = order_.program_address + asked;
      const uint64_t size = std::min(bytes - asked, width - address % width);
      in_flight.push_back(bus_.send({address, Bytes(size), false, cycle++}));
      asked += size;
    }
    const Burst& burst = *in_flight.front();
    bus_.wait_for_answer(burst);
    if (!burst.error.empty()) fault("fetching the program: {}", burst.describe_error());
    check_abort();
    file.insert(file.end(), burst.data.begin(), burst.data.end());
    cycle = std::max(cycle, burst.answered_at);
  }
  bus_.drain();
}

void Job::check_room() const {
  const uint64_t bytes = data_bytes_of(program_);
  if (bytes > order_.data_bytes)
    refuse("its regions take {} bytes, but DATA_BYTES is {}", bytes, order_.data_bytes);
  check_stretch("DATA", order_.data_address, bytes);
}

void Job::check_abort() const {
  if (!is_aborted_) return;
  const std::string states = model_ ? model_->chip.describe_unfinished() : "";
  throw Aborted("the driver aborted the run" + (states.empty() ? "" : "\n" + states));
}

}  // namespace hexlane::platform
