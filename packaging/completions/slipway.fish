complete -c slipway -a '(slipway completions (commandline -opc | tail -n +2 | string match -v -- "-*"))'
