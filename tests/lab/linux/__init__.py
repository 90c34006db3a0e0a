"""Ubuntu and Debian guests: a real sshd and a real shell in a sandbox, and models of what needs a kernel of its own."""
