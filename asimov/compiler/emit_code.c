// SPDX-License-Identifier: MIT
/* Writes code as C statements, one operation to a line. */
#include <stdarg.h>

#include "program.h"

#define OP_NAME(name) #name,
static const char *const op_names[] = { ASIMOV_STRICT_OPS(OP_NAME) ASIMOV_LENIENT_OPS(OP_NAME) };

struct writer {
	FILE *out;
	int indent;
};

static void emit_steps(struct writer *w, const struct code *code);

static void start_line(struct writer *w)
{
	for (int i = 0; i < w->indent; i++)
		fputc('\t', w->out);
}

PRINTF_LIKE(2) static void line(struct writer *w, const char *format, ...)
{
	va_list arguments;

	w->indent -= *format == '}';
	start_line(w);
	va_start(arguments, format);
	vfprintf(w->out, format, arguments);
	va_end(arguments);
	fputc('\n', w->out);
	w->indent += format[strlen(format) - 1] == '{';
}

/* The only way that a spec's text gets into the C. '?' is escaped for trigraphs. */
void emit_string(FILE *out, const char *text, size_t length)
{
	fputc('"', out);
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = text[i];

		if (byte < ' ' || byte > '~' || strchr("\"\\?", byte))
			fprintf(out, "\\%03o", byte);
		else
			fputc(byte, out);
	}
	fputc('"', out);
}

/* Writes what holds the value of @code, once its steps have run. */
static void emit_operand(FILE *out, const struct code *code)
{
	switch (code->kind) {
	case C_NUMBER:
		fprintf(out, "NUMBER(%.0Lf, %d)", code->number, code->exponent);
		break;
	case C_TEXT:
		fputs("TEXT(", out);
		emit_string(out, code->text, code->length);
		fputc(')', out);
		break;
	case C_SLOT:
		fprintf(out, "NUMBER(%d, 0)", code->definition ? (int)code->definition->slot : -1);
		break;
	case C_SCOPE:
		fprintf(out, "NUMBER(%u, 0)", code->definition->scope->number);
		break;
	case C_SKIPPED:
		fputs("SKIPPED", out);
		break;
	case C_LOCAL:
		fprintf(out, code->local->kind == C_LOOP ? "loop%u.item" : "v%u", code->local->id);
		break;
	case C_LET:
		emit_operand(out, code->b);
		break;
	case C_LOOP:
		fprintf(out, "loop%u.result", code->id);
		break;
	default:
		fprintf(out, "v%u", code->id);
	}
}

/* Runs @code, then writes a line that ends in its value and @tail. */
PRINTF_LIKE(4)
static void use(struct writer *w, const struct code *code, const char *tail, const char *format,
		...)
{
	va_list arguments;

	emit_steps(w, code);
	start_line(w);
	va_start(arguments, format);
	vfprintf(w->out, format, arguments);
	va_end(arguments);
	emit_operand(w->out, code);
	fprintf(w->out, "%s;\n", tail);
}

static void emit_apply(struct writer *w, const struct code *code)
{
	for_each(argument, code->a)
		emit_steps(w, argument);
	start_line(w);
	fprintf(w->out, "value v%u = APPLY%s(%s, %u", code->id, code->a ? "" : "0",
		op_names[code->op], code->id);
	for_each(argument, code->a) {
		fputs(", ", w->out);
		emit_operand(w->out, argument);
	}
	fputs(");\n", w->out);
}

static void emit_choice(struct writer *w, const struct code *code)
{
	use(w, code->a, "", "value v%u = ", code->id);
	line(w, "if (IS_TRUE(v%u)) {", code->id);
	use(w, code->b, "", "v%u = ", code->id);
	line(w, "} else if (!MISSING(v%u)) {", code->id);
	use(w, code->c, "", "v%u = ", code->id);
	line(w, "}");
}

static void emit_short(struct writer *w, const struct code *code)
{
	unsigned int id = code->id;

	use(w, code->a, "", "value v%u = ", id);
	if (code->op == OP_either)
		line(w, "if (MISSING(v%u)) {", id);
	else if (code->op == OP_logical_or)
		line(w, "if (!IS_TRUE(v%u)) {", id);
	else
		line(w, "if (MISSING(v%u) || IS_TRUE(v%u)) {", id, id);
	use(w, code->b, ")", "v%u = APPLY(%s, %u, v%u, ", id, op_names[code->op], id, id);
	line(w, "}");
}

static void emit_loop(struct writer *w, const struct code *code)
{
	line(w, "struct asimov_loop loop%u;", code->id);
	use(w, code->a, ")", "runtime->begin(c, &loop%u, ", code->id);
	line(w, "while (runtime->next(c, &loop%u)) {", code->id);
	use(w, code->b, "", "loop%u.result = ", code->id);
	line(w, "}");
}

static void emit_steps(struct writer *w, const struct code *code)
{
	switch (code->kind) {
	case C_APPLY:
		emit_apply(w, code);
		break;
	case C_GET:
		line(w, "value v%u = GET(%u); /* %s */", code->id, code->definition->slot,
		     code->definition->name);
		break;
	case C_MEMBER:
		use(w, code->a, ")", "value v%u = MEMBER(%u /* %s */, ", code->id,
		    code->definition->slot, code->definition->name);
		break;
	case C_LET:
		use(w, code->a, "", "value v%u = ", code->id);
		emit_steps(w, code->b);
		break;
	case C_CHOICE:
		emit_choice(w, code);
		break;
	case C_SHORT:
		emit_short(w, code);
		break;
	case C_LOOP:
		emit_loop(w, code);
		break;
	default:
		break;
	}
}

void emit_body(FILE *out, const struct code *code)
{
	fputs("{\n", out);
	use(&(struct writer){ out, 1 }, code, "", "return ");
	fputs("}\n", out);
}
