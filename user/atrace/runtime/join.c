// SPDX-License-Identifier: MIT
/* Finding the launcher's memory, from the environment or by invitation. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "atrace/runtime/state.h"

struct invitation atrace_rt_invitation;
struct process_state process;

static bool environment_read;

/* The launcher may be long gone, and its pid another's: open nothing but its memory. */
static bool find_memory(const char *words, char *path)
{
	size_t pid = strspn(words, "0123456789"), fd;
	char target[96] = "";
	const char *cookie;
	char *end;

	if (words[pid] != ':' || pid > 10)
		return false;
	fd = strspn(words + pid + 1, "0123456789");
	cookie = words + pid + 1 + fd;
	if (*cookie++ != ':' || fd > 10)
		return false;
	end = mempcpy(stpcpy(path, "/proc/"), words, pid);
	*(char *)mempcpy(stpcpy(end, "/fd/"), words + pid + 1, fd) = '\0';
	SYSCALL(SYS_readlinkat, AT_FDCWD, path, target, sizeof(target) - 1);
	return strncmp(target, "/memfd:" SESSION_NAME, strlen("/memfd:" SESSION_NAME)) == 0 &&
	       strstr(target, cookie);
}

static struct session *map_session(const char *path)
{
	long fd = SYSCALL(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC), address;
	struct session *session;

	if (fd < 0)
		return NULL;
	address = SYSCALL(SYS_mmap, NULL, sizeof(*session), PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	SYSCALL(SYS_close, fd);
	if (address < 0)
		return NULL;
	session = (struct session *)address;
	SYSCALL(SYS_madvise, session, sizeof(*session), MADV_DONTDUMP);
	if (session->layout == SESSION_LAYOUT)
		return session;
	SYSCALL(SYS_munmap, session, sizeof(*session));
	return NULL;
}

static bool join(const char *words)
{
	char path[sizeof(process.path)];
	struct session *session = find_memory(words, path) ? map_session(path) : NULL;

	if (!session)
		return false;
	memset(process.rings, 0, sizeof(process.rings));
	memset(process.names, 0, sizeof(process.names));
	memcpy(process.path, path, sizeof(path));
	process.region_end = label_intern(&session->labels, LABEL_REGION, "region", "");
	process.step_end = label_intern(&session->labels, LABEL_STEP, "step", "");
	process.owner = SYSCALL(SYS_getpid);
	process.session = session;
	return true;
}

/* Threads that come while one is joining record nothing, rather than wait. */
struct session *session_join(void)
{
	uint32_t gate = GATE_INVITED;
	bool joined;

	if (!__atomic_compare_exchange_n(&atrace_rt_invitation.gate, &gate, GATE_JOINING, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
		return gate == GATE_OPEN ? process.session : NULL;
	joined = join(atrace_rt_invitation.session);
	__atomic_store_n(&atrace_rt_invitation.gate, joined ? GATE_OPEN : GATE_SHUT,
			 __ATOMIC_RELEASE);
	return joined ? process.session : NULL;
}

void thread_enter(struct session *session)
{
	struct thread_buffer old = atrace_rt_thread;

	forget_ring();
	thread.session = session;
	if (old.cells)
		SYSCALL(SYS_munmap, old.cells, old.mask + 1);
}

/* Another library's constructor may need this before ours has had its turn. */
__attribute__((constructor)) static void read_environment(void)
{
	const char *words;

	if (__atomic_exchange_n(&environment_read, true, __ATOMIC_RELAXED))
		return;
	pthread_atfork(NULL, NULL, atrace_rt_forked);
	words = secure_getenv(SESSION_VARIABLE);
	if (words && join(words))
		__atomic_store_n(&atrace_rt_invitation.gate, GATE_OPEN, __ATOMIC_RELEASE);
}

bool atrace_rt_attached(void)
{
	if (!environment_read)
		read_environment();
	return current_session();
}
