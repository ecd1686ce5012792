// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "family.h"
#include "guest.h"
#include "lease.h"
#include "pages.h"

#define CGROUP_ROOT "/sys/fs/cgroup/"

int call_once(unsigned long command, void *argument)
{
	int fd = open_asicmon(), result = call(fd, command, argument);

	close(fd);
	return result;
}

int acquire(struct asicmon_lease_acquire *request)
{
	return call_once(ASICMON_LEASE_ACQUIRE, request);
}

int acquire_tile(const char *id, int tile)
{
	struct asicmon_lease_name name = { .tile = tile };

	snprintf(name.id, sizeof(name.id), "%s", id);
	return ACQUIRE(.names = (uintptr_t)&name, .name_count = 1);
}

int call_on_lease(unsigned long command, uint64_t id)
{
	struct asicmon_lease_ref ref = { .size = sizeof(ref), .id = id };

	return call_once(command, &ref);
}

int release(int lease)
{
	struct asicmon_lease_ref ref = { .size = sizeof(ref) };

	return call(lease, ASICMON_LEASE_RELEASE, &ref);
}

const char *refusal_text(int error, int refusal, int available)
{
	/* A comparison needs two at once. */
	static char texts[2][64];
	static int turn;

	turn = !turn;
	snprintf(texts[turn], sizeof(texts[turn]), "%s %d %d", strerrorname_np(error), refusal,
		 available);
	return texts[turn];
}

const char *placement(struct asicmon_lease_acquire *request)
{
	static char text[MAX_SHOWN_TILES * (ASICMON_ID_SIZE + 8)];
	int fd = acquire(request), length = 0;
	struct lease lease;

	if (fd < 0)
		return refusal_text(-fd, (int)request->out_refusal, (int)request->out_available);
	lease = describe(fd);
	close(fd);
	for (uint32_t i = 0; i < lease.info.out_tile_count && i < MAX_SHOWN_TILES; i++)
		length += sprintf(text + length, " %s/%u", lease.tiles[i].id, lease.tiles[i].tile);
	return text + 1;
}

const char *outcome(struct asicmon_lease_acquire *request)
{
	const char *text = placement(request);

	return strchr(text, '/') ? "granted" : text;
}

static struct lease get_lease(int fd, uint32_t flags, uint64_t key)
{
	struct lease lease = {
		.info = { .size = sizeof(lease.info), .flags = flags, .key = key,
			  .tile_room = MAX_SHOWN_TILES, .tile_size = sizeof(lease.tiles[0]) },
	};

	lease.info.tiles = (uintptr_t)lease.tiles;
	lease.error = fd < 0 ? call_once(ASICMON_LEASE_GET, &lease.info) :
			       call(fd, ASICMON_LEASE_GET, &lease.info);
	lease.info.tiles = 0;
	return lease;
}

struct lease describe(int lease)
{
	errno = -lease;
	require(lease >= 0, "taking a lease");
	return get_lease(lease, 0, 0);
}

struct lease look_up(uint32_t flags, uint64_t key)
{
	return get_lease(-1, flags, key);
}

uint64_t id_of(int lease)
{
	return describe(lease).info.out_id;
}

/* With a @pid of 0, whoever asked for it. */
static uint64_t next_lease(uint64_t after, enum asicmon_lease_state state, pid_t pid)
{
	for (;;) {
		struct lease lease = look_up(ASICMON_GET_NEXT, after);

		after = lease.info.out_id;
		if (lease.error)
			return 0;
		if (lease.info.out_state == state && (!pid || lease.info.out_pid == pid))
			return after;
	}
}

uint64_t find_lease(enum asicmon_lease_state state)
{
	return next_lease(0, state, 0);
}

int count_leases(enum asicmon_lease_state state)
{
	int count = 0;

	for (uint64_t id = find_lease(state); id; id = next_lease(id, state, 0))
		count++;
	return count;
}

int poll_events(int fd, int timeout_ms)
{
	struct pollfd ready = { .fd = fd, .events = POLLPRI | POLLIN };

	require(poll(&ready, 1, timeout_ms) >= 0, "poll");
	return ready.revents;
}

struct asicmon_ledger_get read_ledger(void)
{
	struct asicmon_ledger_get ledger = { .size = sizeof(ledger) };

	require(!call_once(ASICMON_LEDGER_GET, &ledger), "ASICMON_LEDGER_GET");
	return ledger;
}

int acknowledge(uint64_t sequence)
{
	struct asicmon_ledger_ack ack = { .size = sizeof(ack), .sequence = sequence };

	return call_once(ASICMON_LEDGER_ACK, &ack);
}

uint64_t tile_status(const char *id, int tile)
{
	const struct asicmon_section_header *section =
		map_section(get_handle(id), ASICMON_SECTION_KERNEL);
	uint64_t status;

	require(section, id);
	status = ((const uint64_t *)((const char *)section + section->tile_status_offset))[tile];
	unmap_section(section);
	return status;
}

int tile_state(const char *id, int tile)
{
	return (int)ASICMON_TILE_STATE_OF(tile_status(id, tile));
}

pid_t start_holder(struct asicmon_lease_acquire *request)
{
	pid_t pid = fork();
	int fd;

	require(pid >= 0, "fork");
	if (pid)
		return pid;
	/* It must not keep its parent's leases alive, nor outlive it. */
	closefrom(3);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	fd = acquire(request);
	if (fd >= 0)
		pause();
	_exit(-fd);
}

pid_t start_waiter(struct asicmon_lease_acquire *request)
{
	pid_t pid;

	request->timeout_ms = ASICMON_WAIT_FOREVER;
	pid = start_holder(request);
	require(EVENTUALLY(next_lease(0, ASICMON_LEASE_WAITING, pid)), "joining the queue");
	return pid;
}

