// SPDX-License-Identifier: GPL-2.0-only
/* A holder drives its tiles through their windows, reaches nothing else, and can lose them. */
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/test.h"

static const struct asicmon_job factorial = {
	.opcode = ASICMON_JOB_FACTORIAL, .repeat = 1, .count = 10, .correlation_id = 77,
};

static const struct asicmon_job copy = {
	.opcode = ASICMON_JOB_COPY, .repeat = 1, .count = 4, .out = 4, .correlation_id = 77,
};

static const struct asicmon_job endless = {
	.opcode = ASICMON_JOB_COPY, .repeat = UINT32_MAX, .count = 65536, .out = 65536,
};

FIXTURE(window) {
	int lease;
	size_t size;
	struct asicmon_ring *ring;
};

FIXTURE_VARIANT(window) {
	const char *id;
	const struct asicmon_job *job;
};

FIXTURE_VARIANT_ADD(window, sim) { SCRATCH, &copy };
FIXTURE_VARIANT_ADD(window, edu) { EDU1, &factorial };

static void take(FIXTURE_DATA(window) * self, const char *id)
{
	self->lease = acquire_tile(id, 0);
	self->size = describe(self->lease).tiles[0].window_size;
	self->ring = map_window(self->lease, 0);
}

static void let_go(FIXTURE_DATA(window) * self)
{
	munmap(self->ring, self->size);
	close(self->lease);
}

FIXTURE_SETUP(window)
{
	sim_add(SCRATCH_NUMBER, 2);
	take(self, variant->id);
}

FIXTURE_TEARDOWN(window)
{
	let_go(self);
	restore_defaults();
	if (!get_handle(EDU1))
		pci_replug(EDU1);
}

/* In strict mode, any system call but read, write and exit is fatal. */
TEST_F(window, jobs_need_no_system_call)
{
	struct asicmon_ring *ring = self->ring;
	pid_t child = fork();

	if (!child) {
		require(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), "seccomp");
		for (uint32_t jobs = 1; jobs <= ASICMON_RING_JOBS + 8; jobs++) {
			submit_job(ring, variant->job);
			while (jobs % 8 == 0 &&
			       __atomic_load_n(&ring->completed, __ATOMIC_ACQUIRE) != jobs)
				;
		}
		syscall(SYS_exit, 0);
	}
	ASSERT_EQ(0, finish(child));
	EXPECT_EQ(ASICMON_JOB_DONE, ring->jobs[0].out_status);
	EXPECT_EQ(77, ring->jobs[0].correlation_id);
	EXPECT_EQ(variant->job == &factorial ? 3628800 : 0, ring->jobs[0].out_value);
	EXPECT_LT(ring->jobs[0].out_start_ns, ring->jobs[0].out_end_ns);
	EXPECT_LT(0, describe(self->lease).info.out_busy_ns);
}

TEST_F(window, the_next_holder_sees_nothing)
{
	for (int round = 1; round <= 20; round++) {
		const char *bytes = (const char *)self->ring;

		ASSERT_EQ(0, bytes[0]);
		ASSERT_EQ(0, memcmp(bytes, bytes + 1, self->size - 1));
		ASSERT_EQ(ASICMON_JOB_DONE, run_in_window(self->ring, variant->job).out_status);
		memset(self->ring, 0xa0 + round, self->size);
		if (round % 2)
			ASSERT_EQ(0, call_on_lease(ASICMON_LEASE_REVOKE, id_of(self->lease)));
		let_go(self);
		take(self, variant->id);
	}
}

TEST_F(window, garbage_changes_no_accounting_and_harms_no_other_tile)
{
	int other = acquire_tile(SCRATCH, 1);
	struct asicmon_ring *neighbour = map_window(other, 0);
	int64_t start = now_ns();
	uint64_t held_before = describe(self->lease).info.out_held_ns;
	uint32_t *words = (uint32_t *)self->ring;
	unsigned int seed = 1;
	struct lease after;

	memset(tile_memory(neighbour), 0x5a, ASICMON_SIM_TILE_MEMORY);
	for (uint32_t round = 1; round <= 20; round++) {
		for (size_t i = 1; i < self->size / sizeof(*words); i++)
			words[i] = rand_r(&seed) * 3U;
		/* First a wild count, then one that makes the tile read the wild jobs. */
		__atomic_store_n(&self->ring->submitted, rand_r(&seed) | 1U << 31,
				 __ATOMIC_RELEASE);
		ASSERT_EQ(ASICMON_JOB_DONE, run_in_window(neighbour, &copy).out_status);
		__atomic_store_n(&self->ring->submitted, round * ASICMON_RING_JOBS,
				 __ATOMIC_RELEASE);
		ASSERT_TRUE(EVENTUALLY(__atomic_load_n(&self->ring->completed, __ATOMIC_ACQUIRE) ==
				       round * ASICMON_RING_JOBS));
		ASSERT_EQ(ASICMON_JOB_INVALID, self->ring->jobs[round].out_status);
	}

	after = describe(self->lease);
	EXPECT_EQ(ASICMON_LEASE_ACTIVE, after.info.out_state);
	EXPECT_EQ(0, after.info.out_busy_ns);
	EXPECT_EQ(0, after.info.out_errors);
	EXPECT_GE(now_ns() - start, after.info.out_held_ns - held_before);
	EXPECT_EQ(after.info.out_duration_ns, after.info.out_held_ns);
	for (size_t i = 0; i < ASICMON_SIM_TILE_MEMORY / sizeof(uint32_t); i++)
		ASSERT_EQ(0x5a5a5a5a, tile_memory(neighbour)[i]);
}

