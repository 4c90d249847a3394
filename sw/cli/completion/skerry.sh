# shellcheck shell=bash
# Bash completion. The program itself knows its commands and options.

_skerry() {
  local answer
  mapfile -t answer < <("${1/#\~/$HOME}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=("${answer[@]:1}")
  case ${answer[0]:-} in
    files) compopt -o default ;;
    programs) mapfile -t COMPREPLY < <(compgen -c -- "$2") && compopt -o filenames ;;
  esac
}

complete -F _skerry skerry
