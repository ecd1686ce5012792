// SPDX-License-Identifier: MIT
#include "agent/series.h"

#include "common/container.h"
#include "common/decimal.h"
#include "common/escape.h"
#include "common/identity.h"

void series_heading(struct text *out, const char *name, const char *type, const char *help)
{
	text_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name, type);
}

void series_label(struct text *line, const char *name, const char *value)
{
	if (!*value)
		return;
	text_append_char(line, ',');
	text_append(line, name);
	text_append_char(line, '=');
	escape_label(line, value);
}

void series_number_label(struct text *line, const char *name, int64_t value)
{
	text_append_char(line, ',');
	text_append(line, name);
	text_append(line, "=\"");
	decimal_append(line, value, 0);
	text_append_char(line, '"');
}

/* Prometheus itself sets a label named job, and in Kubernetes container and pod too. */
void series_owner_labels(struct text *line, int64_t uid, const char *job, const char *cgroup)
{
	char slurm_job[IDENTITY_JOB_SIZE], container[CONTAINER_ID_SIZE], pod[POD_UID_SIZE];

	if (uid >= 0)
		series_number_label(line, "uid", uid);
	series_label(line, "job_id", *job ? job : identity_job(cgroup, slurm_job));
	series_label(line, "container_id", container_id(cgroup, container));
	series_label(line, "pod_uid", container_pod_uid(cgroup, pod));
}

void series_end(struct text *line, int64_t value, int exponent)
{
	text_append(line, "} ");
	decimal_append(line, value, exponent);
	text_append_char(line, '\n');
}
