#include "epilog/diagnose/request.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/strings.h"
#include "epilog/diagnose/lookup.h"
#include "epilog/diagnose/submitter.h"
#include "epilog/diagnose/time_need.h"
#include "epilog/text/text.h"

namespace diag {
namespace {

std::int64_t divide_up(std::int64_t value, std::int64_t by) { return (value + by - 1) / by; }

// Into how many parts the job's own option divides a node's memory.
std::int64_t memory_shares(const Job& job) {
  const Bytes share = job.memory_per_gpu > 0 ? job.memory_per_gpu : job.memory_per_cpu;
  return share > 0 ? std::max<Bytes>(1, job.memory_per_node / share) : 1;
}

std::string_view memory_option(const Job& job) {
  if (job.memory_per_gpu > 0) return "mem-per-gpu";
  return job.memory_per_cpu > 0 ? "mem-per-cpu" : "mem";
}

using Options = std::initializer_list<std::string_view>;

bool script_sets(const Facts& facts, Options options) {
  return std::ranges::any_of(options, [&](auto option) { return facts.script.directive(option); });
}

// The user's own figure has not been tried yet, so no other is advised.
std::optional<Advice> advise_on_ignored(const Facts& facts, Options options,
                                        std::string_view limit) {
  if (script_sets(facts, options)) return std::nullopt;
  for (const auto option : options) {
    const auto* ignored = facts.script.directive(option, true);
    if (ignored == nullptr || ignored->maybe_disabled) continue;
    return Advice{
        fmt::format("Slurm ignored `{}` on line {} of the script, because {}. So the job had {}. "
                    "Put the line at the top of the script, before any command:",
                    trim(ignored->quote.text), ignored->quote.line, ignored->ignored, limit),
        {option_line(facts, option, shell_quote(ignored->value))}};
  }
  return std::nullopt;
}

// Says where a limit came from, if not from an #SBATCH line.
std::vector<Advice> explain_origin(const Facts& facts, Options options, bool is_default,
                                   std::string_view limit) {
  if (script_sets(facts, options) || facts.script.commands.empty()) return {};
  if (is_default) {
    return {{fmt::format("The script does not set --{}, and {} is the partition's default.",
                         *options.begin(), limit)}};
  }
  return {
      {fmt::format("The script does not set --{}. If your sbatch command does, change it there.",
                   *options.begin())}};
}

std::string partition_words(const Job& job) {
  return job.partition.empty() ? "the partition" : "partition " + job.partition;
}

Advice double_memory(const Facts& facts, const Usage& usage) {
  const auto& job = facts.job;
  const Bytes had = std::max(usage.memory_limit, usage.memory.need_low);
  if (had == 0) return {"Request more memory with --mem."};
  const Bytes wanted =
      usage.memory_limit > had * 9 / 10 ? 2 * usage.memory_limit : round_memory(2 * had);
  const Bytes most = most_memory(facts);
  if (most == 0 || wanted <= most) {
    return {"The job was stopped before it showed how much it needs. Try twice as much:",
            {memory_line(facts, wanted)}};
  }
  if (most > usage.memory_limit) {
    return {
        fmt::format("Request more memory. This is the most that {} grants:", partition_words(job)),
        {memory_line(facts, most)}};
  }
  if (job.memory_per_cpu > 0 && job.limits && job.limits->max_memory_per_node >= wanted &&
      job.limits->max_cpus_per_node >= 2 * memory_shares(job)) {
    return {
        fmt::format("The job has the most memory per CPU that {} grants. To double its "
                    "memory, double its CPUs:",
                    partition_words(job)),
        {option_line(facts, "cpus-per-task", std::to_string(2 * std::max(1, job.cpus_per_task)))}};
  }
  return {fmt::format("The job already has the most memory that {} grants. Work on less data at a "
                      "time, or choose a partition with larger nodes from:",
                      partition_words(job)),
          {"sinfo -o '%P %m'"}};
}

Advice project_memory(const Facts& facts, const Usage& usage, Millis moment, Bytes growth) {
  const Millis lasted = moment - usage.started;
  const Millis target = facts.job.time_limit > lasted ? facts.job.time_limit : 2 * lasted;
  const double hours = static_cast<double>(target - lasted) / kHour;
  const Bytes need = std::max(usage.memory_limit, usage.memory.need_low) +
                     static_cast<Bytes>(static_cast<double>(growth) * hours);
  const auto trend = fmt::format("Memory grew by {} and never levelled off",
                                 lasted >= kHour / 2 ? show_bytes(growth) + " an hour"
                                                     : show_bytes(growth / 60) + " a minute");
  const auto outlook = fmt::format("To last {} at that rate it needs", show_duration(target));
  constexpr std::string_view kLeak = "look first for data that piles up from step to step";
  const Bytes most = most_memory(facts);
  if (most == 0 || need <= most) {
    const Bytes wanted = round_memory(need + need / 10);
    return {fmt::format("{}, so {}. {}:", trend, kLeak, outlook),
            {memory_line(facts, most > 0 ? std::min(wanted, most) : wanted)}};
  }
  const auto too_much = fmt::format("{} {}, and {} grants at most {}", outlook, show_bytes(need),
                                    partition_words(facts.job), show_bytes(most));
  // So early in its time, a program is as likely to be loading its input as to be leaking.
  constexpr int kEarlyFraction = 20;
  if (lasted < target / kEarlyFraction && most > usage.memory_limit) {
    return {fmt::format("{}. {}, so {}. Only if the program was still loading its input can a "
                        "larger request be enough:",
                        trend, too_much, kLeak),
            {memory_line(facts, std::min(4 * usage.memory_limit, most))}};
  }
  return {fmt::format("{}, so {}. {}. A larger request would only fail later.", trend, kLeak,
                      too_much)};
}

}  // namespace

std::string option_line(const Facts& facts, std::string_view option, std::string_view value) {
  switch (facts.job.kind) {
    case JobKind::srun: return fmt::format("srun --{}={} ...", option, value);
    case JobKind::salloc: return fmt::format("salloc --{}={} ...", option, value);
    case JobKind::batch: break;
  }
  return fmt::format("#SBATCH --{}={}", option, value);
}

std::string memory_line(const Facts& facts, Bytes per_node) {
  const auto& job = facts.job;
  const Bytes share = per_node / memory_shares(job) / kMiB * kMiB;
  switch (submitter_of(facts)) {
    case Submitter::snakemake:
      return fmt::format("resources: mem_mb={}  # in the Snakemake rule", per_node / kMiB);
    case Submitter::nextflow:
      return fmt::format("memory '{} MB'  // in the Nextflow process", per_node / kMiB);
    case Submitter::submitit:
      return fmt::format("executor.update_parameters(mem_gb={})", divide_up(per_node, kGiB));
    case Submitter::other_workflow:
    case Submitter::person: break;
  }
  return option_line(facts, memory_option(job), slurm_size(std::max(share, kMiB)));
}

std::string time_line(const Facts& facts, Millis limit) {
  const auto minutes = divide_up(limit, kMinute);
  switch (submitter_of(facts)) {
    case Submitter::snakemake:
      return fmt::format("resources: runtime={}  # in the Snakemake rule", minutes);
    case Submitter::nextflow: return fmt::format("time '{}m'  // in the Nextflow process", minutes);
    case Submitter::submitit:
      return fmt::format("executor.update_parameters(timeout_min={})", minutes);
    case Submitter::other_workflow:
    case Submitter::person: break;
  }
  return option_line(facts, "time", slurm_time(limit));
}

Bytes round_memory(Bytes bytes) {
  const Bytes step = bytes > 3 * kGiB || bytes % kGiB == 0 ? kGiB : 100 * kMiB;
  return divide_up(bytes, step) * step;
}

Millis round_time(Millis duration) {
  Millis step = kMinute;
  if (duration > 15 * kMinute) step = 5 * kMinute;
  if (duration > kHour) step = 30 * kMinute;
  if (duration > 6 * kHour) step = kHour;
  return divide_up(duration, step) * step;
}

Bytes most_memory(const Facts& facts) {
  const auto& job = facts.job;
  if (!job.limits) return 0;
  const Bytes per_node = job.limits->max_memory_per_node;
  // With --mem, Slurm adds CPUs by itself to keep within MaxMemPerCPU.
  const std::int64_t cpus =
      job.memory_per_cpu > 0 ? memory_shares(job) : job.limits->max_cpus_per_node;
  const Bytes by_cpus = job.limits->max_memory_per_cpu * cpus;
  return per_node > 0 && by_cpus > 0 ? std::min(per_node, by_cpus) : std::max(per_node, by_cpus);
}

std::vector<Advice> advise_more_memory(const Facts& facts, const Usage& usage, Millis moment) {
  const auto& job = facts.job;
  const int cpus_per_node = job.cpus / std::max(job.nodes, 1);
  const bool is_default =
      job.limits && job.memory_per_node > 0 && job.memory_per_cpu == 0 &&
      (job.memory_per_node == job.limits->default_memory_per_node ||
       job.memory_per_node == job.limits->default_memory_per_cpu * cpus_per_node);
  const Options options{"mem", "mem-per-cpu", "mem-per-gpu"};
  const auto limit = show_bytes(usage.memory_limit);
  if (auto ignored = advise_on_ignored(facts, options, limit)) return {*ignored};
  auto advice = explain_origin(facts, options, is_default, limit);
  const Bytes growth = memory_growth(facts.summary.timeline, moment);
  advice.push_back(growth > 0 ? project_memory(facts, usage, moment, growth)
                              : double_memory(facts, usage));
  return advice;
}

std::vector<Advice> advise_more_time(const Facts& facts, const Usage& usage) {
  const auto& job = facts.job;
  const Millis had = job.time_limit > 0 ? job.time_limit : usage.elapsed();
  if (had == 0) return {{"Request more time with --time."}};
  const Millis most = job.limits ? job.limits->max_time : 0;
  const Millis by_default =
      job.limits && job.limits->default_time > 0 ? job.limits->default_time : most;
  if (auto ignored = advise_on_ignored(facts, {"time"}, show_duration(had))) return {*ignored};
  auto advice = explain_origin(facts, {"time"}, job.time_limit > 0 && job.time_limit == by_default,
                               show_duration(had));

  const auto [need, ample, basis, offer] = time_need(facts, usage, had);
  const Millis wanted = round_time(ample);
  if (most > 0 && need > most) {
    advice.push_back({fmt::format("{} The longest time that {} allows is {}, so make the program "
                                  "save checkpoints and resume "
                                  "from them in a new job, split the work, or choose a partition "
                                  "with a longer limit from:",
                                  basis, partition_words(job), show_duration(most)),
                      {"sinfo -o '%P %l'"}});
  } else if (most > 0 && wanted > most) {
    advice.push_back(
        {fmt::format("{} Request the most that {} allows:", basis, partition_words(job)),
         {time_line(facts, most)}});
  } else {
    advice.push_back({fmt::format("{} {}", basis, offer), {time_line(facts, wanted)}});
  }
  return advice;
}

}  // namespace diag
