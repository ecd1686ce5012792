// SPDX-License-Identifier: MIT
/* Draining the threads' rings. Nothing in them is trusted. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "atrace/record/launcher.h"

/* So many cells are copied out at a time, and stay in the nearest cache. */
#define RUN_CELLS 512
/* The thread learns of room in steps of this. */
#define RELEASE_BYTES (256 << 10)

struct pass {
	struct launcher *launcher;
	struct ring *ring;
	struct tap *tap;
	uint64_t mask;
	uint64_t start;
	uint64_t last_whole; /* where the last whole cell ended */
	bool is_gone, is_stalled;
	struct tsc_span span;
};

bool thread_name(pid_t pid, pid_t tid, char name[16])
{
	char path[64];
	ssize_t length;
	int fd;

	(void)snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, name, 16);
	close(fd);
	if (length > 0)
		name[length - 1] = '\0';
	return length > 0;
}

static struct cell *cell_at(const struct pass *pass, uint64_t position)
{
	return (struct cell *)((char *)pass->tap->cells + (position & pass->mask));
}

/* Returns false for a time since the last reading of the clocks, which waits for the next. */
static inline bool convert_ticks(struct pass *pass, uint64_t position, uint64_t *time)
{
	if (__builtin_expect(*time - pass->span.ticks >= pass->span.length, 0)) {
		if (*time >= tsc_newest(&pass->launcher->tsc)->ticks && position != pass->start &&
		    !pass->is_gone)
			return false;
		if (*time >= tsc_newest(&pass->launcher->tsc)->ticks)
			tsc_sync(&pass->launcher->tsc);
		pass->span = tsc_find(&pass->launcher->tsc, *time);
	}
	*time = tsc_span_ns(&pass->span, *time);
	return true;
}

static bool offer_probes(struct launcher *launcher, const struct tap *tap, const struct cell *cells,
			 size_t count)
{
	for (const struct source *const *source = sources; *source; source++) {
		if ((*source)->take_probes &&
		    (*source)->take_probes(&launcher->recorder, tap->pid, tap->tid, cells, count))
			return true;
	}
	return false;
}

static size_t without_paused(struct launcher *launcher, struct cell *cells, size_t count)
{
	size_t kept = 0;

	if (!launcher->toggles.count && (int64_t)cells[0].time >= launcher->from &&
	    (int64_t)cells[count - 1].time < launcher->until)
		return count;
	for (size_t i = 0; i < count; i++) {
		if (recorder_is_on(&launcher->recorder, cells[i].time))
			cells[kept++] = cells[i];
	}
	return kept;
}

/* Takes cells while their ops are @first_op or the next. Returns whether there were any. */
static bool take_run(struct pass *pass, uint32_t first_op)
{
	struct launcher *launcher = pass->launcher;
	bool in_ticks = first_op == CELL_ENTER || launcher->memory.use_tsc;
	struct tap *tap = pass->tap;
	struct cell *cells = cell_at(pass, tap->tail), run[RUN_CELLS];
	size_t most = (pass->mask + 1 - (tap->tail & pass->mask)) / sizeof(*cells), count;

	for (count = 0; count < MIN(most, RUN_CELLS); count++) {
		uint32_t tag = __atomic_load_n(&cells[count].tag, __ATOMIC_ACQUIRE);
		uint64_t time = cells[count].time;

		if (tag - first_op >= 2 * CELL_BEGIN ||
		    (in_ticks && !convert_ticks(pass, tap->tail + count * sizeof(*cells), &time)))
			break;
		run[count] = (struct cell){ time, tag, cells[count].data };
	}
	if (!count)
		return false;
	memset(cells, 0, count * sizeof(*cells));
	tap->tail += count * sizeof(*cells);
	if (first_op == CELL_ENTER) {
		count = without_paused(launcher, run, count);
		if (!count || offer_probes(launcher, tap, run, count))
			return true;
	}
	writer_cells(&launcher->writer, tap->pid, tap->tid, run, count);
	return true;
}

/* Takes the cell at the tail and its @length bytes, which go to @bytes. */
static void take_long(struct pass *pass, uint8_t *bytes, size_t length)
{
	*cell_at(pass, pass->tap->tail) = (struct cell){ 0 };
	pass->tap->tail += sizeof(struct cell);
	for (size_t done = 0; done < length; done += sizeof(struct cell)) {
		struct cell *cell = cell_at(pass, pass->tap->tail);

		memcpy(bytes + done, cell, sizeof(*cell));
		*cell = (struct cell){ 0 };
		pass->tap->tail += sizeof(*cell);
	}
}

