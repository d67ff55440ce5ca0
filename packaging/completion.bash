# shellcheck shell=bash
# Completion for bloomwall(8). Commands and options are parsed from --help, so they match the binary.

_bloomwall_complete_words() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "$current")
}

# Prints the names in directory $1 that end in the optional suffix $2, without that suffix.
_bloomwall_list_names() {
	local paths=("$1"/*"${2-}")

	paths=("${paths[@]##*/}")
	[[ ${paths[0]} == '*'* ]] || printf '%s\n' "${paths[@]%"${2-}"}"
}

_bloomwall() {
	local program=$1 current=$2 previous=$3 operands=() options word expects_value=

	COMPREPLY=()
	# Bash splits --option=value into three words.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ $word == = ]]; then
			expects_value=yes
		elif [[ $expects_value ]]; then
			expects_value=
		elif [[ $word == -?* ]]; then
			options=$("$program" --help "${operands[@]:0:1}")
			[[ $options =~ $word(,\ --[a-z]+)?\ [A-Z] ]] && expects_value=yes
		else
			operands+=("$word")
		fi
	done

	case $previous in
	--mode) _bloomwall_complete_words auto native generic ;;
	--filter) _bloomwall_complete_words blocked classic kernel cuckoo quotient ;;
	--dns-reply) _bloomwall_complete_words drop nxdomain ;;
	--name) _bloomwall_complete_words "$(_bloomwall_list_names /sys/fs/bpf/bloomwall)" \
		"$(_bloomwall_list_names /etc/bloomwall .conf)" ;;
	*)
		if [[ $expects_value ]]; then
			return
		elif [[ $current == -* ]]; then
			_bloomwall_complete_words "$("$program" --help "${operands[@]:0:1}" |
				sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p')"
		elif ((${#operands[@]} == 0)); then
			_bloomwall_complete_words "$("$program" --help |
				sed -En '/^Commands/,/^$/s/^  ([a-z]+).*/\1/p')"
		elif [[ ${operands[*]} == attach || ${operands[*]} == detach ]]; then
			_bloomwall_complete_words "$(_bloomwall_list_names /sys/class/net)"
		fi
		;;
	esac
}

# If COMPREPLY is empty, bash completes file names.
complete -o default -F _bloomwall bloomwall
