// SPDX-License-Identifier: MIT
/* The runtime as a host sees it: statuses, periods, and sources that block. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "scratch_dir.h"
#include "spec_rig.h"

static int count_entries(const char *path)
{
	DIR *dir = opendir(path);
	int count = 0;

	assert_non_null(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static int set_up(void **state)
{
	(void)state;
	rig_open("sources.so");
	rig_put("other", "5\n");
	return 0;
}

static void a_missing_file_is_named_and_found_later(void **state)
{
	(void)state;
	rig_sample_after(100);
	assert_missing("doubled", UNSUPPORTED, NOT_OFFERED);
	assert_string_equal(rig_detail("doubled"), "plain: No such file or directory");
	rig_put("plain", "21\n");
	rig_sample_after(6000);
	assert_value("doubled", 42);
}

static void junk_is_an_error(void **state)
{
	static const char *const junk[] = { "", "\n", "12abc", "1 2", "nan", "-", "0x", "1e5" };

	(void)state;
	for (size_t i = 0; i < sizeof(junk) / sizeof(*junk); i++) {
		rig_put("plain", junk[i]);
		rig_sample_after(100);
		assert_missing("plain", ERROR, BAD_FORMAT);
		assert_value("other", 5);
	}
}

static void a_forbidden_file_is_denied(void **state)
{
	bool privileged = !geteuid();

	(void)state;
	rig_put("plain", "1");
	rig_put("hwmon/hwmon0/power1_label", "board");
	assert_int_equal(chmod(rig.root, 0755), 0);
	assert_int_equal(chmod(rig_path("hwmon"), 0), 0);
	assert_int_equal(chmod(rig_path("plain"), 0), 0);
	assert_int_equal(privileged ? seteuid(65534) : 0, 0);
	rig_sample_after(100);
	assert_int_equal(privileged ? seteuid(0) : 0, 0);
	assert_int_equal(chmod(rig_path("hwmon"), 0700), 0);
	assert_missing("plain", DENIED, PERMISSION);
	assert_missing("power", DENIED, PERMISSION);
}

static void numbers_are_exact_in_64_bits(void **state)
{
	(void)state;
	rig_put("plain", "9223372036854775807");
	rig_put("energy", "9223372036854775805");
	rig_sample_after(100);
	assert_value("plain", INT64_MAX);
	assert_value("energy", INT64_MAX - 2);
	assert_missing("doubled", ERROR, OUT_OF_RANGE);
}

static void replaced_and_deleted_files_are_noticed(void **state)
{
	char from[PATH_MAX];

	(void)state;
	rig_put("plain", "1");
	rig_sample_after(100);
	rig_put("new", "2");
	snprintf(from, sizeof(from), "%s", rig_path("new"));
	assert_int_equal(rename(from, rig_path("plain")), 0);
	rig_sample_after(100);
	assert_value("plain", 2);
	assert_int_equal(unlink(rig_path("plain")), 0);
	rig_sample_after(100);
	assert_missing("plain", UNSUPPORTED, NOT_OFFERED);
}

static void a_sensor_is_found_again_under_a_new_number(void **state)
{
	(void)state;
	rig_put("hwmon/hwmon3/power2_label", "board\n");
	rig_put("hwmon/hwmon3/power2_input", "41045000\n");
	rig_sample_after(100);
	assert_value("power", 41045000);
	scratch_dir_free(strdup(rig_path("hwmon")));
	rig_put("hwmon/hwmon7/power1_label", "board\n");
	rig_put("hwmon/hwmon7/power1_input", "3000000\n");
	rig_sample_after(100);
	rig_sample_after(100);
	assert_value("power", 3000000);
}

static void a_rate_needs_two_samples_whatever_its_period(void **state)
{
	(void)state;
	rig_put("total", "1000");
	rig_sample_after(100);
	assert_missing("speed", STALE, NEEDS_TWO_SAMPLES);
	rig_put("total", "1500");
	rig_sample_after(250);
	assert_value("speed", 2000);
	assert_value("seldom_speed", 2000);
	rig_put("total", "10");
	rig_sample_after(250);
	assert_missing("speed", STALE, NEEDS_TWO_SAMPLES);
}

static void a_period_holds_the_value_and_its_time(void **state)
{
	uint64_t read_ns;

	(void)state;
	rig_put("seldom", "1");
	rig_sample_after(100);
	read_ns = rig.now_ns;
	rig_put("seldom", "2");
	rig_sample_after(5000);
	assert_value("seldom", 1);
	assert_int_equal(rig_record("seldom")->time_ns, read_ns);
	rig_sample_after(5000);
	assert_value("seldom", 2);
}

static void a_sleeping_device_is_not_read(void **state)
{
	(void)state;
	rig_put("serial", "abc\x1b\n");
	rig_sample_after(100);
	rig_put("state", "suspended\n");
	/* Reading this would block. */
	assert_int_equal(mkfifo(rig_path("plain"), 0600), 0);
	rig_sample_after(6000);
	assert_missing("plain", ASLEEP, SUSPENDED);
	assert_missing("seldom", ASLEEP, SUSPENDED);
	assert_value("awake_or_not", 5);
	assert_string_equal(asimov_instance_uuid(rig.instance), "abc?");
}

