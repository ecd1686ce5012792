/* SPDX-License-Identifier: MIT */
/* The way to asicmon.ko. Listing needs the host's lock; the rest needs none. */
#ifndef LIB_MODULE_H
#define LIB_MODULE_H

#include "host.h"

#define MODULE_DEVICE_PATH "/dev/asicmon"

/* NULL if the module is not loaded, or is out of this process's reach. */
struct module_link *module_open(void);
void module_close(struct module_link *module);
/* For ioctls that leave nothing behind in the open file. */
int module_fd(const struct module_link *module);

int module_list(struct module_link *module, struct origin_list *list);
int module_map(struct module_link *module, uint64_t handle, enum asicmon_section_kind kind,
	       struct section **section);

bool module_may_publish(struct module_link *module);
int module_adopt(struct module_link *module, const struct asicmon_device_info *info, __u64 *handle);
int module_add_child(struct module_link *module, uint64_t parent, const char id[ASICMON_ID_SIZE],
		     __u64 *handle);
int module_remove_child(struct module_link *module, uint64_t parent,
			const char id[ASICMON_ID_SIZE]);
int module_identify(struct module_link *module, uint64_t handle,
		    const char uuid[ASICMON_UUID_SIZE]);
int module_create_section(struct module_link *module, uint64_t handle,
			  const struct section_contents *contents);
int module_publish(struct module_link *module, uint64_t handle,
		   const struct asicmon_record *records, uint32_t count);

#endif
