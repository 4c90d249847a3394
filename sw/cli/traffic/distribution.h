#pragma once

#include <cstdint>
#include <map>

namespace skerry::cli {

// Values with weights. With no weight at all, every figure is 0.
class Distribution {
 public:
  void Add(std::uint64_t value, std::uint64_t weight = 1) {
    if (weight > 0) {
      weights_[value] += weight;
      total_ += weight;
    }
  }

  // The least value that `percent` of the weight does not exceed.
  std::uint64_t Percentile(unsigned percent) const {
    std::uint64_t seen = 0;
    for (const auto& [value, weight] : weights_) {
      seen += weight;
      if (100 * seen >= percent * total_) {
        return value;
      }
    }
    return 0;
  }

  double Mean() const {
    double mean = 0;
    for (const auto& [value, weight] : weights_) {
      mean +=
          static_cast<double>(value) * static_cast<double>(weight) / static_cast<double>(total_);
    }
    return mean;
  }

 private:
  std::map<std::uint64_t, std::uint64_t> weights_;
  std::uint64_t total_ = 0;
};

}  // namespace skerry::cli
