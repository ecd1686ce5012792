// SPDX-License-Identifier: MIT
#include "module.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "netlink.h"

/* Devices can change under a dump, and a section between finding and mapping it. */
#define MAX_ATTEMPTS 16

struct module_link {
	int fd;
	int family;
	struct nl_sock *socket; /* NULL after a failed request */
};

struct module_link *module_open(void)
{
	int fd = open(MODULE_DEVICE_PATH, O_RDONLY | O_CLOEXEC);
	struct module_link *module;

	if (fd < 0)
		return NULL;
	module = calloc(1, sizeof(*module));
	if (!module) {
		close(fd);
		return NULL;
	}
	module->fd = fd;
	return module;
}

void module_close(struct module_link *module)
{
	if (!module)
		return;
	nl_socket_free(module->socket);
	close(module->fd);
	free(module);
}

int module_fd(const struct module_link *module)
{
	return module->fd;
}

static int add_dumped_device(struct nl_msg *message, void *list)
{
	struct nlattr *attributes[ASICMON_A_MAX + 1];

	if (netlink_parse(message, attributes) || !attributes[ASICMON_A_HANDLE] ||
	    !attributes[ASICMON_A_ID])
		return NL_SKIP;
	if (origin_list_add(list, nla_get_string(attributes[ASICMON_A_ID]),
			    nla_get_u64(attributes[ASICMON_A_HANDLE]), 0))
		return -NLE_NOMEM;
	return NL_OK;
}

static int dump_devices(struct module_link *module, struct origin_list *list)
{
	int ret;

	if (!module->socket) {
		module->family = netlink_connect(&module->socket);
		if (module->family < 0)
			return module->family;
	}
	nl_socket_modify_cb(module->socket, NL_CB_VALID, NL_CB_CUSTOM, add_dumped_device, list);
	ret = genl_send_simple(module->socket, module->family, ASICMON_CMD_DEVICE_GET,
			       ASICMON_FAMILY_VERSION, NLM_F_DUMP);
	if (ret >= 0)
		ret = nl_recvmsgs_default(module->socket);
	if (ret >= 0)
		return 0;
	/* The rest of the reply may still be queued. */
	nl_socket_free(module->socket);
	module->socket = NULL;
	return netlink_errno(ret);
}

int module_list(struct module_link *module, struct origin_list *list)
{
	size_t start = list->count;
	int err = -EAGAIN;

	for (int attempt = 0; err == -EAGAIN && attempt < MAX_ATTEMPTS; attempt++) {
		list->count = start;
		err = dump_devices(module, list);
	}
	/* Under constant churn no dump is clean, yet each has every device that stayed. */
	return err == -EAGAIN ? 0 : err;
}

static int call(const struct module_link *module, unsigned long request, void *argument)
{
	return ioctl(module->fd, request, argument) < 0 ? -errno : 0;
}

int module_map(struct module_link *module, uint64_t handle, enum asicmon_section_kind kind,
	       struct section **section)
{
	int err = -ENOENT;

	for (int attempt = 0; err == -ENOENT && attempt < MAX_ATTEMPTS; attempt++) {
		struct asicmon_section_find find = { sizeof(find), .kind = kind, .handle = handle };

		err = call(module, ASICMON_SECTION_FIND, &find);
		if (err)
			return err;
		err = section_map(module->fd, find.out_offset, find.out_length, section);
	}
	return err;
}

/* No device has handle 0, so this changes nothing and shows only whether we may. */
bool module_may_publish(struct module_link *module)
{
	return module_publish(module, 0, NULL, 0) != -EPERM;
}

int module_adopt(struct module_link *module, const struct asicmon_device_info *info, __u64 *handle)
{
	struct asicmon_device_adopt adopt = { .size = sizeof(adopt) };
	int err;

	memcpy(adopt.bus, info->bus, sizeof(adopt.bus));
	memcpy(adopt.name, info->id, sizeof(adopt.name));
	err = call(module, ASICMON_DEVICE_ADOPT, &adopt);
	if (!err)
		*handle = adopt.out_handle;
	return err;
}

int module_add_child(struct module_link *module, uint64_t parent, const char id[ASICMON_ID_SIZE],
		     __u64 *handle)
{
	struct asicmon_device_child child = { .size = sizeof(child), .parent = parent };
	int err;

	memcpy(child.id, id, strlen(id));
	err = call(module, ASICMON_CHILD_ADD, &child);
	if (!err)
		*handle = child.out_handle;
	return err;
}

int module_remove_child(struct module_link *module, uint64_t parent, const char id[ASICMON_ID_SIZE])
{
	struct asicmon_device_child child = { .size = sizeof(child), .parent = parent };

	memcpy(child.id, id, strlen(id));
	return call(module, ASICMON_CHILD_REMOVE, &child);
}

int module_identify(struct module_link *module, uint64_t handle, const char uuid[ASICMON_UUID_SIZE])
{
	struct asicmon_device_identify identify = { .size = sizeof(identify), .handle = handle };

	memcpy(identify.uuid, uuid, sizeof(identify.uuid));
	return call(module, ASICMON_DEVICE_IDENTIFY, &identify);
}

int module_create_section(struct module_link *module, uint64_t handle,
			  const struct section_contents *contents)
{
	struct asicmon_section_create create = {
		.size = sizeof(create),
		.handle = handle,
		.descs = (uintptr_t)contents->descs,
		.metric_count = contents->metric_count,
		.tile_metric_count = contents->tile_metric_count,
	};

	return call(module, ASICMON_SECTION_CREATE, &create);
}

int module_publish(struct module_link *module, uint64_t handle,
		   const struct asicmon_record *records, uint32_t count)
{
	struct asicmon_section_publish publish = {
		.size = sizeof(publish),
		.record_count = count,
		.handle = handle,
		.records = (uintptr_t)records,
	};

	return call(module, ASICMON_SECTION_PUBLISH, &publish);
}
