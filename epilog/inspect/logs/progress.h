// Follows the counts, such as "epoch 3/10" or "41%", by which a program tells how far it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "epilog/inspect/logs/facts.h"
#include "epilog/inspect/logs/lines.h"

namespace diag {

// Where in a message a count's figures are.
struct CountPlace {
  std::string label;  // "%" for a percentage, which has no total.
  size_t start = 0;
};

[[nodiscard]] std::vector<CountPlace> find_counts(std::string_view message);

class ProgressTracker {
 public:
  // `places` are those of this line, or of another of its form.
  void see(const LogLine& line, const std::vector<CountPlace>& places);

  // The outermost count that only ever rose and is unfinished. Its quote names no file.
  [[nodiscard]] std::optional<Progress> result() const;

 private:
  struct Series {
    std::string label;
    std::int64_t total = 0;
    Progress progress;
    bool restarted = false;
  };

  void count(const std::string& label, std::int64_t done, std::int64_t total, const LogLine& line);

  std::vector<Series> series_;  // In order of first appearance.
};

}  // namespace diag
