#pragma once

#include <nlohmann/json.hpp>

#include "compiler_bridge/compile.h"
#include "compiler_bridge/import/formats/formats.h"
#include "sim/report/run_result.h"
#include "sim/run/request.h"

// Loading, compiling, running and reporting: all that the command line, Python, sweeps, NNAPI and the
// platform module need.
namespace hexlane::sim {

struct Model {
  std::string name;
  std::optional<graph::Graph> graph;  // In the number formats of the run.
  Compilation compilation;            // Without a graph, only the program.
  double compile_seconds = 0;
  std::optional<graph::Graph> source;  // In its own number formats.
  Conversion conversion;
  bool has_invented_weights = false;
  bool is_fp16_stated = false;

  const Program& program() const { return compilation.program; }
};

struct ReportedRun {
  RunResult result;
  Json report;
};

// Tells the FileClaims in force what the request will write, and which tensors' files it will read.
void claim_files(const Request& request);

Machine machine_for(const Request& request);
CompileOptions compile_options(const Request& request);
RtlOptions rtl_options(const Request& request);

// The first only reads; the second also compiles, if it finds a graph.
Source read_model(const Request& request, const Machine& machine);
Model load_model(const Request& request, const Machine& machine);
Model compile_graph(ImportedGraph imported, const Request& request, const Machine& machine);

// Simulates and checks, and writes nothing.
RunResult run(const Model& model, const Machine& machine, const Request& request);

// Also writes all the files or none. After a fault it writes only the trace and the log, of what led up to
// that.
ReportedRun run_and_report(const Model& model, const Machine& machine, Request request);

// Processor time, which a busy host disturbs less than the clock on the wall.
double cpu_seconds();

}  // namespace hexlane::sim
