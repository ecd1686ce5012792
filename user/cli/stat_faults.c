// SPDX-License-Identifier: MIT
#include "cli/stat_faults.h"

#include "client/client.h"
#include "common/escape.h"
#include "common/json_value.h"

/* A stopped agent must not hold up a report. */
#define PATIENCE_MS 500

static void write_types(const struct stat_report *report, const struct watched_device *watched,
			void (*escape)(struct text *, const char *), struct text *out)
{
	const struct asicmon_device_info *info = asicmon_sample_info(watched->sample);
	json_t *reply, *fault, *written;
	struct text path = { 0 };
	size_t i;

	if (report->watch->source.sampler || info->health < ASICMON_HEALTH_DEGRADED)
		return;
	text_append(&path, "/v1/faults?device=");
	client_append_encoded(&path, info->parent[0] ? info->parent : info->id);
	client_exchange("GET", text_string(&path), NULL, PATIENCE_MS, &reply);
	written = json_object();
	json_array_foreach(json_object_get(reply, "faults"), i, fault) {
		const char *type = json_member_text(fault, "type");

		if (json_object_get(written, type))
			continue;
		text_append(out, i ? ", " : "");
		escape(out, type);
		json_object_set_new(written, type, json_true());
	}
	json_decref(written);
	json_decref(reply);
	text_free(&path);
}

void stat_write_faults_json(const struct stat_report *report, const struct watched_device *watched,
			    struct text *out)
{
	text_append_char(out, '[');
	write_types(report, watched, escape_json, out);
	text_append_char(out, ']');
}

void stat_write_faults_note(const struct stat_report *report, const struct watched_device *watched,
			    struct text *out)
{
	struct text types = { 0 };

	write_types(report, watched, escape_terminal, &types);
	if (types.length) {
		escape_terminal(out, asicmon_device_id(watched->device));
		text_printf(out, " %s: %s; see 'asicmon health'\n",
			    asicmon_health_name(asicmon_sample_info(watched->sample)->health),
			    text_string(&types));
	}
	text_free(&types);
}
