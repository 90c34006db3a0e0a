#!/bin/sh
# Stands in for each command that the lab models. The answer's first line is its status.
# Perl, because it starts ten times as fast as curl.
exec /usr/bin/perl -e '
    $body = join "", map "$_\0", @ARGV;
    socket(LAB, 1, 1, 0) and connect(LAB, pack "S Z108", 1, "/opt/lab/socket/lab") or exit 125;
    syswrite LAB, "POST / HTTP/1.0\r\nContent-Length: " . length($body) . "\r\n\r\n$body";
    undef $/;
    ($status, $text) = <LAB> =~ /\r\n\r\n(\d+)\n(.*)/s or exit 125;
    print { $status ? STDERR : STDOUT } $text;
    exit $status;
' -- "$PWD" "${https_proxy:-}" "${0##*/}" "$@"
