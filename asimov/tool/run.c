// SPDX-License-Identifier: MIT
/* asimov run: samples the matching devices in this process, tracing each value. */
#include "run.h"

#include <getopt.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "asimov/runtime/source.h"
#include "sampler/discover.h"
#include "sampler/spec.h"
#include "tool.h"

#define PATIENCE_NS (2 * RT_SECOND)
#define RATE_INTERVAL_US 250000

static size_t record_count(const struct subject *subject)
{
	return subject->description->metric_count +
	       (size_t)subject->device->tile_count * subject->description->tile_metric_count;
}

static void *sample_thread(void *argument)
{
	const struct subject *subject = argument;

	asimov_instance_sample(subject->instance, subject->now_ns);
	return NULL;
}

/* Returns false if the sample had to be abandoned. */
static bool wait_for_sample(struct subject *subject, pthread_t thread)
{
	do {
		struct timespec deadline;

		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_sec++;
		if (!pthread_timedjoin_np(thread, NULL, &deadline))
			return true;
	} while (!asimov_instance_abandon(subject->instance, PATIENCE_NS));
	pthread_detach(thread);
	return false;
}

static void sample(struct subject *subject)
{
	pthread_t thread;

	do {
		subject->now_ns = rt_clock();
		if (pthread_create(&thread, NULL, sample_thread, subject)) {
			sample_thread(subject);
			return;
		}
	} while (!wait_for_sample(subject, thread));
}

static bool add_subjects(struct subject **subjects, const struct program *checked,
			 const struct device_set *devices, const char *sysroot)
{
	struct asimov_module *module = load_module(checked, false);
	struct spec *spec = NEW(struct spec);

	if (!module)
		return false;
	spec->description = *asimov_module_describe(module);
	for (size_t i = 0; i < devices->count; i++) {
		struct subject *subject;

		if (!spec_matches(spec, devices->devices[i]))
			continue;
		subject = NEW(struct subject);
		subject->device = devices->devices[i];
		subject->description = &spec->description;
		subject->instance = asimov_instance_new(module, sysroot, subject->device);
		if (!subject->instance)
			continue;
		subject->inspection.origins =
			arena_allocate(record_count(subject) * sizeof(char *));
		subject->instance->inspection = &subject->inspection;
		asimov_instance_want_processes(subject->instance, true);
		APPEND(*subjects, subject);
	}
	asimov_module_unload(module);
	return true;
}

static void report(struct subject *subjects, bool json)
{
	struct text out = { 0 };

	for_each(subject, subjects)
		sample(subject);
	if (subjects)
		usleep(RATE_INTERVAL_US);
	for_each(subject, subjects)
		sample(subject);
	(json ? write_json : write_tables)(subjects, &out);
	fputs(text_string(&out), stdout);
	text_free(&out);
}

static void free_subjects(struct subject *subjects)
{
	for_each(subject, subjects) {
		for (size_t i = 0; i < record_count(subject); i++)
			free(subject->inspection.origins[i]);
		asimov_instance_free(subject->instance);
	}
}

static bool run(const char *spec, const char *sysroot, bool json)
{
	const struct program *programs =
		compile(&(struct compilation){ .path = spec, .errors = stderr });
	struct device_set devices = { 0 };
	struct subject *subjects = NULL;
	bool loaded = true;
	struct stat status;
	int error;

	if (!programs)
		return false;
	error = stat(arena_printf("%s/sys/", sysroot), &status) ?
			-errno :
			discover_devices(sysroot, &devices);
	if (error) {
		complain("cannot look for devices in %s/sys: %s", sysroot, strerror(-error));
		return false;
	}
	for_each(checked, programs)
		loaded = loaded && add_subjects(&subjects, checked, &devices, sysroot);
	if (loaded)
		report(subjects, json);
	if (loaded && !subjects)
		complain(
			"none of the %zu devices in %s/sys matches; each one's uevent file has its DRIVER and PCI_ID",
			devices.count, sysroot);
	free_subjects(subjects);
	device_set_free(&devices);
	return loaded && subjects;
}

int command_run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "sysroot", required_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *sysroot = "";
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 's')
			sysroot = optarg;
		else if (option == 'j')
			json = true;
		else
			return usage(option);
	}
	if (argc - optind != 1)
		return usage(0);
	return run(argv[optind], sysroot, json) ? EXIT_SUCCESS : EXIT_FAILURE;
}
