# Fish completion. The program itself knows its commands and options.

function __skerry_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer (skerry --complete $words[2..] "$current" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    switch "$answer[1]"
        case files
            string join \n -- "$option"(__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$current"))
        case programs
            complete -C "$current"
        case '*'
            string join \n -- "$option"$answer[2..]
    end
end

complete -c skerry -f -a '(__skerry_complete)'
