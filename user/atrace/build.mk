# SPDX-License-Identifier: MIT
LIBATRACE_SOURCES := user/atrace/model/*.c user/atrace/formats/*.c user/atrace/analysis/*.c
LIBATRACE_SOURCES += user/atrace/export/*.c user/atrace/wire/*.c
LIBATRACE_CORE := $(O)/obj/libatrace-core.a
LIBATRACE_CORE_LIBS = $(call pkg-libs,zlib libzstd libprotobuf-c) -lm

ONNX_PROTO ?= /usr/include/onnx/onnx.proto

$(O)/gen/onnx.pb-c.c $(O)/gen/onnx.pb-c.h &: $(ONNX_PROTO)
	$(protoc)
$(O)/gen/perfetto.pb-c.c $(O)/gen/perfetto.pb-c.h &: user/atrace/export/perfetto.proto
	$(protoc)

define protoc
	$(call announce,PROTOC)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<
endef

$(O)/obj/gen/%.pb-c.o: $(O)/gen/%.pb-c.c
	$(compile)

$(O)/obj/user/atrace/formats/onnx.o: $(O)/gen/onnx.pb-c.h
$(O)/obj/user/atrace/export/perfetto.o: $(O)/gen/perfetto.pb-c.h

$(LIBATRACE_CORE): $(call objects,$(LIBATRACE_SOURCES)) \
		$(O)/obj/gen/onnx.pb-c.o $(O)/obj/gen/perfetto.pb-c.o
	$(archive)

$(O)/obj/user/atrace/report/assets.o: user/atrace/report/assets.S \
		$(wildcard $(addprefix user/atrace/report/*.,html css js))
	$(compile)

# What is loaded into other programs is never sanitized, since they are not.
injected-objects = $(patsubst %.c,$(O)/obj/injected/%.o,$(wildcard $(1)))
$(O)/obj/injected/%.o: SANITIZE_FLAGS :=
$(O)/obj/injected/%.o: %.c scripts/make/user.mk
	$(compile)

# $(eval $(call injected,NAME,SOURCES,LINK FLAGS)) makes lib/asicmon/libatrace-NAME.so.
INJECTED_FLAGS = -shared -L$(O)/lib -latrace -Wl,-z,nodelete,-rpath,'$$ORIGIN/..'
define injected
$(O)/lib/asicmon/libatrace-$(1).so: private SANITIZE_FLAGS :=
$(O)/lib/asicmon/libatrace-$(1).so: private OWN_FLAGS = $(3)
$(O)/lib/asicmon/libatrace-$(1).so: $(call injected-objects,$(2)) $(LIBATRACE)
	$$(call link,$$(INJECTED_FLAGS) $$(OWN_FLAGS))
USER_TARGETS += $(O)/lib/asicmon/libatrace-$(1).so
endef

LIBATRACE := $(O)/lib/libatrace.so

# The folders add to ATRACE_OBJECTS and ATRACE_LIBS.
ATRACE_OBJECTS := $(call objects,user/atrace/*.c user/atrace/report/*.c user/atrace/view/*.c \
	user/atrace/record/*.c user/atrace/record/*/*.c)
include $(wildcard user/atrace/*/build.mk user/atrace/record/*/build.mk)

$(O)/bin/atrace: $(ATRACE_OBJECTS) $(O)/obj/user/atrace/report/assets.o $(LIBATRACE_CORE) \
		$(LIBCOMMON)
	$(call link,$(ATRACE_LIBS) $(LIBATRACE_CORE_LIBS) $(call pkg-libs,libmicrohttpd))

USER_TARGETS += $(O)/bin/atrace
