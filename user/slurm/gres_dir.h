/* SPDX-License-Identifier: MIT */
/*
 * The folder that `asicmon slurm gres` writes and the plugin reads.
 *
 *   tile/N, device/N  What Slurm's index N of that resource stands for, as one line:
 *                     "sim0/2 sim" or "0000:03:00.0 amdgpu". The second word is its Type.
 *   variables         Lines of "DEVICE NAME=VALUE", for vendors' runtimes.
 */
#ifndef SLURM_GRES_DIR_H
#define SLURM_GRES_DIR_H

#define GRES_DEFAULT_DIR "/etc/asicmon/gres"
#define GRES_TILE "tile"
#define GRES_DEVICE "device"
#define GRES_VARIABLES "variables"
/* Slurm's limit for each resource that has files. */
#define GRES_MAX_UNITS 1024

#endif
