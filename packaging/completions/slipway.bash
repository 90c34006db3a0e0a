# shellcheck shell=bash
_slipway() {
    local word words=()
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == -* ]] || words+=("$word")
    done
    mapfile -t COMPREPLY < <(compgen -W "$(slipway completions "${words[@]}")" -- "${COMP_WORDS[COMP_CWORD]}")
    # An argument is more likely a file than an option.
    [[ ${COMP_WORDS[COMP_CWORD]} == -* || ${COMPREPLY[0]:-} != -* ]] || COMPREPLY=()
}
complete -o default -F _slipway slipway
