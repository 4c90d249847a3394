#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::cli {

// The rate of each operation against the size of its messages.
class SizeCurves {
 public:
  struct Place {
    std::string_view operation;
    std::size_t message_bytes = 0;
  };

  // An operation's sizes come in rising order.
  void Add(const Place& place, double gbps, std::optional<double> limit_gbps);

  std::string ToCsv() const;
  // Needs a point.
  std::string ToSvg(const std::string& title) const;

 private:
  struct Point {
    Place place;
    double gbps = 0;
    std::optional<double> limit_gbps;
  };

  std::vector<Point> points_;
};

}  // namespace skerry::cli
