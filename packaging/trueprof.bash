# Completion for bash. Commands and options come from the program's own help.
# shellcheck shell=bash
_trueprof() {
    local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} choices index
    for ((index = 2; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return 0
        fi
    done
    [[ $verb =~ ^[a-z]+$ ]] || verb=-top
    if [[ $word == -* ]]; then
        choices=$("$1" "$verb" --help 2>/dev/null | awk '/^  -/ { print $1 }')
        [[ $word == - || $word == --* ]] || choices=${choices//--/-}
    elif ((COMP_CWORD == 1)); then
        choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    else
        choices=$("$1" "$verb" --help 2>/dev/null | awk -v flag="${COMP_WORDS[COMP_CWORD - 1]}" \
            '($1 == flag || $1 == "-" flag) && $2 ~ /^[a-z]+\|/ { gsub(/\|/, " ", $2); print $2 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _trueprof trueprof
