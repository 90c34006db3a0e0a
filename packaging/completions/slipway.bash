# shellcheck shell=bash
_slipway() {
    local offer current=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=()
    while read -r offer; do
        # Without a match, bash offers files. An argument is more likely one of those than an option.
        if [[ $offer == "$current"* && ($offer != -* || $current == -*) ]]; then COMPREPLY+=("$offer"); fi
    done < <(slipway completions -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
}
complete -o default -F _slipway slipway
