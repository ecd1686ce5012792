// SPDX-License-Identifier: MIT
/* What a client reads of what a publisher writes into a run directory. */
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "common/array.h"
#include "lib/clock.h"
#include "lib/host.h"
#include "lib/publish.h"
#include "lib/run_dir.h"
#include "lib/sequence.h"
#include "scratch_dir.h"

#define MAX_AGE_MS 60000
#define WIDE_ROW 64

struct fixture {
	char *dir;
	char run_dir[PATH_MAX / 2];
	struct publisher *publisher;
	struct publication *publication;
	struct asicmon *host;
	struct asicmon_device *device;
	struct asicmon_sample *sample;
	atomic_bool stop;
};

static const struct asicmon_metric_desc descs[] = {
	{ "power", "watts", MAX_AGE_MS, .exponent = -6 },
	{ "jobs", "count", MAX_AGE_MS, .flags = ASICMON_METRIC_COUNTER },
	{ "queue_depth", "count", .max_age_ms = MAX_AGE_MS },
};

static struct asicmon_record ok(int64_t value)
{
	return (struct asicmon_record){ value, monotonic_ns(), .status = ASICMON_STATUS_OK };
}

static struct publication *publish_device(struct fixture *f, const char *id)
{
	struct section_contents identity = { .tile_count = 2 };
	struct asicmon_device_info info = { .driver = "npu" };
	struct publication *publication;

	snprintf(info.id, sizeof(info.id), "%s", id);
	assert_int_equal(publication_new(f->publisher, &info, &publication), 0);
	assert_int_equal(publication_describe(publication, ASICMON_SECTION_KERNEL, &identity), 0);
	return publication;
}

static void publish_values(struct fixture *f, struct asicmon_record power)
{
	struct asicmon_record records[] = { power, ok(INT64_MAX), ok(3), ok(4) };
	struct section_contents contents = { NULL, descs, 2, 1, 2 };

	assert_int_equal(publication_describe(f->publication, ASICMON_SECTION_AGENT, &contents), 0);
	assert_int_equal(publication_write(f->publication, ASICMON_SECTION_AGENT, records, 4), 0);
}

static void start_agent(struct fixture *f)
{
	assert_int_equal(publisher_open(f->run_dir, false, &f->publisher), 0);
	f->publication = publish_device(f, "npu0");
	publish_values(f, ok(41045000));
}

static void stop_agent(struct fixture *f)
{
	publication_end(f->publication, false);
	publisher_close(f->publisher);
	f->publication = NULL;
	f->publisher = NULL;
}

static int set_up_without_agent(void **state)
{
	struct fixture *f = calloc(1, sizeof(*f));

	*state = f;
	f->dir = scratch_dir_new();
	snprintf(f->run_dir, sizeof(f->run_dir), "%s/run/asicmon", f->dir);
	f->sample = asicmon_sample_new();
	return host_new(f->run_dir, false, &f->host);
}

static int set_up(void **state)
{
	int err = set_up_without_agent(state);
	struct fixture *f = *state;

	start_agent(f);
	return err ?: asicmon_find(f->host, "npu0", &f->device);
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	stop_agent(f);
	asicmon_close(f->host);
	asicmon_device_unref(f->device);
	asicmon_sample_free(f->sample);
	scratch_dir_free(f->dir);
	free(f);
	return 0;
}

static const struct asicmon_metric *read_metric(struct fixture *f, int tile, const char *name)
{
	assert_int_equal(asicmon_read(f->device, f->sample), 0);
	return asicmon_sample_find(f->sample, tile, name);
}

static void assert_missing(struct fixture *f, const char *name, enum asicmon_status status,
			   enum asicmon_reason reason)
{
	const struct asicmon_metric *metric = read_metric(f, ASICMON_WHOLE_DEVICE, name);
	int64_t raw;

