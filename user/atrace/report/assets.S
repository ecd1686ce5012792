/* SPDX-License-Identifier: MIT */
/* The report's page, style and scripts, each as a C string. */

.macro asset symbol, files:vararg
	.global \symbol
	.hidden \symbol
\symbol:
	.irp file, \files
	.incbin "user/atrace/report/\file"
	.endr
	.byte 0
.endm

	.section .rodata
	asset report_page, page.html
	asset report_style, style.css
	asset report_script, common.js, timeline.js, flame.js, tables.js, main.js

	.section .note.GNU-stack, "", %progbits