/*
 * A signal handler that never returns leaves a hole, where the code it interrupted had reserved a
 * cell. That is certain once the thread is gone, or waits for room a whole ring beyond it.
 */
static bool is_hole(const struct pass *pass)
{
	return (pass->is_gone || (pass->is_stalled && pass->last_whole == pass->start)) &&
	       pass->tap->tail < pass->last_whole + EVENT_MAX_BYTES;
}

/* A CELL_EVENT, or anything that is not a whole cell. Returns false if it has to wait. */
static bool take_other(struct pass *pass, uint32_t tag)
{
	struct recorder *recorder = &pass->launcher->recorder;
	struct cell cell = *cell_at(pass, pass->tap->tail);
	uint8_t bytes[EVENT_MAX_BYTES + sizeof(cell)];
	struct event_arg args[EVENT_MAX_ARGS];
	size_t length = 0;
	struct event event;

	if ((!tag || tag == CELL_PENDING) && !is_hole(pass))
		return false;
	if (tag == CELL_EVENT && pass->launcher->memory.use_tsc &&
	    !convert_ticks(pass, pass->tap->tail, &cell.time))
		return false;
	if ((tag == CELL_EVENT || tag == CELL_PENDING) && cell.data <= EVENT_MAX_BYTES)
		length = cell.data;
	take_long(pass, bytes, length);

	if (tag != CELL_EVENT ||
	    !decode_event(&(struct codec){ 0 }, &(struct cursor){ bytes, bytes + length, false },
			  &event, args)) {
		recorder_lost(recorder, pass->tap->pid, tag || cell.time);
		return true;
	}
	event.pid = event.pid ?: pass->tap->pid;
	event.tid = event.tid ?: pass->tap->tid;
	if (!event.time && event.type != EVENT_CLOCK)
		event.time = cell.time;
	recorder_emit(recorder, &event);
	return true;
}

static void release(struct ring *ring, uint64_t tail)
{
	__atomic_store_n(&ring->tail, tail, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&ring->waiting, __ATOMIC_SEQ_CST)) {
		ring->waiting = 0;
		futex_wake(&ring->tail);
	}
}

static bool take_next(struct pass *pass)
{
	uint32_t tag = __atomic_load_n(&cell_at(pass, pass->tap->tail)->tag, __ATOMIC_ACQUIRE);
	bool taken;

	if (tag >= CELL_BEGIN && tag < CELL_EVENT)
		taken = take_run(pass, tag < CELL_ENTER ? CELL_BEGIN : CELL_ENTER);
	else
		taken = take_other(pass, tag);
	if (tag && tag != CELL_PENDING)
		pass->last_whole = pass->tap->tail;
	return taken;
}

static void drain(struct launcher *launcher, uint32_t index, bool is_gone)
{
	struct tap *tap = &launcher->taps[index];
	struct pass pass = {
		.launcher = launcher,
		.ring = &launcher->recorder.session->rings[index],
		.tap = tap,
		.mask = launcher->memory.ring_bytes - 1,
		.start = tap->tail,
		.last_whole = tap->tail,
		.is_gone = is_gone,
	};
	uint64_t released = tap->tail, lost = pass.ring->lost;

	pass.is_stalled = __atomic_load_n(&pass.ring->stalled_at, __ATOMIC_ACQUIRE) >=
			  tap->tail + launcher->memory.ring_bytes - RING_SLACK_BYTES;
	while (tap->tail - pass.start <= pass.mask && take_next(&pass)) {
		if (tap->tail - released >= RELEASE_BYTES)
			release(pass.ring, released = tap->tail);
	}
	if (tap->tail != released)
		release(pass.ring, tap->tail);
	if (lost > tap->lost)
		recorder_lost(&launcher->recorder, tap->pid, lost - tap->lost);
	tap->lost = lost;
}

static void name_thread(struct launcher *launcher, struct tap *tap, const char *name)
{
	if (strcmp(tap->name, name) == 0)
		return;
	memcpy(tap->name, name, sizeof(tap->name));
	recorder_name_thread(&launcher->recorder, tap->pid, tap->tid, tap->name);
}

