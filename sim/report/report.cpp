#include "sim/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "sim/report/energy.h"
#include "sim/report/floors.h"

namespace hexlane::sim {
namespace {

constexpr size_t kLongestFileName = 200;

double ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

PerUnit<int64_t> instance_counts(const Machine& machine) {
  return {machine.cores * machine.scalar.threads, machine.cores * machine.vector.contexts, machine.cores,
          machine.cores * machine.dma.engines};
}

Json time_json(const UnitTime& time) {
  Json json{{"busy_cycles", time.busy}, {"stall_cycles", Json::object()}};
  for (size_t cause = 0; cause < kStallNames.size(); ++cause) {
    if (time.stalls[cause] != 0) json["stall_cycles"][std::string(kStallNames[cause])] = time.stalls[cause];
  }
  return json;
}

Json full_time_json(const UnitTime& time, Cycle all_cycles) {
  const Cycle idle = all_cycles - time.busy - total(time.stalls);
  Json json{{"busy", ratio(time.busy, all_cycles)},
            {"stalled", ratio(total(time.stalls), all_cycles)},
            {"idle", ratio(idle, all_cycles)},
            {"idle_cycles", idle}};
  json.update(time_json(time));
  return json;
}

Json traffic_json(const TcmTraffic& traffic) {
  return {{"read_bytes", traffic.read_bytes},
          {"write_bytes", traffic.write_bytes},
          {"conflict_cycles", traffic.conflict_cycles}};
}

Json tcm_json(const Counters& counters, int64_t peak_bytes) {
  Json json = traffic_json(counters.all_tcm());
  json["peak_bytes"] = peak_bytes;
  json["spilled_bytes"] = counters.dram.spilled_bytes;
  json["refetched_bytes"] = counters.dram.refetched_bytes;
  for (size_t unit = 0; unit < kUnitNames.size(); ++unit) {
    json["by_requester"][std::string(kUnitNames[unit])] = traffic_json(counters.tcm[unit]);
  }
  return json;
}

Json dram_json(const DramTraffic& traffic) {
  return {{"read_bytes", traffic.read_bytes},
          {"write_bytes", traffic.write_bytes},
          {"row_misses", traffic.row_misses}};
}

// The resource that the layer's own work would occupy for longest.
std::string_view bound_of(const Counters& counters, const Machine& machine) {
  const UnitTime& matrix = counters.time.of(Unit::kMatrix);
  const UnitTime& vector = counters.time.of(Unit::kVector);
  const UnitTime& dma = counters.time.of(Unit::kDma);
  const Cycle starved = matrix.stalls.of(Stall::kFeed) + matrix.stalls.of(Stall::kDrain);
  const Cycle vector_work =
      vector.busy + vector.stalls.of(Stall::kOperand) + vector.stalls.of(Stall::kGather);
  const bool computes = matrix.busy + vector.busy + dma.busy > 0;
  const std::pair<double, std::string_view> loads[] = {
      {static_cast<double>(matrix.busy + starved), starved > matrix.busy ? "tcm" : "matrix"},
      {vector.busy == 0 ? 0 : ratio(vector_work, machine.vector.contexts), "vector"},
      {static_cast<double>(counters.dram.read_bytes + counters.dram.write_bytes) /
           machine.dram_bytes_per_cycle(),
       "dram"},
      {static_cast<double>(dma.busy + dma.stalls.of(Stall::kBankConflict)), "dma"},
      {computes ? 0 : static_cast<double>(counters.time.of(Unit::kScalar).busy), "scalar"}};
  return std::ranges::max(loads, {}, [](const auto& load) { return load.first; }).second;
}

// What the unit that did the layer's work lost most cycles to.
std::string main_stall_of(const Counters& counters, std::string_view bound) {
  Unit unit = Unit::kDma;
  if (bound == "matrix" || bound == "tcm") unit = Unit::kMatrix;
  if (bound == "vector") unit = Unit::kVector;
  if (bound == "scalar") unit = Unit::kScalar;
  const StallCycles& stalls = counters.time.of(unit).stalls;
  const auto worst = static_cast<size_t>(std::ranges::max_element(stalls) - stalls.begin());
  return stalls[worst] == 0 ? ""
                            : fmt::format("{} {}", kUnitNames[static_cast<size_t>(unit)], kStallNames[worst]);
}

Json floor_json(const Floors& floors, Cycle cycles) {
  return {{"cycles", floors.cycles()},
          {"compute_cycles", floors.compute_cycles()},
          {"memory_cycles", floors.memory_cycles()},
          {"dram_bytes", floors.dram_bytes},
          {"distance", floors.cycles() == 0 ? Json() : Json(ratio(cycles, floors.cycles()))}};
}

Json events_json(const Counters& counters) {
  return {{"instructions", counters.issued.instructions},
          {"vector_registers", counters.issued.vector_registers},
          {"vector_adds", counters.issued.vector_adds},
          {"vector_multiplies", counters.issued.vector_multiplies},
          {"matrix_byte_macs", counters.multiplied.byte_macs},
          {"matrix_fp16_macs", counters.multiplied.float_macs},
          {"matrix_results", counters.multiplied.results}};
}

Json energy_json(const Counters& counters, Cycle cycles, const Machine& machine) {
  const PerPart dynamic = dynamic_mj(counters, machine);
  const PerPart leakage = leakage_mj(cycles, machine);
  Json json{{"total_mj", dynamic.total() + leakage.total()}, {"leakage_mj", leakage.total()}};
  for (size_t part = 0; part < kPartNames.size(); ++part)
    json["by_unit"][std::string(kPartNames[part])] = dynamic[part] + leakage[part];
  return json;
}

Json area_json(const Machine& machine) {
  const PerPart area = area_mm2(machine);
  Json json{{"total_mm2", area.total()}};
  for (size_t part = 0; part < kPartNames.size(); ++part)
    json["by_unit"][std::string(kPartNames[part])] = area[part];
  return json;
}

// `floors` has the cycles that the needed MACs take at the peak rate of their number formats.
double mac_utilisation(const Floors& floors, double cycles) {
  return cycles == 0 ? 0 : floors.matrix / cycles;
}

// Layers overlap, so a layer's share of the run may be less than the time for which it had the array.
double time_of_layer(const LayerStatistics& statistics, const Machine& machine) {
  return std::max(static_cast<double>(statistics.share),
                  ratio(statistics.counters.time.of(Unit::kMatrix).busy, machine.cores));
}

Json layer_json(const Layer& layer, const LayerStatistics& statistics, const Machine& machine) {
  const std::string_view bound = bound_of(statistics.counters, machine);
  const Floors floors = floors_of(layer, statistics.counters, machine);
  Json json{{"name", layer.name},
            {"nodes", layer.nodes},
            {"cycles", statistics.share},
            {"bound", bound},
            {"main_stall", main_stall_of(statistics.counters, bound)},
            {"floor", floor_json(floors, statistics.share)},
            {"tiling", layer.tiling},
            {"widened", layer.is_widened},
            {"cores", std::popcount(statistics.cores)},
            {"first_cycle", statistics.first_cycle},
            {"last_cycle", statistics.last_cycle},
            {"macs", layer.macs},
            {"events", events_json(statistics.counters)},
            {"energy", energy_json(statistics.counters, statistics.share, machine)},
            {"dram", dram_json(statistics.counters.dram)},
            {"tcm", tcm_json(statistics.counters, statistics.tcm_peak_bytes)}};
  for (size_t unit = 0; unit < kUnitNames.size(); ++unit) {
    json["units"][std::string(kUnitNames[unit])] = time_json(statistics.counters.time[unit]);
  }
  json["units"]["matrix"]["mac_utilisation"] = mac_utilisation(floors, time_of_layer(statistics, machine));
  return json;
}

// A tensor's name may be any text, and must neither leave the folder nor take another's file.
std::string output_file(const std::string& name, std::set<std::string>& taken) {
  std::string stem = name.substr(0, kLongestFileName);
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-' && letter != '.'; },
      '_');
  if (stem.empty() || stem[0] == '.') stem.insert(stem.begin(), '_');
  std::string unique = stem;
  for (int copy = 2; !taken.insert(unique).second; ++copy) unique = fmt::format("{}_{}", stem, copy);
  return fmt::format("outputs/{}.npy", unique);
}

Json outputs_json(const Program& program, const std::vector<Bytes>& values) {
  Json json = Json::array();
  const std::vector<std::string> files = output_files(program);
  for (const DramRegion* output : program.regions_of(DramRegion::Kind::kOutput)) {
    Json entry{{"name", output->name}, {"type", info(output->type).name}, {"shape", output->shape}};
    if (!output->alias.empty()) entry["alias"] = output->alias;
    if (output->encoding)
      entry.update({{"scale", output->encoding->scale}, {"zero_point", output->encoding->zero_point}});
    if (!values.empty()) entry["file"] = files[json.size()];
    json.push_back(entry);
  }
  return json;
}

Json units_json(const Statistics& statistics, const Machine& machine, const Floors& floors) {
  Json json;
  for (size_t unit = 0; unit < kUnitNames.size(); ++unit) {
    Json& entry = json[std::string(kUnitNames[unit])];
    entry = full_time_json(statistics.totals.time[unit], statistics.cycles * instance_counts(machine)[unit]);
    entry["count"] = instance_counts(machine)[unit];
    entry["instances"] = Json::array();
  }
  for (const InstanceStatistics& instance : statistics.instances) {
    Json entry{{"name", instance.name}, {"finished_at", instance.finished_at}};
    entry.update(full_time_json(instance.time, statistics.cycles));
    json[std::string(kUnitNames[static_cast<size_t>(instance.unit)])]["instances"].push_back(entry);
  }
  json["matrix"]["executed_macs"] = statistics.totals.matrix_macs;
  json["matrix"]["mac_utilisation"] = mac_utilisation(floors, static_cast<double>(statistics.cycles));
  return json;
}

double latency_ms(Cycle cycles, const Machine& machine) {
  return (static_cast<double>(cycles) / machine.clock_mhz + machine.launch_us) / 1000;
}

Json iterations_json(const RunResult& result, const Machine& machine) {
  const auto launch = [&](Cycle cycles) {
    return Json{{"cycles", cycles}, {"latency_ms", latency_ms(cycles, machine)}};
  };
  return {{"count", result.iterations},
          {"simulated", result.launches_simulated},
          {"first", launch(result.first_cycles)},
          {"steady", launch(result.simulation.statistics.cycles)},
          {"resident_bytes", result.simulation.statistics.resident_bytes}};
}

}  // namespace

