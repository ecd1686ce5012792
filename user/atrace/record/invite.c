// SPDX-License-Identifier: MIT
/* With --pid, asks running programs that have libatrace to send their regions. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "atrace/record/family.h"
#include "atrace/record/launcher.h"
#include "atrace/record/privilege.h"
#include "atrace/record/sample/space.h"

struct guest {
	pid_t pid;
	int memory; /* /proc/PID/mem, which does not follow an exec or a reused pid */
	uint64_t address;
};

static struct {
	VECTOR(struct guest) guests;
	struct invitation invitation;
} host;

static uint64_t find_invitation(struct spaces *spaces, pid_t pid)
{
	struct space *space = space_of(spaces, pid);

	space_read(spaces, space);
	vector_for_each(mapping, &space->mappings) {
		uint64_t address;

		if (!starts_with(basename(mapping->module->path), "libatrace.so"))
			continue;
		space_find(space, mapping->start);
		address = module_variable(mapping->module, "atrace_rt_invitation",
					  sizeof(struct invitation));
		if (address)
			return mapping->start - mapping_address(mapping, mapping->start) + address;
	}
	return 0;
}

static void write_invitation(struct recorder *recorder, int guest_memory)
{
	struct memory *memory = &launcher_of(recorder)->memory;
	struct stat owner;

	if (privilege_hides_us() && fstat(guest_memory, &owner) == 0 && owner.st_uid)
		keeper_start(memory, owner.st_uid, owner.st_gid);
	memcpy(host.invitation.session, memory->words, sizeof(memory->words));
	host.invitation.gate = GATE_INVITED;
}

/* One that a launcher started has no invitation. One whose launcher was killed is free again. */
static bool is_taken(const struct invitation *found)
{
	pid_t launcher = strtol(found->session, NULL, 10);

	return found->gate != GATE_SHUT && (launcher <= 0 || !kill(launcher, 0) || errno != ESRCH);
}

static const char *invite(struct recorder *recorder, const struct guest *guest)
{
	const size_t words = offsetof(struct invitation, session);
	const struct invitation *ours = &host.invitation;
	struct invitation found;

	if (guest->memory < 0 || pread(guest->memory, &found, sizeof(found), guest->address) < 0)
		return "it takes the right to ptrace it";
	found.session[sizeof(found.session) - 1] = '\0';
	if (is_taken(&found))
		return "another atrace record has them";
	if (!ours->gate)
		write_invitation(recorder, guest->memory);
	if (pwrite(guest->memory, ours->session, sizeof(ours->session), guest->address + words) <
		    0 ||
	    pwrite(guest->memory, &ours->gate, sizeof(ours->gate), guest->address) < 0)
		return strerror(errno);
	return NULL;
}

static void consider(struct recorder *recorder, struct spaces *spaces, pid_t pid)
{
	struct guest guest = { .pid = pid };
	const char *refusal;
	char path[32];

	/* Opened first: if the address is of a later program, this reaches nothing. */
	(void)snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	guest.memory = open(path, O_RDWR | O_CLOEXEC);
	guest.address = find_invitation(spaces, pid);
	refusal = guest.address ? invite(recorder, &guest) : NULL;
	if (refusal)
		recorder_note(recorder, "the regions of process %d are missing: %s", pid, refusal);
	if (guest.address && !refusal)
		*vector_add(&host.guests) = guest;
	else if (guest.memory >= 0)
		close(guest.memory);
}

static void begin(struct recorder *recorder)
{
	struct spaces spaces = { 0 };
	struct family family;

	if (recorder->command || launcher_of(recorder)->memory.fd < 0)
		return;
	family_find(&family, recorder->pid);
	vector_for_each(thread, &family.threads) {
		if (thread->tid == thread->pid)
			consider(recorder, &spaces, thread->pid);
	}
	free(family.threads.at);
	spaces_free(&spaces);
}

static void dismiss(struct recorder *recorder, const struct guest *guest)
{
	const uint32_t shut = GATE_SHUT;
	uint32_t gate;

	if (pread(guest->memory, &gate, sizeof(gate), guest->address) == sizeof(gate) &&
	    pwrite(guest->memory, &shut, sizeof(shut), guest->address) > 0 && gate == GATE_SHUT)
		recorder_note(
			recorder,
			"the regions of process %d are missing: it cannot see atrace under /proc",
			guest->pid);
	close(guest->memory);
}

static void finish(struct recorder *recorder)
{
	vector_for_each(guest, &host.guests)
		dismiss(recorder, guest);
	free(host.guests.at);
}

const struct source invitation_source = {
	.begin = begin,
	.finish = finish,
};
