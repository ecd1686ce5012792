// SPDX-License-Identifier: MIT
/*
 * fences NODE COUNT: puts fences on a buffer of the vgem driver, and waits for each while a child
 * signals it. The structures are those of the kernel's DRM headers, which the C library leaves out.
 */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct dumb_buffer {
	uint32_t height, width, bits_per_pixel, flags, handle, pitch;
	uint64_t size;
};

struct buffer_export {
	uint32_t handle, flags;
	int32_t fd;
};

struct fence_attach {
	uint32_t handle, writes, fence, pad;
};

struct fence_signal {
	uint32_t fence, flags;
};

#define CREATE_DUMB _IOWR('d', 0xb2, struct dumb_buffer)
#define EXPORT _IOWR('d', 0x2d, struct buffer_export)
#define ATTACH _IOWR('d', 0x41, struct fence_attach)
#define SIGNAL _IOW('d', 0x42, struct fence_signal)

static void call(int fd, unsigned long command, void *argument)
{
	if (ioctl(fd, command, argument))
		error(EXIT_FAILURE, errno, "ioctl %#lx", command);
}

static bool is_asleep(pid_t pid)
{
	char path[64], line[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file || !fgets(line, sizeof(line), file))
		error(EXIT_FAILURE, errno, "%s", path);
	fclose(file);
	return strstr(line, ") S ");
}

static void signal_when_awaited(int device, uint32_t fence)
{
	do
		usleep(2000);
	while (!is_asleep(getppid()));
	call(device, SIGNAL, &(struct fence_signal){ .fence = fence });
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	struct dumb_buffer buffer = { .height = 1, .width = 1024, .bits_per_pixel = 32 };
	struct buffer_export export = { 0 };
	int device = argc == 3 ? open(argv[1], O_RDWR) : -1;

	if (device < 0)
		error(2, errno, "usage: fences NODE COUNT");
	call(device, CREATE_DUMB, &buffer);
	export.handle = buffer.handle;
	call(device, EXPORT, &export);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		struct fence_attach attach = { .handle = buffer.handle, .writes = 1 };

		call(device, ATTACH, &attach);
		if (fork() == 0)
			signal_when_awaited(device, attach.fence);
		call(export.fd, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){ DMA_BUF_SYNC_READ });
		wait(NULL);
	}
	return EXIT_SUCCESS;
}
