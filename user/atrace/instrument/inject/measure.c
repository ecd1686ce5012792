// SPDX-License-Identifier: MIT
/* This runs inside a probe: it calls nothing in libc, and is compiled to use no vector register. */
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "atrace/instrument/counters.h"
#include "atrace/instrument/inject/inject.h"
#include "atrace/runtime/runtime.h"

#define COUNTERS (MEASURES - MEASURE_INSTRUCTIONS)

typedef const volatile struct perf_event_mmap_page counter_page;

/* A ring that is used again shows that its last thread has gone, and its counters can. */
struct counters {
	const char *ring;
	long pid;
	counter_page *pages[COUNTERS];
};

unsigned int measures;

static struct counters all_counters[SESSION_RINGS];
static __thread struct counters *own_counters __attribute__((tls_model("initial-exec")));

static long system_call(long number, long a, long b, long c, long d, long e)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/* The mapping keeps the counter alive, so the program never sees a descriptor of ours. */
static counter_page *open_counter(enum measure measure)
{
	long fd = system_call(SYS_perf_event_open, (long)counter_attributes(measure), 0, -1, -1,
			      PERF_FLAG_FD_CLOEXEC);
	long page;

	if (fd < 0)
		return NULL;
	page = system_call(SYS_mmap, 0, PAGE_BYTES, PROT_READ, MAP_SHARED, fd);
	system_call(SYS_close, fd, 0, 0, 0, 0);
	return page < 0 ? NULL : (counter_page *)page;
}

static struct counters *open_counters(const char *ring)
{
	long pid = system_call(SYS_getpid, 0, 0, 0, 0, 0);

	for (struct counters *at = all_counters; at < all_counters + SESSION_RINGS; at++) {
		const char *found = __sync_val_compare_and_swap(&at->ring, NULL, ring);

		if (found && found != ring)
			continue;
		for (int i = 0; i < COUNTERS; i++) {
			/* A fork does not copy these mappings. */
			if (at->pages[i] && at->pid == pid)
				system_call(SYS_munmap, (long)at->pages[i], PAGE_BYTES, 0, 0, 0);
			at->pages[i] = NULL;
			if (measures & 1 << (MEASURE_INSTRUCTIONS + i))
				at->pages[i] = open_counter(MEASURE_INSTRUCTIONS + i);
		}
		at->pid = pid;
		return at;
	}
	return NULL;
}

/* As perf_event_open(2) prescribes. */
static uint64_t read_counter(counter_page *page)
{
	uint32_t sequence, index;
	uint64_t count;

	do {
		sequence = page->lock;
		index = page->index;
		count = page->offset;
		if (index && page->cap_user_rdpmc) {
			unsigned int unused = 64 - page->pmc_width;

			count += (int64_t)(__builtin_ia32_rdpmc(index - 1) << unused) >> unused;
		}
	} while (page->lock != sequence);
	return count;
}

static void read_counters(uint64_t *readings)
{
	if (!own_counters || own_counters->ring != atrace_rt_thread.cells)
		own_counters = open_counters(atrace_rt_thread.cells);
	for (int i = 0; i < COUNTERS; i++) {
		counter_page *page = own_counters ? own_counters->pages[i] : NULL;

		readings[MEASURE_INSTRUCTIONS + i] = page ? read_counter(page) : 0;
	}
}

static void read_measures(uint64_t *readings)
{
	struct timespec time = { 0 };
	struct rusage usage;

	usage.ru_maxrss = usage.ru_minflt = usage.ru_majflt = 0;
	if (measures & 1 << MEASURE_CPU)
		system_call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, (long)&time, 0, 0, 0);
	if (measures & (1 << MEASURE_MEMORY | 1 << MEASURE_PAGE_FAULTS))
		system_call(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0, 0);
	if (measures >> MEASURE_INSTRUCTIONS)
		read_counters(readings);
	readings[MEASURE_CPU] = time.tv_sec * 1000000000 + time.tv_nsec;
	readings[MEASURE_MEMORY] = usage.ru_maxrss * 1024;
	readings[MEASURE_PAGE_FAULTS] = usage.ru_minflt + usage.ru_majflt;
}

static void put_cell(uint64_t position, uint64_t time, uint32_t tag, uint32_t data)
{
	struct cell *cell = (void *)(atrace_rt_thread.cells + (position & atrace_rt_thread.mask));

	cell->time = time;
	cell->data = data;
	__atomic_store_n(&cell->tag, tag, __ATOMIC_RELEASE);
}

/* Else the ring's own pages would be charged to whichever calls first wrote to them. */
static void touch_ring(void)
{
	static __thread const char *touched __attribute__((tls_model("initial-exec")));

	if (touched == atrace_rt_thread.cells)
		return;
	touched = atrace_rt_thread.cells;
	system_call(SYS_madvise, (long)touched, atrace_rt_thread.mask + 1, MADV_POPULATE_WRITE, 0,
		    0);
}

void measure_and_record(uint32_t tag, uint32_t sp)
{
	uint64_t readings[MEASURES], position = sizeof(struct cell), time;

	if (!probe_has_room())
		return;
	if (measures & (1 << MEASURE_MEMORY | 1 << MEASURE_PAGE_FAULTS))
		touch_ring();
	read_measures(readings);
	time = __builtin_ia32_rdtsc();
	for (unsigned int left = measures; left; left &= left - 1)
		position += sizeof(struct cell);
	__asm__ volatile("xadd %0, %1" : "+r"(position), "+m"(atrace_rt_thread.head) : : "memory");
	for_each_measure(measure, measures) {
		put_cell(position, time,
			 CELL_ENTER | SITE_READING | measure << READING_SHIFT |
				 (readings[measure] & READING_MASK) >> 32,
			 readings[measure]);
		position += sizeof(struct cell);
	}
	put_cell(position, time, tag, sp);
}