static void restriction_spreads_to_what_is_derived(void **state)
{
	const struct asimov_metric *metrics = asimov_module_describe(rig.module)->metrics;

	(void)state;
	assert_int_equal(metrics[rig_index("leak")].desc.flags, ASICMON_METRIC_RESTRICTED);
	assert_int_equal(metrics[rig_index("speed")].desc.flags, 0);
}

static void descriptors_running_out_is_survived(void **state)
{
	struct asimov_instance *many[200];
	struct rlimit old, tight;

	(void)state;
	rig_put("plain", "1");
	getrlimit(RLIMIT_NOFILE, &old);
	tight = (struct rlimit){ 40, old.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);
	for (size_t i = 0; i < 200; i++)
		many[i] = rig_new_instance();
	for (size_t i = 0; i < 600; i++)
		asimov_instance_sample(many[i % 200], rig.now_ns += RIG_MS);
	setrlimit(RLIMIT_NOFILE, &old);
	for (size_t i = 0; i < 200; i++) {
		assert_int_equal(asimov_instance_records(many[i])[0].status, ASICMON_STATUS_OK);
		asimov_instance_free(many[i]);
	}
}

/* Leaves a thread blocked on the FIFO "plain". */
static pthread_t block_and_abandon(void)
{
	assert_int_equal(mkfifo(rig_path("plain"), 0600), 0);
	return rig_sample_or_abandon();
}

static void answer(const char *text)
{
	int fd = open(rig_path("plain"), O_WRONLY);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static void a_hung_source_marks_only_its_own_values(void **state)
{
	pthread_t thread = block_and_abandon();
	int threads = count_entries("/proc/self/task");

	(void)state;
	for (int i = 0; i < 50; i++)
		rig_sample_after(60000);
	assert_missing("doubled", ERROR, TIMED_OUT);
	assert_string_equal(rig_detail("plain"), "plain: does not answer");
	assert_value("other", 5);
	assert_true(count_entries("/proc/self/task") <= threads);

	asimov_instance_free(rig.instance);
	rig.instance = NULL;
	answer("1");
	rig_assert_cancelled(thread);
}

static void sample_until(const char *name, int64_t value)
{
	for (int polls = 0; rig_record(name)->value != value; usleep(1000)) {
		assert_true(++polls < RIG_PATIENCE);
		rig_sample_after(100);
	}
	assert_value(name, value);
}

static void a_slow_source_delivers_without_delaying_the_sample(void **state)
{
	pthread_t thread = block_and_abandon();
	int threads;

	(void)state;
	answer("7");
	rig_assert_cancelled(thread);
	threads = count_entries("/proc/self/task");
	sample_until("plain", 7);
	answer("8");
	rig_put("other", "6");
	/* The FIFO has served, and the next read finds a plain file. */
	assert_int_equal(unlink(rig_path("plain")), 0);
	rig_put("plain", "9");
	sample_until("plain", 9);
	assert_value("other", 6);
	for (int polls = 0; count_entries("/proc/self/task") > threads; usleep(1000))
		assert_true(++polls < RIG_PATIENCE);
}

static void other_files_do_not_load(void **state)
{
	char error[ASIMOV_DETAIL_SIZE] = "";
	struct asimov_module *other;

	(void)state;
	assert_int_equal(asimov_module_load(rig_path("other"), &other, error), -ENOEXEC);
	assert_string_equal(error, "file too short");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, rig_close)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_missing_file_is_named_and_found_later),
		TEST(junk_is_an_error),
		TEST(a_forbidden_file_is_denied),
		TEST(numbers_are_exact_in_64_bits),
		TEST(replaced_and_deleted_files_are_noticed),
		TEST(a_sensor_is_found_again_under_a_new_number),
		TEST(a_rate_needs_two_samples_whatever_its_period),
		TEST(a_period_holds_the_value_and_its_time),
		TEST(a_sleeping_device_is_not_read),
		TEST(restriction_spreads_to_what_is_derived),
		TEST(descriptors_running_out_is_survived),
		TEST(a_hung_source_marks_only_its_own_values),
		TEST(a_slow_source_delivers_without_delaying_the_sample),
		TEST(other_files_do_not_load),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
