// SPDX-License-Identifier: MIT
/* Control flow that breaks tracers, in C. */
#include <dlfcn.h>
#include <errno.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenes.h"

static char **arguments;

APART static long leaf(long n)
{
	return n * 3 + 1;
}

static long leaves(long count)
{
	long sum = 0;

	for (long i = 0; i < count; i++)
		sum += leaf(i);
	return sum;
}

static jmp_buf escape;

APART static long dive(long depth)
{
	if (!depth)
		longjmp(escape, 1);
	depth = depth < 0 ? depth : dive(depth - 1);
	HOLD(depth);
	return depth;
}

APART static long catcher(long n)
{
	if (!setjmp(escape))
		dive(3);
	n = leaf(n);
	HOLD(n);
	return n;
}

static long play_longjmp(void)
{
	long sum = 0;

	for (int i = 0; i < 100; i++)
		sum += catcher(i);
	return sum;
}

static ucontext_t scheduler, fibers[3];
static long fiber_sum;

APART static void pass(ucontext_t *from, ucontext_t *to)
{
	fiber_sum += swapcontext(from, to);
}

APART static void fiber(int id)
{
	for (int i = 0; i < 10; i++) {
		fiber_sum += leaf(id + i);
		pass(&fibers[id], &scheduler);
	}
}

/* One stack lies just above the scheduler's frame, and two lie next to each other far away. */
static long play_fibers(void)
{
	static char far[2][1 << 15];
	char near[1 << 15];

	for (int id = 0; id < 3; id++) {
		getcontext(&fibers[id]);
		fibers[id].uc_stack = (stack_t){ id < 2 ? far[id] : near, 0, sizeof(near) };
		fibers[id].uc_link = &scheduler;
		makecontext(&fibers[id], (void (*)(void))fiber, 1, id);
	}
	for (int turn = 0; turn < 33; turn++)
		pass(&scheduler, &fibers[turn % 3]);
	return fiber_sum;
}

static volatile long ticks;

APART static void on_tick(int number)
{
	ticks += leaf(number) > 0;
}

/* Prints how many calls of leaf() there were, which differs from run to run. */
static long play_timer(void)
{
	static char stack[1 << 16];
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_ONSTACK };
	long calls = 0;

	sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL);
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
	for (; ticks < 300; calls += 100)
		leaves(100);
	sigemptyset(&action.sa_mask);
	sigaddset(&action.sa_mask, SIGALRM);
	sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
	return calls + ticks;
}

APART __attribute__((target("avx"))) static __m256d blend(__m256d a, __m256d b, __m256d c)
{
	return a * b + c;
}

/* Long enough to fill the buffer, so that the probe takes its slow path with these live. */
__attribute__((target("avx"))) static long play_vectors(void)
{
	__m256d sum = { 0, 1, 2, 3 };

	for (int i = 0; i < 50000; i++)
		sum = blend((__m256d){ 1, 2, 3, 4 }, _mm256_set1_pd(i), sum);
	return sum[0] + 3 * sum[1] + 5 * sum[2] + 7 * sum[3];
}

APART __attribute__((section("far"))) static long odd(long n);

APART static long even(long n)
{
	return n ? odd(n - 1) : 1;
}

static long (*volatile next_even)(long) = even;

APART static long odd(long n)
{
	return n ? next_even(n - 1) : 0;
}

static long play_tail_calls(void)
{
	return even(1000);
}

APART static long choose(long n, long m)
{
	switch (n) {
	case 0:
		return m + 7;
	case 1:
		return m * m;
	case 2:
		return leaf(m);
	case 3:
		return m << 4;
	case 4:
		return m ^ 0x55;
	case 5:
		return m / 3;
	case 6:
		return -m;
	default:
		return 0;
	}
}

APART static long interpret(const char *code)
{
	static const void *const labels[] = { &&stop, &&add, &&twice };
	long value = 0;

	goto *labels[(int)*code++];
add:
	value += 3;
	goto *labels[(int)*code++];
twice:
	value *= 2;
	goto *labels[(int)*code++];
stop:
	return value;
}

static long play_tables(void)
{
	long sum = interpret("\1\2\2\1");

	for (int i = 0; i < 80; i++)
		sum += choose(i % 8, i);
	return sum;
}

