// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "family.h"
#include "guest.h"
#include "ioctl_cases.h"
#include "pages.h"

#define CASE(name, type, admin) { #name, ASICMON_##name, sizeof(struct asicmon_##type), admin }

const struct ioctl_case ioctl_cases[] = {
	CASE(LEASE_ACQUIRE, lease_acquire, false),
	/* The lease is root's. */
	CASE(LEASE_OPEN, lease_ref, true),
	CASE(LEASE_REVOKE, lease_ref, true),
	CASE(LEASE_RELEASE, lease_ref, false),
	CASE(LEASE_GET, lease_get, false),
	CASE(LEDGER_GET, ledger_get, false),
	CASE(LEDGER_ACK, ledger_ack, true),
	CASE(QUOTA_SET, quota, true),
	CASE(QUOTA_GET, quota, false),
	CASE(GATE_SET, gate_set, true),
	CASE(GATE_ANSWER, gate_answer, true),
	CASE(DEVICE_VERDICT, device_verdict, true),
	CASE(DEVICE_RESET, device_service, true),
	CASE(DEVICE_TEST, device_service, true),
	CASE(CHILD_ADD, device_child, true),
	CASE(CHILD_REMOVE, device_child, true),
	{},
};

void scene_prepare(struct ioctl_scene *scene)
{
	sim_add(SCRATCH_NUMBER, 2);
	*scene = (struct ioctl_scene) {
		.fd = open_asicmon(),
		.lease = acquire_tile(SCRATCH, 0),
		.scratch = get_handle(SCRATCH),
		.gpu = adopt("pci", GPU),
		.name = { SCRATCH, 1 },
	};
	require(!set_gate(scene->fd, GPU, ASICMON_GATE_ON), "ASICMON_GATE_SET");
}

static void prepare_answer(struct ioctl_scene *scene, struct asicmon_gate_answer *answer)
{
	scene->requester = start_holder(&REQUEST(.names = NAMES({ GPU, WHOLE, 0 })));
	require(EVENTUALLY(find_lease(ASICMON_LEASE_PENDING)), "asking for a gated lease");
	answer->id = find_lease(ASICMON_LEASE_PENDING);
	answer->state = ASICMON_LEASE_PENDING;
	answer->refusal = ASICMON_REFUSAL_GATE_FAILED;
}

static void prepare_device_case(unsigned long command, struct ioctl_scene *scene,
				union ioctl_argument *args)
{
	switch (command) {
	case ASICMON_GATE_SET:
		args->gate.flags = ASICMON_GATE_ON;
		args->gate.handle = scene->gpu;
		break;
	case ASICMON_DEVICE_VERDICT:
		args->verdict.handle = scene->scratch;
		break;
	case ASICMON_DEVICE_RESET:
	case ASICMON_DEVICE_TEST:
		args->service.handle = scene->scratch;
		args->service.tile = 1;
		break;
	case ASICMON_CHILD_ADD:
	case ASICMON_CHILD_REMOVE:
		if (command == ASICMON_CHILD_REMOVE)
			require(!add_child(GPU, "part"), "ASICMON_CHILD_ADD");
		args->child.parent = scene->gpu;
		strcpy(args->child.id, "part");
		break;
	}
}

int case_prepare(const struct ioctl_case *which, struct ioctl_scene *scene,
		 union ioctl_argument *args)
{
	memset(args, 0, sizeof(*args));
	args->size = which->size;
	scene->spare_lease = -1;

	switch (which->command) {
	case ASICMON_LEASE_ACQUIRE:
		args->acquire.names = (uintptr_t)&scene->name;
		args->acquire.name_count = 1;
		break;
	case ASICMON_LEASE_OPEN:
		args->ref.id = id_of(scene->lease);
		break;
	case ASICMON_LEASE_REVOKE:
		scene->spare_lease = acquire_tile(SCRATCH, 1);
		args->ref.id = id_of(scene->spare_lease);
		break;
	case ASICMON_LEASE_RELEASE:
		scene->spare_lease = acquire_tile(SCRATCH, 1);
		return scene->spare_lease;
	case ASICMON_LEASE_GET:
		args->get.key = id_of(scene->lease);
		args->get.tiles = (uintptr_t)&scene->tile;
		args->get.tile_room = 1;
		args->get.tile_size = sizeof(scene->tile);
		break;
	case ASICMON_QUOTA_SET:
	case ASICMON_QUOTA_GET:
		args->quota.kind = ASICMON_QUOTA_USER;
		args->quota.id = 1001;
		break;
	case ASICMON_GATE_ANSWER:
		prepare_answer(scene, &args->answer);
		break;
	default:
		prepare_device_case(which->command, scene, args);
	}
	return scene->fd;
}

void case_finish(const struct ioctl_case *which, struct ioctl_scene *scene, int result)
{
	struct asicmon_device_child child = { sizeof(child), 0, scene->gpu, "part", 0 };

	if (result > 0)
		close(result);
	close(scene->spare_lease);
	if (which->command == ASICMON_GATE_ANSWER) {
		answer_gate(find_lease(ASICMON_LEASE_PENDING), ASICMON_LEASE_PENDING,
			    ASICMON_REFUSAL_GATE_FAILED);
		finish(scene->requester);
	}
	set_quota(ASICMON_QUOTA_USER, 1001, ASICMON_NO_QUOTA);
	call_once(ASICMON_CHILD_REMOVE, &child);
}