TEST_F(window, only_its_own_window_can_be_mapped)
{
	const int access = PROT_READ | PROT_WRITE;
	off_t size = (off_t)self->size;

	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + 4096, access, MAP_SHARED, self->lease, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, access, MAP_SHARED, self->lease, size));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, access, MAP_SHARED, self->lease, 1LL << 60));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, access, MAP_PRIVATE, self->lease, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_EXEC, MAP_SHARED, self->lease, 0));
	EXPECT_EQ(MAP_FAILED, mremap(self->ring, size, size + 4096, MREMAP_MAYMOVE));
	EXPECT_EQ(0, release(self->lease));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, access, MAP_SHARED, self->lease, 0));
}

TEST_F(window, a_mapping_keeps_the_lease)
{
	uint64_t id = id_of(self->lease);

	close(self->lease);
	self->lease = -1;
	EXPECT_EQ(ASICMON_JOB_DONE, run_in_window(self->ring, variant->job).out_status);
	EXPECT_EQ(ASICMON_LEASE_ACTIVE, look_up(0, id).info.out_state);
	munmap(self->ring, self->size);
	self->size = 0;
	EXPECT_EQ(-ENOENT, look_up(0, id).error);
}

static void end_by(enum asicmon_end end, int lease, const char *id)
{
	if (end == ASICMON_END_RELEASED)
		release(lease);
	else if (end == ASICMON_END_REVOKED)
		call_on_lease(ASICMON_LEASE_REVOKE, id_of(lease));
	else if (end == ASICMON_END_FAULT)
		sim_inject(SCRATCH "/0 fail");
	else if (strcmp(id, SCRATCH) == 0)
		sim_remove(SCRATCH_NUMBER);
	else
		pci_remove(id);
}

/* Both processes have the page in their tables when the lease ends; a stranger's stays. */
static void expect_sigbus(struct __test_metadata *_metadata, FIXTURE_DATA(window) * self,
			  const char *id, enum asicmon_end end)
{
	struct asicmon_ring *stranger = map_window(acquire_tile("sim1", 0), 0);
	uint32_t *ready = &self->ring->reserved1[0];
	pid_t child;

	stranger->reserved1[0] = 5;
	child = fork();
	if (!child) {
		__atomic_store_n(ready, 1, __ATOMIC_RELEASE);
		_exit(!EVENTUALLY(touch_is_sigbus(self->ring)));
	}
	ASSERT_TRUE(EVENTUALLY(__atomic_load_n(ready, __ATOMIC_ACQUIRE)));
	end_by(end, self->lease, id);
	EXPECT_TRUE(EVENTUALLY(poll_events(self->lease, 0) & POLLHUP));
	EXPECT_EQ(end, describe(self->lease).info.out_end);
	EXPECT_TRUE(touch_is_sigbus(self->ring));
	EXPECT_EQ(0, finish(child));
	EXPECT_EQ(5, stranger->reserved1[0]);
}

TEST_F(window, release_unmaps)
{
	expect_sigbus(_metadata, self, variant->id, ASICMON_END_RELEASED);
}

TEST_F(window, revocation_unmaps)
{
	expect_sigbus(_metadata, self, variant->id, ASICMON_END_REVOKED);
}

TEST_F(window, unplug_unmaps)
{
	submit_job(self->ring, &endless);
	expect_sigbus(_metadata, self, variant->id, ASICMON_END_REMOVED);
}

FIXTURE(sim) {
	FIXTURE_DATA(window) held;
	int32_t *memory;
};

FIXTURE_SETUP(sim)
{
	sim_add(SCRATCH_NUMBER, 2);
	take(&self->held, SCRATCH);
	self->memory = (int32_t *)tile_memory(self->held.ring);
}