APART __attribute__((cold)) static long seldom(long n)
{
	return n - 1;
}

APART static long with_cold_part(long n)
{
	long kept = leaf(n);

	if (n % 10 == 0) {
		kept += seldom(kept);
		if (n % 20 == 0)
			return seldom(kept) * n;
	}
	return kept + leaf(kept);
}

static long play_cold(void)
{
	long sum = 0;

	for (int i = 0; i < 100; i++)
		sum += with_cold_part(i);
	return sum;
}

APART static long nest(long rows, long columns)
{
	long sum = 0;

	for (long row = 0; row < rows; row++) {
		HOLD(row);
		HOLD(columns); /* or GCC 14 adds a loop for rows that have none */
		for (long column = 0; column < columns; column++) {
			sum += leaf(column);
			HOLD(column);
			if (sum > 100000)
				return -1;
		}
	}
	return sum;
}

static long play_loops(void)
{
	return nest(7, 5) + nest(3, 1000);
}

static void *worker(void *count)
{
	return (void *)leaves((long)count);
}

static long play_threads(void)
{
	pthread_t threads[8];
	long sum = 0;
	void *part;

	for (int i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, worker, (void *)20000);
	for (int i = 0; i < 8; i++) {
		pthread_join(threads[i], &part);
		sum += (long)part;
	}
	return sum;
}

static long play_leaves(void)
{
	return leaves(1000);
}

static long play_children(void)
{
	long sum = leaves(1);

	if (!fork()) {
		leaves(10);
		execl(arguments[0], arguments[0], "leaves", NULL);
	}
	wait(NULL);
	return sum + leaves(100);
}

/* No handler of fork() runs, and both processes make their calls at the same time. */
static long play_clone(void)
{
	long sum = leaves(1), child = syscall(SYS_fork);

	sum += leaves(child ? 30000 : 20000);
	if (!child)
		_exit(0);
	wait(NULL);
	return sum;
}

/* The first call of leaf() in this thread is the child's. */
static long play_vfork(void)
{
	if (!vfork()) { /* NOLINT: programs do this */
		leaves(10); /* NOLINT */
		execl(arguments[0], arguments[0], "leaves", NULL);
		_exit(1);
	}
	wait(NULL);
	return leaves(30000);
}

static long play_dlopen(void)
{
	long sum = 0;

	for (int i = 0; i < 3; i++) {
		void *library = dlopen(arguments[2], RTLD_NOW);

		sum += ((long (*)(long))dlsym(library, "plugin_work"))(i);
		dlclose(library);
	}
	return sum;
}

static long play_crash(void)
{
	leaves(1000);
	return raise(SIGKILL);
}

APART static void nap(long ms)
{
	struct timespec left = { 0, ms * 1000000 };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

APART static long spin(long ms)
{
	clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);
	long sum = 0;

	while (clock() < end) {
		for (int i = 0; i < 10000; i++)
			HOLD(sum);
	}
	return sum;
}

APART static void touch(size_t size)
{
	char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += 4096)
		memory[at] = 1;
}

static long play_resources(void)
{
	for (int i = 0; i < 20; i++)
		nap(i == 12 ? 200 : 0);
	touch(64 << 20);
	return spin(50);
}

/* For each line that it reads, makes 100 calls and says so. */
static long play_served(void)
{
	char line[16];

	while (fgets(line, sizeof(line), stdin)) {
		printf("%ld\n", leaves(100));
		fflush(stdout);
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "longjmp", play_longjmp },
		{ "fibers", play_fibers },
		{ "timer", play_timer },
		{ "vectors", play_vectors },
		{ "tail-calls", play_tail_calls },
		{ "tables", play_tables },
		{ "cold", play_cold },
		{ "loops", play_loops },
		{ "threads", play_threads },
		{ "leaves", play_leaves },
		{ "children", play_children },
		{ "clone", play_clone },
		{ "vfork", play_vfork },
		{ "dlopen", play_dlopen },
		{ "crash", play_crash },
		{ "resources", play_resources },
		{ "served", play_served },
		{ 0 },
	};

	arguments = argv;
	return argc < 2 || play(scenes, argv[1]);
}
