/* SPDX-License-Identifier: MIT */
/* What a cgroup's path says of containers. Each function returns its buffer, filled or empty. */
#ifndef COMMON_CONTAINER_H
#define COMMON_CONTAINER_H

#define CONTAINER_ID_SIZE 65
#define POD_UID_SIZE 37

/* As Docker, containerd, CRI-O and Podman name it. The outermost, since it can name those within. */
const char *container_id(const char *cgroup, char id[CONTAINER_ID_SIZE]);
/* As the kubelet names it, under either of its cgroup drivers. */
const char *container_pod_uid(const char *cgroup, char uid[POD_UID_SIZE]);

#endif
