// SPDX-License-Identifier: GPL-2.0-only
/*
 * Devices, providers and the core leave and return while every kind of user is
 * at work. Users may be told that their device is gone, and nothing else.
 */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "../../kmod/providers/job.h"
#include "lib/test.h"

#define RACE_SECONDS	300
#define LONGEST_REST_MS	5000
#define WRONG_DATA	(-EBADMSG)

/* What one round of a user's work is about. */
struct target {
	const char *id;
	uint64_t handle;
	int fd;
};

static int dump_everything(const struct target *target)
{
	return family_ask(ASICMON_CMD_METRIC_GET, NLM_F_DUMP, NULL, NO_TILE, NULL).error ?:
	       family_ask(ASICMON_CMD_TILE_GET, NLM_F_DUMP, target->id, NO_TILE, NULL).error;
}

/* Closing the socket is then what ends the dump. */
static int abandon_dump(const struct target *target)
{
	struct nl_msg *request = family_request(ASICMON_CMD_METRIC_GET, NLM_F_DUMP, NULL, NO_TILE,
						NULL);
	struct nl_sock *socket = family_connect();
	int err = nl_send_auto(socket, request) < 0 ? -errno : 0;

	nlmsg_free(request);
	nl_socket_free(socket);
	return err;
}

static int get_one_metric(const struct target *target)
{
	struct answer answer = family_ask(ASICMON_CMD_METRIC_GET, 0, target->id, 0, "exec_time");

	return answer.error ?: strcmp(answer.first.id, target->id) ? WRONG_DATA : 0;
}

static int map_and_read(const struct target *target)
{
	struct asicmon_section_find find = { .size = sizeof(find), .handle = target->handle };
	struct asicmon_record records[ASICMON_MAX_METRICS];
	const struct asicmon_section_header *section;
	int err = call(target->fd, ASICMON_SECTION_FIND, &find);

	if (err)
		return err;
	section = mmap(NULL, find.out_length, PROT_READ, MAP_SHARED, target->fd,
		       (off_t)find.out_offset);
	if (section == MAP_FAILED)
		return -errno;
	sched_yield();
	read_row(section, (int)section->tile_count - 1, records);
	if (read_info(section).handle != target->handle || !records[0].status)
		err = WRONG_DATA;
	unmap_section(section);
	return err;
}

static int create_and_publish(const struct target *target)
{
	static const struct asicmon_metric_desc power = { "power", "watts", .max_age_ms = 1000 };
	struct asicmon_record record = fresh_record(1);

	return create_section(target->fd, target->handle, &power, 1, 0) ?:
	       publish(target->fd, target->handle, &record, 1);
}

/*
 * debugfs warns, wrongly, of an open that falls between delete_module() taking a module's last
 * reference and marking it as going.
 */
static pthread_mutex_t unloading = PTHREAD_MUTEX_INITIALIZER;

static int open_between_unloads(const char *id)
{
	int jobs;

	pthread_mutex_lock(&unloading);
	jobs = open_job_file(id);
	if (jobs < 0)
		jobs = -errno;
	pthread_mutex_unlock(&unloading);
	return jobs;
}

static int run_job(const struct target *target)
{
	uint32_t memory[2] = {};
	struct asicmon_job_run run = { .job = { .repeat = 1, .count = 4 } };
	int jobs = open_between_unloads(target->id), err;

	if (jobs < 0)
		return jobs;
	if (strcmp(target->id, EDU0) == 0) {
		run.job.opcode = ASICMON_JOB_FACTORIAL;
	} else {
		run.job.opcode = ASICMON_JOB_COPY;
		run.job.out = sizeof(memory[0]);
		run.memory = (uintptr_t)memory;
		run.memory_size = sizeof(memory);
	}
	err = call(jobs, ASICMON_JOB_RUN, &run);
	close(jobs);
	/* This is how debugfs speaks of a removed file. */
	return err == -EIO ? -ENODEV : err;
}

/* Leaves a job running in the window, which goes when the lease does. */
static int hold_tile(const struct target *target)
{
	struct asicmon_lease_name name = {};
	struct asicmon_lease_acquire request =
		REQUEST(.names = (uintptr_t)&name, .name_count = 1, .timeout_ms = 1000);
	struct asicmon_ring *window;
	int lease, err = 0;

	snprintf(name.id, sizeof(name.id), "%s", target->id);
	lease = call(target->fd, ASICMON_LEASE_ACQUIRE, &request);
	if (lease < 0)
		return lease;
	window = mmap(NULL, sizeof(*window), PROT_READ | PROT_WRITE, MAP_SHARED, lease, 0);
	if (window == MAP_FAILED) {
		err = -errno;
	} else {
		err = submit_unless_lost(window);
		pause_ms(5);
		munmap(window, sizeof(*window));
	}
	close(lease);
	return err;
}

static int test_tile(const struct target *target)
{
	struct asicmon_device_service test = {
		.size = sizeof(test), .flags = ASICMON_SERVICE_FORCE, .handle = target->handle,
	};
	int err = call(target->fd, ASICMON_DEVICE_TEST, &test);

	/* Gives the holder a chance. */
	pause_ms(20);
	return err;
}

/* Each gives 0 or a negative errno, and keeps nothing from one round to the next. */
static const struct role {
	const char *name;
	int (*work)(const struct target *target);
	bool opens_asicmon;
	/* It may lose its tile, to a departure or to the tester. */
	bool leases;
} roles[] = {
	{ "dumper", dump_everything },
	{ "abandoner", abandon_dump },
	{ "reader", get_one_metric },
	{ "mapper", map_and_read, .opens_asicmon = true },
	{ "publisher", create_and_publish, .opens_asicmon = true },
	{ "submitter", run_job },
	{ "holder", hold_tile, .opens_asicmon = true, .leases = true },
	{ "tester", test_tile, .opens_asicmon = true, .leases = true },
};