FIXTURE_TEARDOWN(sim)
{
	let_go(&self->held);
	restore_defaults();
}

TEST_F(sim, a_fault_unmaps)
{
	expect_sigbus(_metadata, &self->held, SCRATCH, ASICMON_END_FAULT);
}

TEST_F(sim, a_running_job_is_stopped_for_the_next_holder)
{
	submit_job(self->held.ring, &endless);
	ASSERT_TRUE(EVENTUALLY(describe(self->held.lease).info.out_busy_ns > 20 * MS));
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 0, "memory_used") == 2LL * endless.count));
	let_go(&self->held);
	take(&self->held, SCRATCH);
	pause_ms(20);
	EXPECT_EQ(0, describe(self->held.lease).info.out_busy_ns);
	EXPECT_TRUE(EVENTUALLY(get_value(SCRATCH, 0, "memory_used") == 0));
}

TEST_F(sim, each_tile_of_a_lease_has_its_own_window)
{
	int pair = ACQUIRE(.names = NAMES({ SCRATCH, 1 }, { "sim0", 3 }));
	uint32_t *kept = tile_memory(map_window(pair, 0)), *lost = tile_memory(map_window(pair, 1));

	*kept = 1;
	*lost = 2;
	sim_remove(SCRATCH_NUMBER);
	EXPECT_TRUE(touch_is_sigbus(lost));
	EXPECT_EQ(1, *kept);
	EXPECT_EQ(POLLIN | POLLPRI, poll_events(pair, 0));
	EXPECT_EQ(ASICMON_HELD_MEASURED | ASICMON_HELD_LOST | ASICMON_HELD_REMOVED,
		  describe(pair).tiles[1].flags);
	EXPECT_EQ(0, poll_events(pair, 0));
}

#define JOB(name, ...) \
	(&(struct asicmon_job) { .opcode = ASICMON_JOB_##name, .repeat = 1, __VA_ARGS__ })
#define STATUS(...) (run_in_window(self->held.ring, JOB(__VA_ARGS__)).out_status)

TEST_F(sim, operations_compute_what_they_say)
{
	static const int32_t operands[] = { 1, -2, 3, 4, 5, -6, /* b: */ 1, 2, 3, 4, 5, 6 };
	static const int32_t results[] = {
		/* a * b: */ 10, 12, -11, -8, /* transposed: */ 35, 44, -20, -24,
		/* a - b: */ 0, -4, 0, /* a >> 1: */ 0, -1, 1, /* relu: */ 1, 0, 3,
	};

	memcpy(self->memory, operands, sizeof(operands));
	EXPECT_EQ(ASICMON_JOB_DONE,
		  STATUS(MATMUL, .rows = 2, .count = 3, .columns = 2, .b = 24, .out = 48));
	EXPECT_EQ(ASICMON_JOB_DONE,
		  STATUS(MATMUL_TRANSPOSED, .rows = 2, .count = 3, .columns = 2, .b = 24,
			 .out = 64));
	EXPECT_EQ(ASICMON_JOB_DONE,
		  STATUS(SUBTRACT, .count = 3, .b = 24, .out = 80));
	EXPECT_EQ(ASICMON_JOB_DONE,
		  STATUS(SHIFT, .count = 3, .columns = 1, .out = 92));
	EXPECT_EQ(ASICMON_JOB_DONE,
		  STATUS(RELU, .count = 3, .out = 104));
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		EXPECT_EQ(results[i], self->memory[ARRAY_SIZE(operands) + i]);
}

TEST_F(sim, operands_stay_within_the_tile)
{
	const uint32_t last = ASICMON_SIM_TILE_MEMORY - 4;

	EXPECT_EQ(ASICMON_JOB_DONE, STATUS(RELU, .count = 1, .out = last));
	EXPECT_EQ(ASICMON_JOB_INVALID, STATUS(RELU, .count = 2, .out = last));
	EXPECT_EQ(ASICMON_JOB_INVALID, STATUS(RELU, .count = 1U << 30));
	EXPECT_EQ(ASICMON_JOB_INVALID, STATUS(SUBTRACT, .count = 2, .b = last));
	EXPECT_EQ(ASICMON_JOB_INVALID, STATUS(SHIFT, .count = 1, .columns = 32));
	EXPECT_EQ(ASICMON_JOB_INVALID, STATUS(COPY, .count = 8, .a = UINT32_MAX - 3));
	EXPECT_EQ(ASICMON_JOB_INVALID,
		  STATUS(MATMUL_TRANSPOSED, .rows = 1U << 31, .count = 1U << 31,
			 .columns = 1U << 31));
	EXPECT_EQ(ASICMON_JOB_INVALID, STATUS(FACTORIAL, .count = 1));
}

TEST_HARNESS_MAIN
