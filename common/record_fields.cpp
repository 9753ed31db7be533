// The stored name of every member of record.h and summary.h. A name is never changed or reused.
#include "common/codec.h"

namespace diag {

void list_fields(Fields& field, ReportOptions& options) {
  field.choice("when", options.when, When::never);
  field("verbose", options.verbose);
  field("json", options.json);
  field("folder", options.folder);
}

void list_fields(Fields& field, LogOffsets& offsets) {
  field("out", offsets.out);
  field("err", offsets.err);
}

void list_fields(Fields& field, Ancestor& ancestor) {
  field("pid", ancestor.pid);
  field("name", ancestor.name);
  field("status", ancestor.status);
  field("ended", ancestor.ended);
  field("children_ok_after", ancestor.children_ok_after);
}

void list_fields(Fields& field, Exit& exit) {
  field("pid", exit.pid);
  field("ppid", exit.ppid);
  field("name", exit.name);
  field("status", exit.status);
  field("started", exit.started);
  field("ended", exit.ended);
  field("cpu", exit.cpu);
  field("peak_rss", exit.peak_rss);
  field("rank", exit.rank);
  field("is_task", exit.is_task);
  field("offsets", exit.offsets);
  field("repeats", exit.repeats);
  field("same_name_ok_before", exit.same_name_ok_before);
  field("same_name_ok_after", exit.same_name_ok_after);
  field("ancestors", exit.ancestors);
}

void list_fields(Fields& field, TaskExit& exit) {
  field("rank", exit.rank);
  field("pid", exit.pid);
  field("name", exit.name);
  field("status", exit.status);
  field("ended", exit.ended);
  field("offsets", exit.offsets);
}

void list_fields(Fields& field, MemorySplit& memory) {
  field("programs", memory.programs);
  field("shared", memory.shared);
  field("cache", memory.cache);
}

void list_fields(Fields& field, MemoryUse& memory) {
  field("step_limit", memory.step_limit);
  field("job_limit", memory.job_limit);
  field("peak_with_cache", memory.peak_with_cache);
  field("need_low", memory.need_low);
  field("need_high", memory.need_high);
  field("at_peak", memory.at_peak);
  field("from_cgroup", memory.from_cgroup);
}

void list_fields(Fields& field, OomKill& kill) {
  field("at", kill.at);
  field("pid", kill.pid);
  field("name", kill.name);
  field("rank", kill.rank);
  field.choice("scope", kill.scope, OomScope::node);
  field("victim", kill.victim);
  field("step", kill.step);
  field("namesakes", kill.namesakes);
  field("offsets", kill.offsets);
}

void list_fields(Fields& field, Sample& sample) {
  field("at", sample.at);
  field("memory", sample.memory);
  field("peak_cpus", sample.peak_cpus);
  field("cpu", sample.cpu);
  field("io", sample.io);
  field("output", sample.output);
  field("errors", sample.errors);
  field("cpu_stall", sample.cpu_stall);
  field("memory_stall", sample.memory_stall);
  field("io_stall", sample.io_stall);
  field("throttled", sample.throttled);
  field("major_faults", sample.major_faults);
}

void list_fields(Fields& field, LiveProcess& process) {
  field("pid", process.pid);
  field("ppid", process.ppid);
  field("name", process.name);
  field("started", process.started);
  field("cpu", process.cpu);
  field("rss", process.rss);
  field("threads", process.threads);
  field("recent_cpus", process.recent_cpus);
  field("recent_io", process.recent_io);
  field.choice("wait", process.wait, Wait::stopped);
  field("wait_detail", process.wait_detail);
}

void list_fields(Fields& field, Snapshot& snapshot) {
  field("at", snapshot.at);
  field("window", snapshot.window);
  field("total", snapshot.total);
  field("runnable_threads", snapshot.runnable_threads);
  field("processes", snapshot.processes);
}

void list_fields(Fields& field, Burst& burst) {
  field("at", burst.at);
  field("busy_threads", burst.busy_threads);
  field("samples", burst.samples);
  field("working_share", burst.working_share);
  field("library", burst.library);
}

void list_fields(Fields& field, Program& program) {
  field("name", program.name);
  field("runs", program.runs);
  field("failures", program.failures);
  field("cpu", program.cpu);
  field("peak_rss", program.peak_rss);
}

void list_fields(Fields& field, Redirect& redirect) {
  field("pid", redirect.pid);
  field("name", redirect.name);
  field("path", redirect.path);
}

void list_fields(Fields& field, NodeFault& fault) {
  field("at", fault.at);
  field.choice("kind", fault.kind, NodeFault::Kind::filesystem);
  field("xid", fault.xid);
  field("text", fault.text);
}

void list_fields(Fields& field, Variable& variable) {
  field("name", variable.name);
  field("value", variable.value);
}

void list_fields(Fields& field, JobContext& context) {
  field("uid", context.uid);
  field("gid", context.gid);
  field("groups", context.groups);
  field("options", context.options);
  field("work_dir", context.work_dir);
  field("stdout_path", context.stdout_path);
  field("stderr_path", context.stderr_path);
  field("start_offsets", context.start_offsets);
  field("script", context.script);
  field("environment", context.environment);
  field("private_mounts", context.private_mounts);
}

void list_fields(Fields& field, Coverage& coverage) {
  field("exits", coverage.exits);
  field("kernel_log", coverage.kernel_log);
  field("cgroup_cpu", coverage.cgroup_cpu);
  field("exits_lost", coverage.exits_lost);
  field("exits_unattributed", coverage.exits_unattributed);
  field("failures_only", coverage.failures_only);
}

void list_fields(Fields& field, StepRecord& record) {
  field("job_id", record.job_id);
  field("step_id", record.step_id);
  field("node", record.node);
  field("command", record.command);
  field("started", record.started);
  field("updated", record.updated);
  field("finished", record.finished);
  field("tasks", record.tasks);
  field("tasks_started", record.tasks_started);
  field("cpus", record.cpus);
  field("cpus_allowed", record.cpus_allowed);
  field("job_cpus", record.job_cpus);
  field("context", record.context);
  field("coverage", record.coverage);
  field("memory", record.memory);
  field("cpu", record.cpu);
  field("peak_cpus", record.peak_cpus);
  field("peak_threads", record.peak_threads);
  field("gpu_opened", record.gpu_opened);
  field("timeline", record.timeline);
  field("programs", record.programs);
  field("task_exits", record.task_exits);
  field("tasks_failed", record.tasks_failed);
  field("failures", record.failures);
  field("failure_count", record.failure_count);
  field("last_exits", record.last_exits);
  field("oom_kills", record.oom_kills);
  field("oom_count", record.oom_count);
  field("node_faults", record.node_faults);
  field("redirects", record.redirects);
  field("latest", record.latest);
  field("leftovers", record.leftovers);
  field("bursts", record.bursts);
}

void list_fields(Fields& field, NodeUse& use) {
  field("node", use.node);
  field("cpus", use.cpus);
  field("steps", use.steps);
  field("cpu", use.cpu);
  field("memory", use.memory);
}

void list_fields(Fields& field, StatusCount& count) {
  field("status", count.status);
  field("tasks", count.tasks);
}

void list_fields(Fields& field, Summary& summary) {
  field("context", summary.context);
  field("context_step", summary.context_step);
  field("context_started", summary.context_started);
  field("steps", summary.steps);
  field("records", summary.records);
  field("records_unreadable", summary.records_unreadable);
  field("started", summary.started);
  field("ended", summary.ended);
  field("cpu", summary.cpu);
  field("oom_count", summary.oom_count);
  field("gpu_opened", summary.gpu_opened);
  field("timeline", summary.timeline);
  field("programs", summary.programs);
  field("task_statuses", summary.task_statuses);
  field("nodes", summary.nodes);
  field("nodes_reported", summary.nodes_reported);
  field("nodes_idle", summary.nodes_idle);
  field("nodes_missing", summary.nodes_missing);
  field("missing_nodes", summary.missing_nodes);
}

}  // namespace diag
