# Completion for fish. The candidates come from `sonde --complete`.

function __sonde_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l plain (string unescape -- "$typed")
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    command -q $program; or return
    for line in (command $program --complete $words[2..] "$plain" 2>/dev/null)
        set -l fields (string split \t -- $line)
        switch $fields[1]
            case word
                printf '%s\t%s\n' $fields[2] $fields[3]
            case files
                # Fish offers files to a command that it does not know.
                complete -C "__sonde_no_command $typed"
            case directories
                complete -C "__sonde_no_command $typed" | string match -r '.*/$'
            case program
                set -l all (string escape -- $words) "$typed"
                set -l rest (string join ' ' -- $all[(math 0 - $fields[2])..-1])
                complete -C "$rest"
        end
    end
end

complete -c sonde -f -a '(__sonde_complete)'
