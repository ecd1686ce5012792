// SPDX-License-Identifier: MIT
/* The memory shared with traced programs. It has no name in any folder, so nothing is left behind. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "atrace/record/launcher.h"

/* Above what atrace_correlation_new() returns, and the small numbers that programs choose. */
#define FIRST_CORRELATION (UINT64_C(1) << 62)

void futex_wake(void *futex)
{
	syscall(SYS_futex, futex, FUTEX_WAKE, INT_MAX);
}

/* A program may close any descriptor, so it rings a futex; this passes that on to the main loop. */
static void *answer_doorbell(void *context)
{
	struct launcher *launcher = context;
	uint32_t *doorbell = &launcher->recorder.session->doorbell;

	while (!__atomic_load_n(&launcher->memory.closing, __ATOMIC_ACQUIRE)) {
		if (__atomic_exchange_n(doorbell, 0, __ATOMIC_SEQ_CST))
			eventfd_write(launcher->memory.bell, 1);
		else
			syscall(SYS_futex, doorbell, FUTEX_WAIT, 0, NULL);
	}
	return NULL;
}

/* It is nearly all holes, but `ulimit -f` goes by its length. */
static int set_length(int fd, uint64_t length)
{
	struct rlimit limit;
	int error;

	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	error = ftruncate(fd, length) ? errno : 0;
	setrlimit(RLIMIT_FSIZE, &limit);
	return error;
}

static int create(struct memory *memory)
{
	uint64_t cookie = recorder_now();
	char name[32];
	int error;

	if (getrandom(&cookie, sizeof(cookie), GRND_NONBLOCK) < 0)
		cookie ^= getpid();
	(void)snprintf(name, sizeof(name), SESSION_NAME "%016" PRIx64, cookie);
	memory->fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (memory->fd < 0)
		return errno;
	error = set_length(memory->fd, sizeof(struct session) + SESSION_RINGS * memory->ring_bytes);
	if (error) {
		close(memory->fd);
		memory->fd = -1;
		return error;
	}
	fcntl(memory->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL);
	(void)snprintf(memory->words, sizeof(memory->words), "%d:%d:%016" PRIx64, getpid(),
		       memory->fd, cookie);
	return 0;
}

static struct session *map_session(int fd)
{
	void *session = mmap(NULL, sizeof(struct session), PROT_READ | PROT_WRITE,
			     fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (session == MAP_FAILED)
		out_of_memory();
	return session;
}

int memory_open(struct launcher *launcher)
{
	struct memory *memory = &launcher->memory;
	struct session *session;
	struct stat status;
	int error;

	memory->ring_bytes = launcher->options->buffer_bytes;
	memory->use_tsc = tsc_is_reliable();
	error = create(memory);
	session = launcher->recorder.session = map_session(memory->fd);
	session->layout = SESSION_LAYOUT;
	session->launcher = getpid();
	session->use_tsc = memory->use_tsc;
	session->ring_bytes = memory->ring_bytes;
	session->pid_namespace = stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
	session->correlation = FIRST_CORRELATION;
	label_table_init(&session->labels);

	memory->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (memory->bell >= 0)
		recorder_watch(&launcher->recorder, memory->bell);
	return error;
}

/* Without it, rings are still drained at every tick. */
void memory_start_porter(struct launcher *launcher)
{
	struct memory *memory = &launcher->memory;

	memory->has_porter = memory->bell >= 0 &&
			     pthread_create(&memory->porter, NULL, answer_doorbell, launcher) == 0;
}

void memory_close(struct launcher *launcher)
{
	struct session *session = launcher->recorder.session;
	struct memory *memory = &launcher->memory;

	keeper_stop(memory);
	if (memory->has_porter) {
		__atomic_store_n(&memory->closing, true, __ATOMIC_RELEASE);
		__atomic_store_n(&session->doorbell, 1, __ATOMIC_SEQ_CST);
		futex_wake(&session->doorbell);
		pthread_join(memory->porter, NULL);
	}
	if (memory->bell >= 0)
		close(memory->bell);
	munmap(session, sizeof(*session));
	if (memory->fd >= 0) {
		/* A program that lives on keeps its mappings; it need not keep their pages. */
		fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, sizeof(*session),
			  SESSION_RINGS * memory->ring_bytes);
		close(memory->fd);
	}
}
