"""Runs the real binaries against loopback servers. Nothing here can reach an AWS account."""