struct user {
	const struct role *role;
	const char *id;
	pthread_t thread;
	atomic_int successes;
	int unexpected_error;
};

static atomic_bool racing;
/* Users hold the modules, so they rest longer and longer until an unload gets through. */
static atomic_int rest_ms;

static int work_once(const struct user *user)
{
	struct target target = { .id = user->id };
	int err;

	if (!user->role->opens_asicmon)
		return user->role->work(&target);
	target.handle = get_handle(user->id);
	target.fd = open("/dev/asicmon", O_RDONLY | O_CLOEXEC);
	if (target.fd < 0)
		return -errno;
	err = user->role->work(&target);
	close(target.fd);
	return err;
}

static bool means_gone(int err)
{
	/* A dump that cannot pin the departing module gives EPROTONOSUPPORT. */
	return err == -ENODEV || err == -ENOENT || err == -ENXIO || err == -EPROTONOSUPPORT;
}

static bool means_lost(int err)
{
	return err == -ENOSPC || err == -EIO || err == -ECANCELED || err == -EFAULT ||
	       err == -EBUSY || err == -ETIMEDOUT;
}

static void *keep_working(void *data)
{
	struct user *user = data;

	while (racing) {
		int err = work_once(user);

		if (!err)
			user->successes++;
		else if (!means_gone(err) && !(user->role->leases && means_lost(err)))
			user->unexpected_error = err;
		/* Always a little, or the users would starve whoever brings the device back. */
		pause_ms(rest_ms + (err ? 20 : 1));
	}
	return NULL;
}

FIXTURE(race) {
	struct user users[ARRAY_SIZE(roles)];
	/* Never read, so events meet a full queue too. */
	struct nl_sock *listener;
};

FIXTURE_VARIANT(race) {
	const char *id;
	const char *provider;
	const char *parameters;
};

FIXTURE_VARIANT_ADD(race, sim) { "sim0", "asicmon_sim", "devices=2 tiles=4" };
FIXTURE_VARIANT_ADD(race, edu) { EDU0, "asicmon_edu", "" };

FIXTURE_SETUP(race)
{
	self->listener = events_open();
	racing = true;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		struct user *user = &self->users[i];

		user->role = &roles[i];
		user->id = variant->id;
		ASSERT_EQ(0, pthread_create(&user->thread, NULL, keep_working, user));
	}
}

FIXTURE_TEARDOWN(race)
{
	racing = false;
	for (struct user *user = self->users; user < self->users + ARRAY_SIZE(roles); user++) {
		pthread_join(user->thread, NULL);
		EXPECT_EQ(0, user->unexpected_error)
			TH_LOG("%s: %s", user->role->name, strerror(-user->unexpected_error));
	}
	nl_socket_free(self->listener);
	if (!get_handle("sim0") || !get_handle(EDU0)) {
		unload_modules();
		write_text("/sys/bus/pci/rescan", "1");
		load_modules();
	}
}

/* So each departure meets users at work, and each return is seen to be complete. */
static void await_every_user(struct __test_metadata *_metadata, struct user *users)
{
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		users[i].successes = 0;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		ASSERT_TRUE(EVENTUALLY(users[i].successes))
			TH_LOG("the %s gets nowhere", roles[i].name);
	}
}

static void unload(const char *module)
{
	pthread_mutex_lock(&unloading);
	while (syscall(SYS_delete_module, module, O_NONBLOCK)) {
		require(errno == EWOULDBLOCK && rest_ms < LONGEST_REST_MS, module);
		pthread_mutex_unlock(&unloading);
		rest_ms += 5;
		pause_ms(10);
		pthread_mutex_lock(&unloading);
	}
	pthread_mutex_unlock(&unloading);
	rest_ms = 0;
}

/* Not with modprobe, whose process would inherit the users' descriptors for a moment. */
static void load(const char *module, const char *parameters)
{
	struct utsname system;
	char path[PATH_MAX];
	int fd;

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/extra/%s.ko", system.release, module);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	require(fd >= 0 && !syscall(SYS_finit_module, fd, parameters, 0), path);
	close(fd);
}

TEST_F_TIMEOUT(race, unplug, RACE_SECONDS)
{
	for (int round = 0; round < scaled(10, 5); round++) {
		await_every_user(_metadata, self->users);
		if (strcmp(variant->id, EDU0) == 0) {
			pci_replug(EDU0);
		} else {
			sim_remove(0);
			sim_add(0, 4);
		}
	}
	await_every_user(_metadata, self->users);
}

TEST_F_TIMEOUT(race, provider_unload, RACE_SECONDS)
{
	for (int round = 0; round < scaled(5, 3); round++) {
		await_every_user(_metadata, self->users);
		unload(variant->provider);
		load(variant->provider, variant->parameters);
	}
	await_every_user(_metadata, self->users);
}

TEST_F_TIMEOUT(race, core_unload, RACE_SECONDS)
{
	for (int round = 0; round < scaled(3, 2); round++) {
		await_every_user(_metadata, self->users);
		/* The core itself must then let go of a device. */
		ASSERT_NE(0, adopt("pci", GPU));
		unload("asicmon_sim");
		unload("asicmon_edu");
		unload("asicmon");
		load("asicmon", "");
		load("asicmon_edu", "");
		load("asicmon_sim", "devices=2 tiles=4");
	}
	await_every_user(_metadata, self->users);
}

TEST_HARNESS_MAIN
