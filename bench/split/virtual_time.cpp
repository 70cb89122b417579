// Prints the simulated figures of `rake bench:split`, as one line of JSON for each case.
#include <cmath>
#include <cstdio>
#include <string>

#include "bench/split/models.h"

namespace pararuby::simulation {
namespace {

using Mode = Splitter::Mode;

constexpr double kElementsPerSecond = 1e9;
constexpr int kWarmJobs = 4;

std::string number(double value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.6g", value);
  return text.data();
}

std::string field(const std::string& name, const std::string& json) {
  return ",\"" + name + "\":" + json;
}
std::string field(const std::string& name, double value) { return field(name, number(value)); }
std::string label(const std::string& name, const std::string& text) {
  return field(name, '"' + text + '"');
}
std::string object(const std::string& fields) { return '{' + fields.substr(1) + '}'; }

// The part of the work, not of the elements, that the second device did.
double work_share(const Run& run, const Work& work) {
  const auto before = [&](std::int64_t index) {
    return work.cost(static_cast<double>(index) / static_cast<double>(work.elements));
  };
  double share = 0;
  for (const Piece& piece : run.pieces) {
    if (piece.device == 1) share += before(piece.indices.end) - before(piece.indices.begin);
  }
  return share;
}

// The first job of a kernel, and the mean of the next few.
std::string estimator(const std::vector<Device>& pair, const Work& work, Mode mode) {
  Machine machine(pair);
  const Run first = machine.run(work, mode);
  double seconds = 0;
  double share = 0;
  double pieces = 0;
  for (int job = 0; job < kWarmJobs; ++job) {
    const Run run = machine.run(work, mode);
    seconds += run.seconds / kWarmJobs;
    share += work_share(run, work) / kWarmJobs;
    pieces += static_cast<double>(run.pieces.size()) / kWarmJobs;
  }
  return object(field("first", first.seconds) + field("seconds", seconds) + field("share", share) +
                field("pieces", pieces));
}

std::string sweep(const std::vector<Device>& pair, const Work& work) {
  constexpr int kSteps = 100;
  std::string points;
  for (int step = 0; step <= kSteps; ++step) {
    const FixedSplit split = fixed_split(pair, work, static_cast<double>(step) / kSteps);
    points += ",[" + number(split.share) + ',' + number(split.seconds) + ']';
  }
  return '[' + points.substr(1) + ']';
}

void print_splits(const Model& model, const Primitive& primitive, double ratio, double seconds) {
  for (const Costs& costs : kCosts) {
    const Work work{static_cast<std::int64_t>(seconds * kElementsPerSecond), costs.cost};
    const std::vector<Device> pair = pair_of(model, primitive, ratio, work.elements, seconds);
    const FixedSplit best = best_fixed_split(pair, work);
    const bool plotted = &model == kModels.data() && &primitive == kPrimitives.data();
    const std::string fields =
        label("table", "splits") + label("model", model.name) + label("primitive", primitive.name) +
        label("costs", costs.name) + label("shape", costs.shape) + field("ratio", ratio) +
        field("length", seconds) +
        field("best", object(field("split", best.share) + field("seconds", best.seconds) +
                             field("share", 1 - work.cost(1 - best.share)))) +
        field("adaptive", estimator(pair, work, Mode::kAdaptive)) +
        field("sampled", estimator(pair, work, Mode::kSampled)) +
        (plotted ? field("sweep", sweep(pair, work)) : "");
    std::puts(object(fields).c_str());
  }
}

// One kernel at every size, from small to large and back, with what it has learned carried along.
void print_automatic(const Model& model, const Primitive& primitive, double ratio) {
  constexpr int kWarmUp = 3;
  const std::vector<Device> pair = pair_of(model, primitive, ratio, kElementsPerSecond, 1);
  std::vector<Device> quiet = pair;
  for (Device& device : quiet) device.noise = 0;
  Machine machine(pair);
  for (int step = -14; step <= 14; ++step) {
    const Work work{static_cast<std::int64_t>(std::pow(10, 9 - std::abs(step) / 2.0))};
    for (int job = 0; job < kWarmUp; ++job) machine.run_automatically(work);
    // It takes many jobs to average out the noise.
    const int jobs = pair[0].noise > 0 ? 200 : 10;
    double seconds = 0;
    for (int job = 0; job < jobs; ++job) seconds += machine.run_automatically(work).seconds;
    const std::string fields =
        label("table", "auto") + label("model", model.name) + label("primitive", primitive.name) +
        field("ratio", ratio) + field("elements", static_cast<double>(work.elements)) +
        field("cpu", Machine(quiet).run_alone(work, 0).seconds) +
        field("gpu", Machine(quiet).run_alone(work, 1).seconds) + field("auto", seconds / jobs);
    std::puts(object(fields).c_str());
  }
}

void print_all() {
  for (const Model& model : kModels) {
    for (const Primitive& primitive : kPrimitives) {
      for (const double ratio : kSpeedRatios) {
        for (const double seconds : {1.0, 0.1, 0.01})
          print_splits(model, primitive, ratio, seconds);
        print_automatic(model, primitive, ratio);
      }
    }
  }
}

}  // namespace
}  // namespace pararuby::simulation

int main() { pararuby::simulation::print_all(); }
