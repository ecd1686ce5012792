# SPDX-License-Identifier: MIT
# Each check leaves a stamp, so only what changed is checked again. FILES narrows the checks.

ifneq ($(filter lint-files format,$(MAKECMDGOALS)),)
LINTED := $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(FILES)))
$(if $(LINTED),,$(error git lists no files to check))

with-interpreter = $(shell awk 'FNR == 1 && /^.!.*$(1)/ { print FILENAME } { nextfile }' $(LINTED))
stamps = $(patsubst %,$(O)/lint/%.$(1),$(2))

KERNEL_C := $(filter kmod/% tests/emulation/% tests/install/outside/%,$(filter %.c %.h,$(LINTED)))
USER_C := $(filter-out $(KERNEL_C),$(filter %.c %.h,$(LINTED)))
KSELFTEST_C := $(filter tests/kselftest/%,$(USER_C))
FORMATTED_C := $(filter-out $(KSELFTEST_C),$(USER_C))
SHELL_SCRIPTS := $(sort $(filter %.sh %.bash,$(LINTED)) $(call with-interpreter,sh$$))
PYTHON := $(sort $(filter %.py,$(LINTED)) $(call with-interpreter,python))
TYPED_PYTHON := $(filter-out tests/%,$(PYTHON))
endif

define check
	$(call announce,$(1))
	$(Q)$(2)
	@touch $@
endef

CHECKPATCH_FLAGS := --no-tree --strict --quiet --terse --no-summary --show-types --file
# Only the compat header may ask which kernel it is built for.
$(O)/lint/%compat.h.checkpatch: CHECKPATCH_FLAGS += --ignore LINUX_VERSION_CODE,CONSTANT_COMPARISON
# A list that its users expand cannot be put in parentheses.
$(O)/lint/%standard_metrics.h.checkpatch: CHECKPATCH_FLAGS += --ignore COMPLEX_MACRO,MACRO_ARG_REUSE
# Trace events have a layout of their own.
$(O)/lint/kmod/include/trace/%.checkpatch: CHECKPATCH_FLAGS += \
	--ignore OPEN_ENDED_LINE,PARENTHESIS_ALIGNMENT
# This advice names macros and functions that user space does not have.
$(O)/lint/tests/%.checkpatch: CHECKPATCH_FLAGS += --ignore CAMELCASE,BIT_MACRO,VOLATILE,SSCANF_TO_KSTRTO \
	--ignore PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,STRCPY,STRNCPY,NAKED_SSCANF

$(O)/lint/%.checkpatch: % scripts/make/lint.mk
	$(call check,PATCH,"$$(scripts/kernel-cache checkpatch)" $(CHECKPATCH_FLAGS) $<)

$(O)/lint/sparse-%: $(O)/kmod/%/built
	+$(call check,SPARSE,$(call kbuild,$(<D),C=2 CF=-Wsparse-error modules))

$(O)/lint/%.format: % .clang-format
	$(call check,FORMAT,clang-format --dry-run --Werror $<)

# The object stands for the headers that the file includes, and its rule records the flags.
.SECONDARY: $(call objects,$(filter %.c,$(USER_C))) $(KERNELS:%=$(O)/kmod/%/built)
$(O)/lint/%.c.tidy: %.c $(O)/obj/%.o .clang-tidy
	$(call check,TIDY,xargs -d '\n' -a $(O)/obj/$*.flags \
		clang-tidy --quiet $< -- -std=gnu11 -fno-caret-diagnostics)

$(O)/lint/%.shellcheck: %
	$(call check,SHELL,shellcheck --external-sources $<)

$(O)/lint/%.flake8: % .flake8
	$(call check,FLAKE8,/usr/bin/python3 -m flake8 $<)

# A node from elsewhere than Debian does not look where Debian keeps its modules.
$(O)/lint/%.eslint: % .eslintrc.json
	$(call check,ESLINT,NODE_PATH=/usr/share/nodejs eslint --format unix $<)

.PHONY: lint lint-files lint-spdx lint-mypy format
lint-spdx:
	$(Q)scripts/check-spdx $(LINTED)

lint-mypy:
	$(Q)/usr/bin/python3 -m mypy --strict --scripts-are-modules --no-error-summary \
		--cache-dir $(O)/lint/mypy $(TYPED_PYTHON)

lint-files: lint-spdx $(if $(TYPED_PYTHON),lint-mypy) \
	$(call stamps,format,$(FORMATTED_C)) \
	$(call stamps,shellcheck,$(SHELL_SCRIPTS)) \
	$(call stamps,flake8,$(PYTHON)) \
	$(call stamps,eslint,$(filter %.js,$(LINTED))) \
	$(call stamps,checkpatch,$(KERNEL_C) $(KSELFTEST_C)) \
	$(call stamps,tidy,$(filter %.c,$(USER_C))) \
	$(if $(filter %.c,$(KERNEL_C)),$(KERNELS:%=$(O)/lint/sparse-%))

lint:
	@scripts/deps user kernel test lint
	+@$(MAKE) $(PARALLEL) --silent --keep-going --output-sync lint-files
	@echo 'lint: clean'

format:
	$(if $(FORMATTED_C),$(Q)clang-format -i $(FORMATTED_C))