	assert_int_equal(asicmon_metric_status(metric), status);
	assert_int_equal(asicmon_metric_reason(metric), reason);
	assert_true(isnan(asicmon_metric_value(metric)));
	assert_int_equal(asicmon_metric_raw(metric, &raw), -ENODATA);
}

static double power(struct fixture *f)
{
	return asicmon_metric_value(read_metric(f, ASICMON_WHOLE_DEVICE, "power"));
}

static void values_come_back_exactly(void **state)
{
	struct fixture *f = *state;
	int64_t raw;

	assert_true(power(f) == 41.045);
	assert_int_equal(asicmon_metric_raw(read_metric(f, ASICMON_WHOLE_DEVICE, "jobs"), &raw), 0);
	assert_true(raw == INT64_MAX);
	assert_true(asicmon_metric_value(read_metric(f, 1, "queue_depth")) == 4);
	assert_null(read_metric(f, 2, "queue_depth"));
	assert_string_equal(asicmon_sample_info(f->sample)->driver, "npu");
	assert_missing(f, "energy", ASICMON_STATUS_UNSUPPORTED, ASICMON_REASON_NOT_OFFERED);
}

static void a_restricted_value_stays_out_of_the_file(void **state)
{
	struct asicmon_metric_desc energy = { "energy", "joules", MAX_AGE_MS,
					      .flags = ASICMON_METRIC_RESTRICTED };
	struct section_contents contents = { NULL, &energy, 1, 0, 2 };
	struct asicmon_record secret = ok(0x5ec2e75ec2e7);
	const struct section *mapped;
	struct fixture *f = *state;

	assert_int_equal(publication_describe(f->publication, ASICMON_SECTION_AGENT, &contents), 0);
	assert_int_equal(publication_write(f->publication, ASICMON_SECTION_AGENT, &secret, 1), 0);
	assert_missing(f, "energy", ASICMON_STATUS_DENIED, ASICMON_REASON_RESTRICTED);
	mapped = f->device->view->sources[LAYER_AGENT].section;
	assert_null(memmem(mapped->shared, mapped->length, &secret.value, sizeof(secret.value)));
}

static void an_old_value_is_stale(void **state)
{
	struct asicmon_metric_desc brief = { "power", "watts", .max_age_ms = 1 };
	struct section_contents contents = { NULL, &brief, 1, 0, 2 };
	struct asicmon_record old = ok(1);
	struct fixture *f = *state;

	assert_int_equal(publication_describe(f->publication, ASICMON_SECTION_AGENT, &contents), 0);
	assert_missing(f, "power", ASICMON_STATUS_STALE, ASICMON_REASON_NOT_SAMPLED);
	old.time_ns -= NSEC_PER_SEC;
	assert_int_equal(publication_write(f->publication, ASICMON_SECTION_AGENT, &old, 1), 0);
	assert_missing(f, "power", ASICMON_STATUS_STALE, ASICMON_REASON_TOO_OLD);
	assert_true(asicmon_metric_age_ns(read_metric(f, -1, "power")) >= NSEC_PER_SEC);
	assert_null(read_metric(f, ASICMON_WHOLE_DEVICE, "jobs"));
}

static void a_reader_outlives_the_agent_and_follows_the_next(void **state)
{
	struct fixture *f = *state;

	assert_true(asicmon_agent_running(f->host));
	stop_agent(f);
	assert_false(asicmon_agent_running(f->host));
	assert_missing(f, "power", ASICMON_STATUS_STALE, ASICMON_REASON_PUBLISHER_EXITED);
	start_agent(f);
	assert_true(power(f) == 41.045);
}

static void a_second_agent_is_refused(void **state)
{
	struct fixture *f = *state;
	struct publisher *second;

	assert_int_equal(publisher_open(f->run_dir, false, &second), -EBUSY);
	assert_true(asicmon_agent_running(f->host));
}