bool holds_lease(pid_t pid)
{
	return next_lease(0, ASICMON_LEASE_ACTIVE, pid);
}

void stop_holder(pid_t pid)
{
	kill(pid, SIGKILL);
	finish(pid);
}

int set_quota(enum asicmon_quota_kind kind, uint64_t id, uint32_t max_tiles)
{
	struct asicmon_quota quota = {
		.size = sizeof(quota), .kind = kind, .id = id, .max_tiles = max_tiles,
	};

	return call_once(ASICMON_QUOTA_SET, &quota);
}

int judge(int fd, const char *id, enum asicmon_health health, uint32_t flags, uint64_t tiles)
{
	struct asicmon_device_verdict verdict = {
		.size = sizeof(verdict), .flags = flags, .handle = get_handle(id), .health = health,
		.withdrawn_tiles = { tiles },
	};

	return call(fd, ASICMON_DEVICE_VERDICT, &verdict);
}

int reset(const char *id, int tile, uint32_t flags)
{
	struct asicmon_device_service service = {
		.size = sizeof(service), .flags = flags, .handle = get_handle(id), .tile = tile,
	};

	return call_once(ASICMON_DEVICE_RESET, &service);
}

int set_gate(int fd, const char *id, uint32_t flags)
{
	struct asicmon_gate_set gate = { sizeof(gate), flags, get_handle(id) };

	return call(fd, ASICMON_GATE_SET, &gate);
}

int answer_gate(uint64_t lease, enum asicmon_lease_state state, enum asicmon_refusal refusal)
{
	struct asicmon_gate_answer answer = { sizeof(answer), 0, lease, state, refusal };

	return call_once(ASICMON_GATE_ANSWER, &answer);
}

int add_child(const char *parent, const char *id)
{
	struct asicmon_device_child child = { .size = sizeof(child), .parent = get_handle(parent) };

	snprintf(child.id, sizeof(child.id), "%s", id);
	return call_once(ASICMON_CHILD_ADD, &child);
}

void sim_inject(const char *text)
{
	write_text(SIM_CONTROL "inject", text);
}

struct asicmon_ring *map_window(int lease, int index)
{
	struct asicmon_lease_tile tile = describe(lease).tiles[index];
	void *window = mmap(NULL, tile.window_size, PROT_READ | PROT_WRITE, MAP_SHARED, lease,
			    (off_t)tile.window_offset);

	require(window != MAP_FAILED, "mapping a window");
	return window;
}

uint32_t *tile_memory(struct asicmon_ring *window)
{
	return (uint32_t *)((char *)window + ASICMON_SIM_MEMORY_OFFSET);
}

void submit_job(struct asicmon_ring *window, const struct asicmon_job *job)
{
	window->jobs[window->submitted % ASICMON_RING_JOBS] = *job;
	__atomic_store_n(&window->submitted, window->submitted + 1, __ATOMIC_RELEASE);
}

int submit_unless_lost(struct asicmon_ring *window)
{
	static const struct asicmon_ring ring = {
		.submitted = 2,
		.jobs = { { .opcode = ASICMON_JOB_FACTORIAL, .repeat = 1, .count = 1000 },
			  { .opcode = ASICMON_JOB_COPY, .repeat = 1000, .count = 4096 } },
	};
	int ends[2], err;

	require(!pipe(ends) && write(ends[1], &ring, sizeof(ring)) == sizeof(ring), "pipe");
	err = read(ends[0], window, sizeof(ring)) == sizeof(ring) ? 0 : -EFAULT;
	close(ends[0]);
	close(ends[1]);
	return err;
}

struct asicmon_job run_in_window(struct asicmon_ring *window, const struct asicmon_job *job)
{
	uint32_t number = window->submitted;

	submit_job(window, job);
	require(EVENTUALLY(__atomic_load_n(&window->completed, __ATOMIC_ACQUIRE) == number + 1),
		"waiting for a job");
	return window->jobs[number % ASICMON_RING_JOBS];
}

static __thread sigjmp_buf before_touch;

static void skip_touch(int signal)
{
	siglongjmp(before_touch, 1);
}

bool touch_is_sigbus(const void *address)
{
	signal(SIGBUS, skip_touch);
	if (!sigsetjmp(before_touch, true)) {
		(void)__atomic_load_n((const char *)address, __ATOMIC_SEQ_CST);
		return false;
	}
	return true;
}

uint64_t make_cgroup(const char *path)
{
	char full[PATH_MAX];
	struct stat status;

	snprintf(full, sizeof(full), CGROUP_ROOT "%s", path);
	require((!mkdir(full, 0755) || errno == EEXIST) && !stat(full, &status), full);
	return status.st_ino;
}

void enter_cgroup(const char *path)
{
	char full[PATH_MAX];

	snprintf(full, sizeof(full), CGROUP_ROOT "%s/cgroup.procs", path);
	write_text(full, "0");
}

void restore_defaults(void)
{
	struct asicmon_quota quota = { .size = sizeof(quota), .flags = ASICMON_GET_NEXT };

	become_root();
	closefrom(3);
	write_text(PARAMETERS "lease_group", "-1");
	write_text(PARAMETERS "await_verdict", "0");
	while (!call_once(ASICMON_QUOTA_GET, &quota))
		set_quota(quota.kind, quota.id, ASICMON_NO_QUOTA);
	sim_remove(SCRATCH_NUMBER);
	if (get_handle(GPU))
		pci_replug(GPU);
	acknowledge(read_ledger().out_last_sequence);
}
