/* SPDX-License-Identifier: MIT */
/* Include this before a BPF skeleton: clang's analyser takes libbpf's functions to free nothing. */
#ifndef ATRACE_RECORD_SKELETON_H
#define ATRACE_RECORD_SKELETON_H

#include <bpf/libbpf.h>

#ifdef __clang_analyzer__
void destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton destroy_skeleton
#endif

#endif