static void a_removed_device_stays_gone_when_its_id_returns(void **state)
{
	struct asicmon_device *successor;
	struct fixture *f = *state;

	publication_end(f->publication, true);
	assert_missing(f, "power", ASICMON_STATUS_GONE, ASICMON_REASON_REMOVED);
	assert_int_equal(asicmon_find(f->host, "npu0", &successor), -ENODEV);

	f->publication = publish_device(f, "npu0");
	assert_int_equal(asicmon_find(f->host, "npu0", &successor), 0);
	assert_int_equal(asicmon_read(successor, f->sample), 0);
	assert_false(asicmon_sample_gone(f->sample));
	assert_missing(f, "energy", ASICMON_STATUS_GONE, ASICMON_REASON_REMOVED);
	asicmon_device_unref(successor);
}

static void what_left_while_no_agent_ran_is_swept(void **state)
{
	struct fixture *f = *state;

	stop_agent(f);
	assert_int_equal(publisher_open(f->run_dir, false, &f->publisher), 0);
	publisher_sweep(f->publisher);
	assert_missing(f, "power", ASICMON_STATUS_GONE, ASICMON_REASON_REMOVED);
}

static void a_writer_stopped_half_way_gives_stale(void **state)
{
	struct fixture *f = *state;
	struct local_device *local = LIST_FIRST(&publisher_host(f->publisher)->local_devices);
	struct asicmon_row *row = section_row(local->sections[ASICMON_SECTION_AGENT], -1);

	sequence_write_begin(&row->sequence);
	assert_missing(f, "power", ASICMON_STATUS_STALE, ASICMON_REASON_TOO_OLD);
	sequence_write_end(&row->sequence);
	assert_true(power(f) == 41.045);
}

static void devices_are_listed_in_natural_order(void **state)
{
	static const char *const ids[] = { "0000:09:00.0", "0000:0a:00.0", "0000:10:00.0",
					   "npu0",	   "npu2",	   "npu10" };
	struct publication *extra[ARRAY_SIZE(ids)] = { NULL };
	struct asicmon_device **devices;
	struct fixture *f = *state;

	for (size_t i = ARRAY_SIZE(ids); i--;)
		extra[i] = strcmp(ids[i], "npu0") != 0 ? publish_device(f, ids[i]) : NULL;
	assert_int_equal(asicmon_list(f->host, &devices), ARRAY_SIZE(ids));
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		assert_string_equal(asicmon_device_id(devices[i]), ids[i]);
		publication_end(extra[i], true);
	}
	asicmon_list_free(devices);
}

static void damaged_pages_are_skipped_or_read_within_bounds(void **state)
{
	struct fixture *f = *state;
	const struct section *good = view_base(f->device->view);
	unsigned int seed = 1, refused = 0;
	uint32_t words[1024];

	for (int round = 0; round < 500; round++) {
		size_t field = rand_r(&seed) % (sizeof(good->layout) / sizeof(words[0]));
		size_t size = round % 8 ? good->length : rand_r(&seed) % good->length;
		struct asicmon_device *damaged;

		memcpy(words, good->shared, good->length);
		words[field] = (uint32_t)rand_r(&seed) * 2 >> rand_r(&seed) % 32;
		scratch_dir_write(f->run_dir, "devices/damaged", words, size);
		if (asicmon_find(f->host, "damaged", &damaged))
			refused++;
		else
			assert_int_equal(asicmon_read(damaged, f->sample), 0);
		asicmon_device_unref(damaged);

		run_dir_path((char *)words, f->run_dir, ASICMON_SECTION_KERNEL, "damaged");
		assert_int_equal(remove((char *)words), 0);
		assert_int_equal(asicmon_find(f->host, "damaged", &damaged), -ENODEV);
		assert_true(power(f) == 41.045);
	}
	assert_in_range(refused, 100, 499);
}

