# shellcheck shell=bash
# Completion for bash. The candidates come from `sonde --complete`.

# Bash cuts words at '=' and ':'. This joins them again in `words`, and notes in `starts` where
# each begins in COMP_WORDS.
_sonde_read_words() {
    local line=${COMP_LINE:0:COMP_POINT} piece blanks i
    for ((i = 0; i <= COMP_CWORD; i++)); do
        blanks=${line%%[![:space:]]*}
        line=${line:${#blanks}}
        piece=${COMP_WORDS[i]-}
        ((i < COMP_CWORD)) || piece=$line
        line=${line:${#piece}}
        if [[ $blanks ]] || ((i == 0)); then
            words+=("$piece")
            starts+=("$i")
        else
            words[-1]+=$piece
        fi
    done
}

_sonde() {
    local words=() starts=() kind value _ typed=$2 program=$1
    _sonde_read_words
    [[ $program != \~/* ]] || program=$HOME/${program:2}
    # Readline replaces only the end of the last word, which is `typed`.
    local kept=${words[-1]%"$typed"}
    COMPREPLY=()
    while IFS=$'\t' read -r kind value _; do
        case $kind in
        word)
            COMPREPLY+=("${value#"$kept"}")
            # So that readline quotes an experiment's name.
            [[ ! -d ${value#--*=} || $value != *.* ]] || compopt -o filenames
            ;;
        files) compopt -o default ;;
        directories) compopt -o plusdirs ;;
        program)
            if declare -F _command_offset >/dev/null; then
                _command_offset "${starts[-value]}"
            elif ((value == 1)); then
                compopt -o filenames
                mapfile -t COMPREPLY < <(compgen -c -- "$typed")
            else
                compopt -o default
            fi
            ;;
        esac
    done <<<"$("$program" --complete "${words[@]:1}" 2>/dev/null)"
    return 0
}

complete -F _sonde sonde
