// How long a job that ran out of time would have needed.
#pragma once

#include <string>
#include <string_view>

#include "epilog/diagnose/usage.h"

namespace diag {

struct TimeNeed {
  Millis least = 0;
  Millis ample = 0;
  std::string basis;                               // A sentence on how `least` is known.
  std::string_view offer = "With some to spare:";  // The words before a request for `ample`.
};

[[nodiscard]] TimeNeed time_need(const Facts& facts, const Usage& usage, Millis had);

}  // namespace diag