/* Returns non-NULL if a sample mixed two writes. */
static void *read_until_stopped(void *argument)
{
	struct asicmon_sample *sample = asicmon_sample_new();
	struct fixture *f = argument;
	bool torn = false;

	while (!f->stop && !torn && !asicmon_read(f->device, sample)) {
		const struct asicmon_metric *first = asicmon_sample_find(sample, -1, "m0");
		const struct asicmon_metric *last = asicmon_sample_find(sample, -1, "m63");

		torn = first &&
		       islessgreater(asicmon_metric_value(first), asicmon_metric_value(last));
	}
	asicmon_sample_free(sample);
	return f->stop && !torn ? NULL : f;
}

static void threads_never_see_a_torn_row_while_sections_change(void **state)
{
	struct asicmon_metric_desc wide[WIDE_ROW];
	struct section_contents contents = { NULL, wide, WIDE_ROW, 0, 2 };
	struct asicmon_record records[WIDE_ROW];
	struct fixture *f = *state;
	pthread_t readers[3];

	for (int i = 0; i < WIDE_ROW; i++) {
		wide[i] = descs[2];
		snprintf(wide[i].name, sizeof(wide[i].name), "m%d", i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		assert_int_equal(pthread_create(&readers[i], NULL, read_until_stopped, f), 0);
	for (int round = 0; round < 200000; round++) {
		if (round % 2000 == 0)
			publication_describe(f->publication, ASICMON_SECTION_AGENT, &contents);
		records[0] = ok(round);
		for (int i = 1; i < WIDE_ROW; i++)
			records[i] = records[0];
		publication_write(f->publication, ASICMON_SECTION_AGENT, records, WIDE_ROW);
	}
	f->stop = true;
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		void *failure;

		pthread_join(readers[i], &failure);
		assert_null(failure);
	}
	assert_true(asicmon_metric_value(read_metric(f, -1, "m63")) == 199999);
}

static void expect_event(struct asicmon_events *events, enum asicmon_event_type type,
			 const char *id)
{
	const struct asicmon_event *event;

	assert_int_equal(asicmon_events_next(events, &event), 1);
	assert_int_equal(asicmon_event_get_type(event), type);
	assert_string_equal(asicmon_event_device_id(event), id);
}

static void events_follow_an_agent_that_starts_later(void **state)
{
	struct pollfd readable = { .events = POLLIN };
	const struct asicmon_event *event;
	struct asicmon_events *events;
	struct fixture *f = *state;

	assert_int_equal(asicmon_events_open(f->host, &events), 0);
	readable.fd = asicmon_events_fd(events);
	start_agent(f);
	assert_int_equal(poll(&readable, 1, 0), 1);
	expect_event(events, ASICMON_EVENT_LOST, "");
	assert_int_equal(asicmon_events_next(events, &event), 0);
	assert_int_equal(poll(&readable, 1, 0), 0);

	publication_end(publish_device(f, "npu1"), true);
	publish_values(f, ok(1));
	assert_int_equal(poll(&readable, 1, 0), 1);
	expect_event(events, ASICMON_EVENT_ADDED, "npu1");
	expect_event(events, ASICMON_EVENT_REMOVED, "npu1");
	expect_event(events, ASICMON_EVENT_CHANGED, "npu0");
	asicmon_events_close(events);
}

#define WITH_AGENT(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_AGENT(values_come_back_exactly),
		WITH_AGENT(a_restricted_value_stays_out_of_the_file),
		WITH_AGENT(an_old_value_is_stale),
		WITH_AGENT(a_reader_outlives_the_agent_and_follows_the_next),
		WITH_AGENT(a_second_agent_is_refused),
		WITH_AGENT(a_removed_device_stays_gone_when_its_id_returns),
		WITH_AGENT(what_left_while_no_agent_ran_is_swept),
		WITH_AGENT(a_writer_stopped_half_way_gives_stale),
		WITH_AGENT(devices_are_listed_in_natural_order),
		WITH_AGENT(damaged_pages_are_skipped_or_read_within_bounds),
		WITH_AGENT(threads_never_see_a_torn_row_while_sections_change),
		cmocka_unit_test_setup_teardown(events_follow_an_agent_that_starts_later,
						set_up_without_agent, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
