# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completes asicmon, asicmond, asimov and atrace from their own help.

_asicmon_commands() {
	"$1" --help 2>/dev/null | awk -v name="${1##*/}" '
		/^Commands:/ { listed = 1; next }
		!NF { listed = 0 }
		listed { print $1 }
		$1 == name { print $2 }'
}

# The words after the command in its usage lines, such as "list" in "asicmon fault list".
_asicmon_verbs() {
	"$1" "$2" --help 2>/dev/null | sed -n "s/^\(Usage:\)\? *${1##*/} $2 \[\?\([a-z][a-z|-]*\).*/\2/p" |
		tr '|' '\n'
}

_asicmon_devices() {
	"$1" stat --json 2>/dev/null | grep -o '"id": *"[[:alnum:]:._-]*"' | cut -d'"' -f4
}

_asicmon() {
	local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words='' word

	COMPREPLY=()
	# What follows belongs to the user's own command.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[ "$word" != -- ] || return 0
	done
	if [ "${program##*/}" = asicmond ] || [ "$COMP_CWORD" = 1 ]; then
		command=
	fi

	if [[ $current == -* ]]; then
		words=$("$program" ${command:+"$command"} --help 2>/dev/null | grep -oe '--[a-z][a-z-]*')
	elif [ -z "$command" ]; then
		[ "${program##*/}" = asicmond ] || words=$(_asicmon_commands "$program")
	elif [ "${program##*/}" = asicmon ]; then
		[ "$COMP_CWORD" != 2 ] || words=$(_asicmon_verbs "$program" "$command")
		if [ -z "$words" ] && [[ $previous != -* || $previous == --on ]]; then
			words=$(_asicmon_devices "$program")
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _asicmon asicmon asicmond asimov atrace
