// SPDX-License-Identifier: MIT
#include "atrace/record/sample/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "atrace/record/privilege.h"
#include "common/array.h"

/* For each processor. Any user may lock the least; more takes the launcher through a delay. */
#define MOST_BUFFER_BYTES (8 << 20)
#define LEAST_BUFFER_BYTES (512 << 10)
#define ALL_BUFFERS_BYTES (128 << 20)
/* Each sample takes room for a whole stack, so small buffers get shorter ones. */
#define USUAL_STACK_BYTES (32 << 10)
#define LEAST_SAMPLES 32

#ifdef __x86_64__
/* perf's ax to ip, and r8 to r15; then the DWARF number of each. */
#define REGISTER_MASK 0xff01ff
static const uint8_t register_numbers[] = {
	0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
};
#else
/* On arm64 the pc alone, which names the innermost function. */
#define REGISTER_MASK (UINT64_C(1) << 32)
static const uint8_t register_numbers[] = { REGISTER_PC };
#endif

static size_t choose_buffer_bytes(size_t processors)
{
	size_t bytes = MOST_BUFFER_BYTES, allowed = ALL_BUFFERS_BYTES;
	struct rlimit limit;

	if (geteuid() && getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
		allowed = MIN(allowed, limit.rlim_cur);
	while (bytes > LEAST_BUFFER_BYTES && bytes * processors > allowed)
		bytes /= 2;
	return bytes;
}

void perf_init(struct perf *perf, const struct perf_options *options)
{
	for (int cpu = get_nprocs_conf(); cpu > 0; cpu--)
		*vector_add(&perf->buffers) = (struct perf_buffer){ .fd = -1 };
	perf->buffer_bytes = choose_buffer_bytes(perf->buffers.count);
	perf->attr = (struct perf_event_attr){
		.size = sizeof(perf->attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = options->period_ns,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.read_format = PERF_FORMAT_LOST,
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user =
			options->stack_bytes ?:
				MIN(USUAL_STACK_BYTES, perf->buffer_bytes / LEAST_SAMPLES),
		.sample_id_all = 1,
		.disabled = 1,
		.enable_on_exec = options->from_exec,
		.inherit = 1,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.context_switch = options->switches,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = perf->buffer_bytes / 3,
	};
}

static int open_event(struct perf *perf, pid_t tid, int cpu)
{
	int fd = syscall(SYS_perf_event_open, &perf->attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EINVAL && perf->attr.read_format) /* before Linux 6.0 */
		perf->attr.read_format = 0;
	else if ((errno == EACCES || errno == EPERM) && !perf->attr.exclude_kernel)
		perf->attr.exclude_kernel = 1; /* time in the kernel is for the privileged */
	else
		return -errno;
	return open_event(perf, tid, cpu);
}

static int map_buffer(struct perf *perf, struct perf_buffer *buffer, int fd)
{
	for (size_t bytes = perf->buffer_bytes; bytes >= LEAST_BUFFER_BYTES / 4; bytes /= 2) {
		void *page = mmap(NULL, getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
				  fd, 0);

		if (page != MAP_FAILED) {
			*buffer = (struct perf_buffer){ .fd = fd, .page = page };
			return 0;
		}
	}
	return -ENOBUFS;
}

int perf_follow(struct perf *perf, struct recorder *recorder, pid_t tid)
{
	vector_for_each(buffer, &perf->buffers) {
		int fd = open_event(perf, tid, buffer - perf->buffers.at);

		if (fd == -ENODEV) /* the processor is offline */
			continue;
		if (fd < 0)
			return fd;
		/* Only now is the answer good for ever: a later set-id exec ends the event. */
		if (!perf->attr.enable_on_exec && !privilege_covers(tid)) {
			close(fd);
			return -EXDEV;
		}
		*vector_add(&perf->fds) = fd;
		if (buffer->page) {
			if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd))
				return -errno;
		} else if (map_buffer(perf, buffer, fd)) {
			return -ENOBUFS;
		} else {
			recorder_watch(recorder, fd);
		}
		if (!perf->attr.enable_on_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
			return -errno;
	}
	return 0;
}

static const void *byte_at(const struct perf_buffer *buffer, uint64_t position)
{
	const struct perf_event_mmap_page *page = buffer->page;

	return (const char *)page + page->data_offset + (position & (page->data_size - 1));
}

/* A sample opens with its origin, and any other record ends with it. */
static uint64_t origin_offset(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE ? sizeof(*record) :
						    record->size - sizeof(struct perf_origin);
}

static void gather(struct perf *perf, struct perf_buffer *buffer, int64_t until)
{
	uint64_t head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);

	while (buffer->tail < head) {
		const struct perf_event_header *record = byte_at(buffer, buffer->tail);
		const int64_t *time = byte_at(buffer, buffer->tail + origin_offset(record) +
							      offsetof(struct perf_origin, time));

		if (*time > until)
			break;
		*vector_add(&perf->entries) =
			(struct perf_entry){ *time, buffer->tail, buffer - perf->buffers.at };
		buffer->tail += record->size;
	}
}

