#include "hw/cosim/verilator/objects.h"

#include <fmt/core.h>

#include <chrono>

#include "hw/cosim/verilator/recipe.h"

namespace hexlane::cosim {
namespace {

using Recipes = std::map<RtlBlock, BlockRecipe>;

Recipes recipes_for(const Machine& machine, const RtlOptions& options) {
  Recipes recipes;
  for (const RtlBlock block : options.blocks) recipes.try_emplace(block, block, machine, options);
  return recipes;
}

std::optional<SharedObjects> find_all(const Recipes& recipes, const Path& folder) {
  const auto runtime = RuntimeRecipe().entry_in(folder).find();
  if (!runtime) return std::nullopt;
  SharedObjects objects{*runtime};
  for (const auto& [block, recipe] : recipes) {
    const auto object = recipe.entry_in(folder).find();
    if (!object) return std::nullopt;
    objects.blocks[block] = *object;
  }
  return objects;
}

// Looks in each of `roots`, and builds into the last.
SharedObjects find_or_build(const Recipes& recipes, const std::vector<Path>& roots, const Machine& machine,
                            const RtlOptions& options) {
  static const Toolchain tools;
  const auto report = [&](const std::string& text) {
    if (options.report_building) options.report_building(text);
  };
  const auto obtain = [&](const auto& recipe, const std::string& what, const auto&... needs) {
    for (const Path& root : roots) {
      if (const auto object = recipe.entry_in(root / tools.name).find()) return *object;
    }
    const auto build = [&](const Path& scratch) {
      report(fmt::format("building {}", what));
      const auto start = std::chrono::steady_clock::now();
      CacheEntry::Built built = recipe.build(tools, needs..., scratch);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      report(fmt::format("built it in {:.0f} s, and kept it in {}", taken.count(), roots.back().string()));
      return built;
    };
    return recipe.entry_in(roots.back() / tools.name).fill(build, [&] {
      report(fmt::format("waiting for another process, which is building {}", what));
    });
  };
  SharedObjects objects{obtain(RuntimeRecipe(), "Verilator's runtime")};
  for (const auto& [block, recipe] : recipes) {
    objects.blocks[block] = obtain(recipe,
                                   fmt::format("the {} block for {}{}{}", name_of(block), machine.name,
                                               options.wave.empty() ? "" : ", with waves",
                                               options.coverage.empty() ? "" : ", with coverage"),
                                   objects.runtime);
  }
  return objects;
}

}  // namespace

SharedObjects obtain_objects(const Machine& machine, const RtlOptions& options) {
  const Recipes recipes = recipes_for(machine, options);
  std::vector<Path> roots = built_in_folders();
  for (const Path& root : roots) {
    std::error_code error;
    for (const auto& toolchain : std::filesystem::directory_iterator(root, error)) {
      if (const auto objects = find_all(recipes, toolchain.path())) return *objects;
    }
  }
  roots.push_back(cache_folder());
  return find_or_build(recipes, roots, machine, options);
}

void build_objects_into(const Path& folder, const Machine& machine, const RtlOptions& options) {
  const SharedObjects objects =
      find_or_build(recipes_for(machine, options), {absolute(folder)}, machine, options);
  std::set<Path> wanted{objects.runtime};
  for (const auto& [block, object] : objects.blocks) wanted.insert(object);
  std::vector<Path> outdated;
  for (const auto& file : std::filesystem::recursive_directory_iterator(absolute(folder))) {
    if (file.path().extension() == ".so" && !wanted.contains(file.path())) outdated.push_back(file.path());
  }
  for (const Path& object : outdated) std::filesystem::remove(object);
}

}  // namespace hexlane::cosim
