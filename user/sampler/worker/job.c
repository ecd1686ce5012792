// SPDX-License-Identifier: MIT
#include "job.h"

#include "lib/module.h"

static bool read_counter(void *cookie, const char *name, int tile, struct asicmon_record *record,
			 int *exponent)
{
	const struct asicmon_metric_desc *desc = section_read_record(cookie, tile, name, record);

	if (desc)
		*exponent = (int)desc->exponent;
	return desc != NULL;
}

static void offer_kernel_counters(struct job *job, uint64_t handle)
{
	struct module_link *module = handle ? module_open() : NULL;

	if (module && !module_map(module, handle, ASICMON_SECTION_KERNEL, &job->kernel_section))
		asimov_instance_read_counters(job->instance, read_counter, job->kernel_section);
	module_close(module);
}

struct job *job_new(struct asimov_module *module, const char *sysroot, uint32_t slot,
		    const struct asimov_device *device)
{
	const struct asimov_description *description = asimov_module_describe(module);
	struct job *job = calloc(1, sizeof(*job));

	if (!job)
		return NULL;
	job->slot = slot;
	job->description = description;
	job->tile_count = device->tile_count;
	job->record_count =
		description->metric_count + device->tile_count * description->tile_metric_count;
	job->details = calloc(job->record_count + 1, sizeof(*job->details));
	job->rule_states = calloc((size_t)description->rule_count * device->tile_count + 1, 1);
	if (job->details && job->rule_states)
		job->instance = asimov_instance_new(module, sysroot, device);
	if (!job->instance) {
		job_free(job);
		return NULL;
	}
	offer_kernel_counters(job, device->info.handle);
	return job;
}

void job_free(struct job *job)
{
	if (job->instance)
		asimov_instance_free(job->instance);
	section_put(job->kernel_section);
	free(job->rule_states);
	free(job->details);
	free(job);
}
