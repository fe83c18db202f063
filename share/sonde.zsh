#compdef sonde
# Completion for zsh. The candidates come from `sonde --complete`.

local line paths program=${(Q)words[1]} result=1
local -a fields candidates

for line in ${(f)"$(${program/#\~\//$HOME/} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    fields=("${(@ps:\t:)line}")
    case $fields[1] in
    word) candidates+=("${${fields[2]//\\/\\\\}//:/\\:}${fields[3]:+:${fields[3]//\\/\\\\}}") ;;
    files | directories) paths=$fields[1] ;;
    program)
        shift $((CURRENT - fields[2])) words
        CURRENT=$fields[2]
        _normal
        return
        ;;
    esac
done

_describe -t words sonde candidates && result=0
if [[ -n $paths ]]; then
    compset -P 1 '--[^=]#='
    _$paths && result=0
fi
return result