static void close_tap(struct launcher *launcher, uint32_t index, bool is_gone)
{
	struct ring *ring = &launcher->recorder.session->rings[index];
	struct memory *memory = &launcher->memory;
	struct tap *tap = &launcher->taps[index];

	drain(launcher, index, is_gone);
	offer_probes(launcher, tap, NULL, 0);
	tap->is_open = false;
	if (!is_gone)
		return;
	recorder_emit(&launcher->recorder,
		      &(struct event){ .type = EVENT_GONE, .pid = tap->pid, .tid = tap->tid });
	fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  sizeof(struct session) + index * memory->ring_bytes, memory->ring_bytes);
	ring->stalled_at = ring->lost = ring->tail = ring->waiting = 0;
	__atomic_store_n(&ring->state, RING_FREE, __ATOMIC_RELEASE);
}

static uint32_t rings_used(const struct launcher *launcher)
{
	return MIN(launcher->recorder.session->rings_used, SESSION_RINGS);
}

static void open_tap(struct launcher *launcher, uint32_t index)
{
	const struct ring *ring = &launcher->recorder.session->rings[index];
	const struct memory *memory = &launcher->memory;
	struct tap *tap = &launcher->taps[index];
	char name[sizeof(tap->name)] = "";

	/* A thread takes a second ring only by running another program. */
	for (uint32_t i = 0; i < rings_used(launcher) && !ring->foreign; i++) {
		const struct tap *other = &launcher->taps[i];

		if (other->is_open && !other->is_foreign && other->tid == ring->tid)
			close_tap(launcher, i, true);
	}
	*tap = (struct tap){
		.cells = tap->cells ?:
				 mmap(NULL, memory->ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
				      memory->fd,
				      sizeof(struct session) + index * memory->ring_bytes),
		.is_open = true,
		.is_foreign = ring->foreign,
		.pid = ring->pid,
		.tid = ring->tid,
	};
	if (tap->cells == MAP_FAILED)
		out_of_memory();
	memcpy(name, ring->name, sizeof(name) - 1);
	name_thread(launcher, tap, name);
}

static int by_serial(const void *a, const void *b, void *serials)
{
	const uint64_t *serial = serials;

	return (serial[*(const uint32_t *)a] > serial[*(const uint32_t *)b]) -
	       (serial[*(const uint32_t *)a] < serial[*(const uint32_t *)b]);
}

static void open_new_taps(struct launcher *launcher)
{
	const struct ring *rings = launcher->recorder.session->rings;
	uint64_t serials[SESSION_RINGS];
	uint32_t fresh[SESSION_RINGS];
	size_t count = 0;

	for (uint32_t i = 0; i < rings_used(launcher); i++) {
		if (launcher->taps[i].is_open ||
		    __atomic_load_n(&rings[i].state, __ATOMIC_ACQUIRE) != RING_LIVE)
			continue;
		serials[i] = rings[i].serial;
		fresh[count++] = i;
	}
	qsort_r(fresh, count, sizeof(*fresh), by_serial, serials);
	for (size_t i = 0; i < count; i++)
		open_tap(launcher, fresh[i]);
}

static bool has_exited(const struct tap *tap)
{
	return !tap->is_foreign && tgkill(tap->pid, tap->tid, 0) && errno == ESRCH;
}

void rings_drain(struct launcher *launcher, bool sweep)
{
	struct session *session = launcher->recorder.session;
	bool wanted = __atomic_load_n(&session->rings_wanted, __ATOMIC_ACQUIRE);
	uint64_t lost = session->lost;

	tsc_sync(&launcher->tsc);
	open_new_taps(launcher);
	for (uint32_t i = 0; i < rings_used(launcher); i++) {
		struct tap *tap = &launcher->taps[i];
		uint64_t tail = tap->tail;
		char name[sizeof(tap->name)];

		if (!tap->is_open)
			continue;
		if ((sweep || wanted) && has_exited(tap)) {
			close_tap(launcher, i, true);
			continue;
		}
		drain(launcher, i, false);
		if (sweep && tap->tail != tail && !tap->is_foreign &&
		    thread_name(tap->pid, tap->tid, name))
			name_thread(launcher, tap, name);
	}
	if (wanted) {
		__atomic_store_n(&session->rings_wanted, 0, __ATOMIC_RELEASE);
		futex_wake(&session->rings_wanted);
	}
	if (lost > launcher->lost_without_ring)
		recorder_lost(&launcher->recorder, 0, lost - launcher->lost_without_ring);
	launcher->lost_without_ring = lost;
}

void rings_finish(struct launcher *launcher)
{
	rings_drain(launcher, true);
	for (uint32_t i = 0; i < SESSION_RINGS; i++) {
		struct tap *tap = &launcher->taps[i];

		if (tap->is_open)
			close_tap(launcher, i, false);
		if (tap->cells)
			munmap(tap->cells, launcher->memory.ring_bytes);
	}
}
