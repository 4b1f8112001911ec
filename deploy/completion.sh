# shellcheck shell=bash
# Completion for frgctl and frgd in bash, and in zsh after bashcompinit. It reads their --help.
_frg_complete() {
  local current=${COMP_WORDS[COMP_CWORD]} command=() words
  [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} != -* ]] && command=("${COMP_WORDS[1]}")
  if [[ $current == -* ]]; then
    words=$("${COMP_WORDS[0]}" "${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]*')
  elif [[ $COMP_CWORD -eq 1 ]]; then
    words=$("${COMP_WORDS[0]}" --help | sed -nE '/^S[Uu][Bb]/,$ s/^  ([a-z]+) .*/\1/p')
  fi
  # shellcheck disable=SC2207 # the words hold no spaces, and zsh has no mapfile
  COMPREPLY=($(compgen -W "${words:-}" -- "$current"))
}
complete -o default -F _frg_complete frgctl frgd
