# Fish completion. The program itself knows its commands and options.

function __skerry_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer (skerry --complete $words[2..] "$current" 2>/dev/null)
    switch "$answer[1]"
        case files
            __fish_complete_path "$current"
        case programs
            complete -C "$current"
        case '*'
            set -l option (string match -r -- '^--[^=]*=' "$current")
            string join \n -- "$option"$answer[2..]
    end
end

complete -c skerry -f -a '(__skerry_complete)'