static const struct perf_event_header *in_one_piece(struct perf *perf,
						    const struct perf_entry *entry)
{
	const struct perf_buffer *buffer = &perf->buffers.at[entry->buffer];
	const struct perf_event_header *record = byte_at(buffer, entry->position);
	size_t before_end = buffer->page->data_size - entry->position % buffer->page->data_size;

	if (record->size <= before_end)
		return record;
	memcpy(mempcpy(perf->whole, record, before_end), byte_at(buffer, 0),
	       record->size - before_end);
	return (const struct perf_event_header *)perf->whole;
}

static int by_time(const void *first, const void *second)
{
	const struct perf_entry *a = first, *b = second;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

/* A library may be mapped on one processor and sampled on another, so the buffers are merged. */
void perf_drain(struct perf *perf, int64_t until, perf_handler *handle)
{
	perf->entries.count = 0;
	vector_for_each(buffer, &perf->buffers) {
		if (buffer->page)
			gather(perf, buffer, until);
	}
	if (!perf->entries.count)
		return;
	qsort(perf->entries.at, perf->entries.count, sizeof(*perf->entries.at), by_time);
	vector_for_each(entry, &perf->entries) {
		const struct perf_event_header *record = in_one_piece(perf, entry);

		handle(record, (const void *)((const char *)record + origin_offset(record)));
	}
	vector_for_each(buffer, &perf->buffers) {
		if (buffer->page)
			__atomic_store_n(&buffer->page->data_tail, buffer->tail, __ATOMIC_RELEASE);
	}
}

uint64_t perf_lost(const struct perf *perf)
{
	struct {
		uint64_t value, lost;
	} count;
	uint64_t lost = 0;

	vector_for_each(fd, &perf->fds) {
		if (read(*fd, &count, sizeof(count)) == sizeof(count))
			lost += count.lost;
	}
	return lost;
}

void perf_close(struct perf *perf)
{
	vector_for_each(buffer, &perf->buffers) {
		if (buffer->page)
			munmap(buffer->page, buffer->page->data_offset + buffer->page->data_size);
	}
	vector_for_each(fd, &perf->fds)
		close(*fd);
	free(perf->buffers.at);
	free(perf->fds.at);
	free(perf->entries.at);
	memset(perf, 0, offsetof(struct perf, whole));
}

bool perf_read_sample(const struct perf_event_header *record, struct registers *registers,
		      struct stack *stack)
{
	const uint64_t *words = (const uint64_t *)((const struct perf_origin *)(record + 1) + 1);
	uint64_t room;

	if (*words++ == PERF_SAMPLE_REGS_ABI_NONE)
		return false;
	*registers = (struct registers){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(register_numbers); i++) {
		registers->values[register_numbers[i]] = *words++;
		registers->known |= 1U << register_numbers[i];
	}
	room = *words++;
	*stack = (struct stack){
		.start = registers->values[REGISTER_SP],
		.bytes = (const uint8_t *)words,
		.size = room ? words[room / sizeof(*words)] : 0,
	};
	return true;
}
