function __slipway_offers
    set -l offers (slipway completions -- (commandline -opc)[2..] 2>/dev/null)
    string match -q -- '-*' (commandline -ct); or set offers (string match -v -- '-*' $offers)
    if set -q offers[1]
        string join \n -- $offers
    end
    if not string match -q -- (commandline -ct)'*' $offers
        __fish_complete_path (commandline -ct)
    end
end
complete -c slipway -f -a '(__slipway_offers)'
