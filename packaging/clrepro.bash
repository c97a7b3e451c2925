# Bash completion for clrepro. Commands and options come from `clrepro --help`, so they are never out of date.
# shellcheck shell=bash

_clrepro() {
  local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} i
  COMPREPLY=()
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    ((i + 1 < COMP_CWORD)) || [[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  done

  local words
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p')"
  elif [[ $previous == --device || $previous == --reference || $previous == --compare ]]; then
    words=$("$program" devices 2>/dev/null | grep -oE '^ *[0-9]+:[0-9]+')
  elif [[ $word == -* ]]; then
    words=$("$program" "$command" --help 2>/dev/null | grep -oE '^  -[-a-z,]+' | tr , ' ')
  elif [[ $command == attach && $previous == attach ]]; then
    words=$(cd /proc && echo [0-9]*)
  else
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _clrepro clrepro