std::vector<std::string> output_files(const Program& program) {
  std::vector<std::string> files;
  std::set<std::string> taken;
  for (const DramRegion* output : program.regions_of(DramRegion::Kind::kOutput))
    files.push_back(output_file(output->name, taken));
  return files;
}

Json make_report(const Program& program, const Machine& machine, const RunResult& result) {
  const Statistics& statistics = result.simulation.statistics;
  const DramTraffic& dram = statistics.totals.dram;
  int64_t macs = 0;
  Json layers = Json::array();
  if (statistics.layers[0].counters.packets > 0)
    layers.push_back(layer_json({"(no layer)"}, statistics.layers[0], machine));
  for (size_t index = 0; index < program.layers.size(); ++index) {
    macs += program.layers[index].macs;
    layers.push_back(layer_json(program.layers[index], statistics.layers[index + 1], machine));
  }

  const Floors floors = floors_of(program, statistics, machine);
  Json report{{"schema", kReportSchema},
              {"version", version()},
              {"model", result.model},
              {"config_name", machine.name},
              {"config", config_json(machine)},
              {"mode", result.strict ? "strict" : "fast"},
              {"rtl", Json::array()},
              {"cycles", statistics.cycles},
              {"latency_ms", latency_ms(statistics.cycles, machine)},
              {"iterations", iterations_json(result, machine)},
              {"floor", floor_json(floors, statistics.cycles)},
              {"macs", macs},
              {"packets", statistics.totals.packets},
              {"events", events_json(statistics.totals)},
              {"energy", energy_json(statistics.totals, statistics.cycles, machine)},
              {"area", area_json(machine)},
              {"dram", dram_json(dram)},
              {"tcm", tcm_json(statistics.totals, statistics.tcm_peak_bytes)},
              {"units", units_json(statistics, machine, floors)},
              {"overlap",
               {{"matrix_and_vector", ratio(statistics.overlap_cycles, statistics.cycles * machine.cores)},
                {"exposed_dma", ratio(statistics.exposed_dma_cycles, statistics.cycles * machine.cores)}}},
              {"layers", layers},
              {"outputs", outputs_json(program, result.simulation.outputs)},
              {"assumptions", result.assumptions},
              {"mismatches", result.mismatches}};
  report["dram"]["gb_per_s"] =
      ratio(dram.read_bytes + dram.write_bytes, statistics.cycles) * machine.clock_mhz / 1000;
  report["energy"]["mean_watts"] =
      report["energy"]["total_mj"].get<double>() * ratio(1000, statistics.cycles) * machine.clock_mhz;
  for (const RtlBlock block : result.rtl_blocks) report["rtl"].push_back(name_of(block));
  for (size_t index = 0; index < program.layers.size(); ++index) {
    const Layer& layer = program.layers[index];
    const int64_t executed = statistics.layers[index + 1].counters.matrix_macs;
    if (layer.matrix_macs <= executed) continue;
    report["assumptions"].push_back(fmt::format(
        "Layer '{}' declares {} MACs on the matrix unit but executes {}; utilisation counts those.",
        layer.name, layer.matrix_macs, executed));
  }
  if (floors.dram_bytes > dram.read_bytes + dram.write_bytes) {
    report["assumptions"].push_back(
        fmt::format("The program declares {} bytes of DRAM traffic but moves {}, so its floors do not hold.",
                    floors.dram_bytes, dram.read_bytes + dram.write_bytes));
  }
  report["assumptions"].push_back("Energy and area are uncalibrated estimates.");
  if (const auto& check = result.check) {
    report["check"] = {{"passed", check->mismatch.empty()},
                       {"nodes", check->nodes},
                       {"nodes_compared", check->nodes_compared},
                       {"elements_compared", check->elements_compared}};
  }
  report["host"] = {{"compile_seconds", result.compile_seconds},
                    {"simulate_seconds", result.simulate_seconds}};
  return report;
}

}  // namespace hexlane::sim
