#include "plugin/sampler.h"
#include "tests/unit/catch.h"

namespace diag::testing {
namespace {

// All in MiB.
struct MemoryStory {
  void exit(Bytes peak_rss, Millis started = 0, Millis ended = 1) {
    need.add_exit(started, ended, peak_rss * kMiB, 0);
  }
  void read(MemorySplit split, Bytes peak, Bytes stored = 0, Bytes unstored = 0) {
    split = {split.programs * kMiB, split.shared * kMiB, split.cache * kMiB};
    const Look look{.processes = {{.resident = {.programs = split.programs}}}};
    need.close_interval({CgroupMemory{split, split.need() + split.cache, peak * kMiB},
                         {.stored = stored * kMiB, .unstored = unstored * kMiB}},
                        look);
    need.fill(use);
  }
  [[nodiscard]] std::pair<int, int> bounds() const {
    return {use.need_low / kMiB, use.need_high / kMiB};
  }

  MemoryNeed need;
  MemoryUse use;
};

std::vector<AddressSample> samples_of(std::initializer_list<std::pair<AddressSample, int>> groups) {
  std::vector<AddressSample> samples;
  for (const auto& group : groups) samples.insert(samples.end(), group.second, group.first);
  return samples;
}

}  // namespace

TEST_CASE("the memory need leaves out cache and catches what happens between readings") {
  MemoryStory story;
  story.read({1, 0, 0}, 1);
  SECTION("a spike") {
    story.exit(402);
    story.read({1, 0, 0}, 401);
    CHECK(story.bounds() == std::pair(401, 401));
  }
  SECTION("a file that is written and deleted") {
    story.exit(3);
    story.read({1, 0, 0}, 252, 250);
    CHECK(story.bounds() == std::pair(1, 4));
  }
  SECTION("a file in /dev/shm that is written and deleted") {
    story.exit(3);
    story.read({1, 0, 0}, 202, 0, 200);
    CHECK(story.bounds() == std::pair(202, 202));
    CHECK(story.use.at_peak.shared > 190 * kMiB);
  }
  SECTION("forked workers") {
    for (int worker = 0; worker < 8; ++worker) story.exit(200);
    story.read({1, 0, 0}, 205);
    CHECK(story.bounds() == std::pair(205, 205));
  }
  SECTION("a spike amid much cache leaves bounds around it") {
    story.read({1, 0, 900}, 1000, 900);
    story.exit(300);
    story.read({1, 0, 600}, 1000);
    CHECK(story.bounds().first <= 300);
    CHECK(story.bounds().second == 301);
  }
  SECTION("without memory.peak, processes that followed each other do not add up") {
    for (int run = 0; run < 100; ++run) story.exit(100, run, run + 1);
    story.read({1, 0, 0}, 0);
    CHECK(story.bounds() == std::pair(84, 101));
  }
}

TEST_CASE("a timeline of two weeks stays small and keeps its peak") {
  const StepCgroup none;
  Sampler sampler(none, kDay);
  for (Millis at = kDay + kMinute; at <= 15 * kDay; at += 10 * kMinute) {
    const Bytes held = at == 3 * kDay + kMinute ? kGiB : kMiB;
    sampler.add_sample({.at = at, .processes = {{.pid = 5, .resident = {.programs = held}}}},
                       {0, 0}, true);
  }
  StepRecord record;
  sampler.fill(record);
  CHECK(record.timeline.size() <= kMaxStepSamples);
  CHECK(record.timeline.size() >= kMaxStepSamples / 2);
  CHECK(std::ranges::count(record.timeline, kGiB,
                           [](auto& sample) { return sample.memory.need(); }) == 1);
}

TEST_CASE("sampling is frequent at first, and within its budget later") {
  CHECK(sampling_interval(0, 0) == 100);
  CHECK(sampling_interval(kMinute, 500) == 6 * kSecond);
  CHECK(sampling_interval(kMinute, 100'000) == kMinute / 8);
  CHECK(sampling_interval(kHour, 3000) == kMinute);
}

TEST_CASE("bursts come only without I/O, thrice in a minute, and ever more rarely") {
  const Bytes io = GENERATE(0, 100);
  BurstSchedule schedule(kDay);
  std::vector<Millis> times;
  for (Millis age = kSecond; age < kDay; age += kSecond) {
    schedule.add_interval(kDay + age - kSecond, kDay + age, kSecond, io);
    if (schedule.next_due().value_or(3 * kDay) > kDay + age) continue;
    schedule.begin(kDay + age);
    times.push_back(age);
  }
  CHECK(times.empty() == (io > 0));
  CHECK(times.size() < 30);
  CHECK((io > 0 || times.at(3) < 45 * kSecond));
}

TEST_CASE("bursts outlast their stretch only until the step moves on") {
  BurstSchedule schedule(0);
  schedule.add_interval(0, kMinute, kMinute, 0);
  schedule.add({.at = kMinute});
  schedule.add_interval(kMinute, 2 * kMinute, kMinute, 100);
  CHECK(schedule.bursts_until(2 * kMinute).size() == 1);
  schedule.add_interval(2 * kMinute, 3 * kMinute, kMinute, 0);
  CHECK(schedule.bursts_until(3 * kMinute).empty());
  schedule.add({.at = 3 * kMinute});
  CHECK(schedule.bursts_until(kHour).size() == 1);
}

TEST_CASE("libraries that compute are work, and those that spin are not") {
  const auto mappings = parse_code_mappings(
      "1000-2000 r-xp 00000000 08:01 11   /home/a/solver\n"
      "2000-3000 r-xp 00000000 08:01 12   /usr/lib/libopenblas.so.0\n"
      "3000-4000 r-xp 00000000 08:01 13   /usr/lib/libopen-pal.so.40\n"
      "4000-5000 r-xp 00026000 08:01 14   /usr/lib/libc.so.6\n"
      "5000-6000 r-xp 00000000 08:01 15   /usr/lib/libmpfr.so.6\n");
  const WaitingCalls calls{14, {{0x26100, 0x26120}}};
  const auto working = [&](std::initializer_list<std::pair<AddressSample, int>> groups) {
    return classify_samples(samples_of(groups), mappings, calls).working;
  };
  CHECK(working({{{0x2100}, 50}, {{0x5100}, 30}, {{0x9000}, 20}}) == 100);
  CHECK(working({{{0x4800}, 95}, {{0x3100}, 5}}) == 95);  // memcpy
  CHECK(working({{{0x4110, true}, 99}, {{0x1100}, 1}}) == 1);
  CHECK(working({{{0x3100}, 20}, {{0x4800, true}, 70}, {{0x4800}, 10}}) == 0);
  CHECK(classify_samples(samples_of({{{0x3100}, 5}, {{0x4110, true}, 95}}), mappings, calls)
            .library == "libopen-pal.so.40");
}

}  // namespace diag::testing
